"""Packed ratings, and scratch files for those that do not fit the memory."""

import errno
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from faults import everything_in, fault
from support import SANITIZED, bits, command, refusal, report, run, stored_arrays, train

pytestmark = pytest.mark.skipif(SANITIZED, reason="measures memory")

RATINGS = 6_000_000
QUICK = "--sweeps 2 --threads 1"
SMALL = "--factors 4 --no-interest"


def short_of_memory(megabytes=50, ranks=1):
    return {"SLURM_MEM_PER_NODE": str(megabytes * ranks), "TMPDIR": os.getcwd()}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("scratch") / "ratings.tsv"
    run("generate", f"--users 12k --items 6k --ratings {RATINGS}", "-o", path)
    return path


@pytest.fixture(scope="module")
def prepared(text):
    run("prepare", text, "-o", text.with_suffix(".h5"))
    return text.with_suffix(".h5")


@pytest.fixture
def scratch():
    Path("scratch").mkdir()
    return "--scratch-dir scratch"


@pytest.mark.parametrize(
    ("options", "ranks", "megabytes"),
    [
        ("--factors 4", 1, 50),
        ("--model implicit --factors 4", 1, 50),
        ("--model hmf --factors 2 --no-interest", 1, 50),
        ("--model mmmf --factors 2 --holdout 0.01 --no-interest", 1, 50),
        ("--model bayes --factors 2 --no-interest", 1, 50),
        ("--model biases", 1, 50),
        ("--factors 4 --memory 100k --no-interest", 2, 36),
    ],
)
def test_spilled_ratings_give_the_same_bits(text, prepared, scratch, options, ranks, megabytes):
    env = short_of_memory(megabytes, ranks)
    source = text if "implicit" in options or ranks > 1 else prepared
    words = ["train", source, "-o", "spilled.h5", QUICK, options, scratch]
    summary = run(words, ranks=ranks, env=env).stderr
    assert re.search(r"Scratch +ratings that do not fit the memory go to .*/scratch\n", summary)
    assert re.search(r"Memory .* and [\d.]+ MiB in scratch files", summary)
    assert bits("spilled.h5") == bits(train(prepared, "whole.h5", QUICK, options))
    assert stored_arrays("spilled.h5") == stored_arrays("whole.h5")
    assert everything_in("scratch") == []


def test_ratings_that_fit_need_no_scratch(prepared):
    assert report("train", prepared, "--dry-run", QUICK)["scratch_per_rank"] == 0
    summary = run("train", prepared, "-o", "m.h5", QUICK, SMALL).stderr
    assert "scratch" not in summary.lower().replace(str(prepared.parent).lower(), "")


def test_the_dry_run_foretells_the_scratch_files(prepared):
    words = ["train", prepared, QUICK, SMALL]
    plan = report(words, "--dry-run", env=short_of_memory())
    assert plan["memory_per_rank"] <= 50 * 2**20 and plan["fewest_nodes"] > 1
    summary = run(words, "-o", "m.h5", env=short_of_memory()).stderr
    lasting = float(re.search(r"([\d.]+) MiB in scratch files", summary)[1]) * 2**20
    assert lasting < plan["scratch_per_rank"] < 1.8 * lasting
    assert lasting < 3.5 * RATINGS
    assert Path("m.h5").stat().st_size == pytest.approx(plan["disk_for"]["model"], rel=0.05)
    assert Path("m.h5").stat().st_size < 2.3 * RATINGS


def test_text_trains_under_a_data_limit(text, prepared, scratch):
    limit = 80 << 20
    done = subprocess.run(
        command("train", text, "-o", "limited.h5", QUICK, SMALL, scratch),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    assert done.returncode == 0 and "Scratch" in done.stderr, done.stderr
    assert bits("limited.h5") == bits(train(prepared, "whole.h5", QUICK, SMALL))


@pytest.mark.parametrize(
    ("model", "most"), [("als --no-interest", 8), ("implicit --links 0", 8), ("implicit", 14)]
)
def test_a_further_rating_takes_few_bytes(text, model, most):
    def peak(source):
        words = ["train", source, "-o", "m.h5", f"--overwrite --factors 2 --model {model}", QUICK]
        return float(re.search(r"peak memory (\S+) MiB", run(words).stderr)[1]) * 2**20

    run("generate", "--users 12k --items 6k --ratings 1M", "-o", "few.tsv")
    assert peak(text) - peak("few.tsv") < most * (RATINGS - 1_000_000)


def test_other_commands_give_the_same_from_scratch_files(prepared, scratch):
    train(prepared, "m.h5", QUICK, SMALL)
    Path("day.csv").write_text("user,item,rating\n7,new,4\nnew,9,2\n")
    Path("gone.txt").write_text("11\n")
    results = []
    for env in ({}, short_of_memory(20)):
        words = ["fold-in", "m.h5", "day.csv", "-o", "f.h5", "--overwrite --forget gone.txt"]
        assert ("Scratch" in run(words, scratch, env=env).stderr) == bool(env)
        lists = run("recommend", "f.h5", "--top 2", scratch, env=env).stdout
        results.append((bits("f.h5"), stored_arrays("f.h5"), lists))
        Path("f.h5").unlink()
    assert results[0] == results[1]


def test_a_kill_leaves_no_scratch_files(prepared, scratch):
    words = command("train", prepared, "-o", "m.h5", "--sweeps 9999 --tolerance 0 --threads 1")
    with subprocess.Popen(
        [*words, "--factors", "4", *scratch.split()], env={**os.environ, **short_of_memory()}
    ) as job:
        try:
            deadline = time.monotonic() + 60
            while f"{os.getcwd()}/scratch/" not in Path(f"/proc/{job.pid}/maps").read_text():
                assert job.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            assert everything_in("scratch") == []
        finally:
            job.kill()
    assert job.returncode == -signal.SIGKILL and everything_in("scratch") == []


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_full_scratch_disk_is_an_error(text, small_disk, ranks):
    words = ["train", text, "-o", "m.h5", QUICK, "--factors 4 --scratch-dir", small_disk]
    message = refusal(words, code=1, ranks=ranks, env=short_of_memory(36, ranks))
    assert "No space left on device" in message and "--scratch-dir" in message
    assert everything_in(".") == ["disk"]


def test_a_disk_that_fills_at_any_moment_is_an_error(prepared, scratch):
    for at in (2, 9, 30):
        env = {**short_of_memory(), **fault("fallocate", errno.ENOSPC, at, "scratch")}
        words = ["train", prepared, "-o", "m.h5", QUICK, SMALL, scratch]
        assert "No space left on device" in refusal(words, code=1, env=env)
        assert everything_in(".") == ["scratch"]


def test_a_folder_that_cannot_take_scratch_files_is_refused_at_once(prepared, scratch):
    assert "absent" in refusal("info", prepared, "--scratch-dir absent")
    env = fault("fallocate", errno.EOPNOTSUPP, path="scratch")
    assert "cannot set space aside" in refusal("info", prepared, scratch, env=env)


def test_the_default_folder_is_on_a_disk(prepared, small_disk):
    env = {**short_of_memory(), "TMPDIR": str(small_disk)}
    summary = run("train", prepared, "-o", "m.h5", QUICK, SMALL, env=env).stderr
    assert re.search(r"go to (/var/tmp|\.)\n", summary)
