"""Checkpoints, signals, kills, damaged files and full disks."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import (
    bits,
    command,
    log_of,
    ratings_in,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

SHORT = "--factors 8 --sweeps 8 --tolerance 0"
ENDLESS = "--factors 8 --sweeps 1000000 --tolerance 0"
FOLDER = Path("model.h5.checkpoints")


def states():
    return sorted(FOLDER.glob("sweep-*"))


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x10
    path.write_bytes(content)


def wait_until(condition, job):
    deadline = time.monotonic() + 60
    while not condition() and job.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.0002)


@contextlib.contextmanager
def running(*arguments, ranks=1):
    with open("stderr.txt", "w") as errors:
        job = subprocess.Popen(
            ["env", "--default-signal=HUP", *command(*arguments, ranks=ranks)],
            stderr=errors,
            stdin=subprocess.DEVNULL,
        )
    try:
        yield job
    finally:
        if job.poll() is None:
            for rank in ranks_of(job) or [job.pid]:
                os.kill(rank, signal.SIGKILL)
        job.wait(60)


def ranks_of(job):
    """The processes that our own mpirun has started."""
    try:
        return [
            int(pid) for pid in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        ]
    except FileNotFoundError:
        return []


def test_the_last_two_are_kept_and_a_damaged_one_is_passed_over(data):
    expected = bits(train(data.train, "straight.h5", SHORT))
    train(data.train, "model.h5", SHORT, "--checkpoint-every 1 --stop-after 5", code=75)
    assert [report("info", path)["sweeps_done"] for path in states()] == [4, 5]
    newest = states()[-1]
    flip(newest, -100)
    damaged = newest.read_bytes()
    result = run("train", data.train, "-o", "model.h5", SHORT, ranks=2)
    assert "is damaged" in result.stderr and "Resuming after sweep 4" in result.stderr
    assert bits("model.h5") == expected
    assert {path.name: path.read_bytes() for path in FOLDER.iterdir()} == {
        f"{newest.name}.damaged": damaged
    }


def test_a_damaged_layer_is_trained_again(data):
    options = "--model hmf --factors 4 --sweeps 3"
    train(data.train, "model.h5", options, "--stop-after 7", code=75)
    flip(max(FOLDER.glob("part-*")), -3)
    assert "is damaged" in run("train", data.train, "-o", "model.h5", options).stderr
    assert bits("model.h5") == bits(train(data.train, "straight.h5", options))
    assert [path.suffix for path in FOLDER.iterdir()] == [".damaged"] * 2


def test_early_stopping_survives_every_restart(data):
    options = ["--factors 20 --lambda 0.15 --sweeps 200 --solver cholesky --validation", data.test]
    expected = bits(train(data.train, "straight.h5", options))
    runs = 1
    while (
        run("train", data.train, "-o", "model.h5", options, "--stop-after 1", code=None).returncode
        == 75
    ):
        runs += 1
    assert bits("model.h5") == expected
    assert runs == report("info", "straight.h5")["kept_sweep"] + 3


def test_another_run_is_refused_with_the_difference_named(data):
    train(data.train, "model.h5", SHORT, "--stop-after 2", code=75)
    before = {path: path.read_bytes() for path in states()}
    first, *rest = ratings_in(data.train)
    write_table("changed.tsv", [(*first[:2], first[2] % 5 + 1), *rest])
    for ratings, option, difference in [
        (data.train, "--factors 9", "--factors was 8 and is now 9"),
        (data.train, "--model hmf", "--model was als and is now hmf"),
        (data.train, "--holdout 0.1 --overwrite", "--holdout was not set and is now 0.1"),
        (data.train, "--sweeps 2", "--sweeps must be more"),
        ("changed.tsv", "--seed 1", "the data was"),
    ]:
        assert difference in refusal("train", ratings, "-o", "model.h5", SHORT, option, ranks=2)
    assert {path: path.read_bytes() for path in states()} == before


def test_more_sweeps_continue_and_a_finished_job_does_nothing(data):
    train(data.train, "model.h5", SHORT, "--stop-after 3", code=75)
    run("prepare", data.train, "-o", "data.h5", ranks=3)
    assert (
        "Resuming"
        in run("train", "data.h5", "-o", "model.h5", SHORT, "--sweeps 12", ranks=2).stderr
    )
    assert bits("model.h5") == bits(train(data.train, "straight.h5", SHORT, "--sweeps 12"))
    written = Path("model.h5").stat()
    assert (
        "nothing to do"
        in run("train", data.train, "-o", "model.h5", SHORT, "--sweeps 12", ranks=3).stderr
    )
    assert "--overwrite" in refusal("train", data.train, "-o", "model.h5", SHORT)
    assert Path("model.h5").stat().st_mtime_ns == written.st_mtime_ns
    assert not FOLDER.exists()


def test_other_files_in_the_checkpoint_folder_stay(data):
    Path("part-0000.h5").write_text("mine")
    train(data.train, "model.h5", SHORT, "--checkpoint-dir . --checkpoint-every 1")
    assert sorted(path.name for path in Path().iterdir()) == ["model.h5", "part-0000.h5"]


@pytest.mark.parametrize(
    ("number", "ranks"),
    [
        (signal.SIGUSR1, 1),
        (signal.SIGTERM, 1),
        (signal.SIGINT, 1),
        (signal.SIGHUP, 1),
        (signal.SIGTERM, 3),
    ],
)
def test_a_signal_to_one_rank_stops_all_with_a_checkpoint(data, number, ranks):
    with running(
        "train", data.train, "-o", "model.h5", ENDLESS, "--log log.jsonl", ranks=ranks
    ) as job:
        wait_until(lambda: Path("log.jsonl").exists(), job)
        os.kill(ranks_of(job)[-1] if ranks > 1 else job.pid, number)
        assert job.wait(60) == 75
    total = f"--sweeps {len(log_of('log.jsonl')) + 2}"
    assert "Resuming" in run("train", data.train, "-o", "model.h5", ENDLESS, total).stderr
    assert bits("model.h5") == bits(train(data.train, "straight.h5", ENDLESS, total))


def test_nohup_holds_and_a_lost_reader_of_the_progress_costs_nothing(data):
    words = command(
        "train", data.train, "-o", "model.h5", ENDLESS, "--log log.jsonl --time-limit 1m"
    )
    with subprocess.Popen(
        ["nohup", *words], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as job:
        wait_until(lambda: Path("log.jsonl").exists(), job)
        job.stderr.close()
        job.send_signal(signal.SIGHUP)
        length = Path("log.jsonl").stat().st_size
        wait_until(lambda: Path("log.jsonl").stat().st_size > length + 5000, job)
        assert job.poll() is None
        job.send_signal(signal.SIGINT)
        assert job.wait(60) == 75
    assert len(states()) == 1


def test_time_limits(data):
    assert "--time-limit" in refusal(
        "train", data.train, "-o", "model.h5", ENDLESS, "--time-limit 0.3s", code=75, ranks=2
    )
    slurm = {"SLURM_JOB_ID": "1", "SLURM_JOB_END_TIME": str(int(time.time()) + 11)}
    assert "Slurm" in refusal("train", data.train, "-o", "model.h5", ENDLESS, code=75, env=slurm)
    assert len(states()) == 2


def test_a_second_job_on_one_output_is_turned_away(data):
    with running(
        "train", data.train, "-o", "model.h5", ENDLESS, "--threads 1 --log log.jsonl"
    ) as job:
        wait_until(lambda: Path("log.jsonl").exists(), job)
        assert "another running job" in refusal(
            "train", data.train, "-o", "model.h5", SHORT, "--overwrite", code=1
        )
        job.send_signal(signal.SIGUSR1)
        assert job.wait(60) == 75


def test_tuning_resumes(data):
    options = "--factors 4 --sweeps 4 --folds 2"
    straight = run("tune", data.train, "-o", "straight.h5", options)
    stops = 0
    while (
        result := run(
            "tune",
            data.train,
            "-o",
            "model.h5",
            options,
            "--stop-after 14",
            code=None,
            ranks=1 + stops % 2,
        )
    ).returncode:
        assert result.returncode == 75, result.stderr
        stops += 1
    assert stops >= 2 and result.stdout == straight.stdout
    assert bits("model.h5") == bits("straight.h5")
    assert "nothing to do" in run("tune", data.train, "-o", "model.h5", options).stderr

    best = min(table(straight), key=lambda line: float(line["validation_error"]))["lambda"]
    assert bits("model.h5") == bits(
        train(data.train, "best.h5", "--factors 4 --sweeps 4 --lambda", best)
    )


@pytest.mark.parametrize("kind", ["model", "prepared", "checkpoint"])
def test_damaged_files_are_never_used(kind):
    ratings = write_table(
        "r.tsv", [(user, item, 1 + user * item % 5) for user in range(30) for item in range(20)]
    )
    run("prepare", ratings, "-o", "data.h5")
    train(ratings, "done.h5", SHORT)
    train(ratings, "model.h5", SHORT, "--stop-after 1", code=75)
    path = {"model": Path("done.h5"), "prepared": Path("data.h5"), "checkpoint": states()[0]}[kind]
    whole = path.read_bytes()

    def use():
        if kind == "model":
            return run("predict", path, ratings, code=None)
        run(
            "train",
            path if kind == "prepared" else ratings,
            "-o",
            "model.h5",
            SHORT,
            "--overwrite",
            code=None,
        )
        return run("predict", "model.h5", ratings, code=None)

    expected = run("predict", "done.h5", ratings).stdout
    lottery, noticed = random.Random(1), 0
    for trial in range(24):
        path.parent.mkdir(exist_ok=True)
        Path("model.h5").unlink(missing_ok=True)
        path.write_bytes(whole[: lottery.randrange(len(whole))] if trial < 4 else whole)
        if trial >= 4:
            flip(path, lottery.randrange(len(whole)))
        # A flip in space that HDF5 does not use changes nothing.
        verdict = run("info", path, code=None).returncode
        assert verdict == 2 or (verdict == 0 and trial >= 4)
        result = use()
        allowed = [(2, "") if verdict and kind != "checkpoint" else (0, expected)]
        if kind == "model":
            allowed.append((0, expected))  # Damage to what a call does not read is harmless.
        assert (result.returncode, result.stdout) in allowed
        noticed += verdict == 2
    assert noticed > 15


def test_a_job_that_cannot_fit_is_refused_before_it_trains(data, small_disk):
    samples = "--model bayes --factors 16 --samples 50"
    for words, purpose in [
        (["train", "-o", small_disk / "model.h5", samples, "--checkpoint-dir here"], "the model,"),
        (["train", "-o", "model.h5", samples, "--checkpoint-dir", small_disk], "its checkpoints"),
        (["tune", "-o", small_disk / "model.h5", "--try-factors 2,256"], "the model and its"),
    ]:
        errors = run(words, data.train, code=1, ranks=2).stderr
        assert f"for {purpose}" in errors and "sweep 1" not in errors and "Trial" not in errors
    train(data.train, small_disk / "model.h5", "--factors 200 --sweeps 1 --checkpoint-every 0")


def test_a_disk_that_fills_during_training_loses_nothing(data, small_disk):
    words = ["train", data.train, "-o", small_disk / "model.h5", ENDLESS]
    run(words, "--stop-after 2", code=75)
    before = {path: path.read_bytes() for path in small_disk.rglob("*.h5")}
    with running(words, "--log log.jsonl", ranks=2) as job:
        wait_until(lambda: Path("log.jsonl").exists(), job)
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free))
        os.kill(ranks_of(job)[0], signal.SIGUSR1)
        assert job.wait(60) == 1
    assert "No space left" in Path("stderr.txt").read_text()
    assert {path: path.read_bytes() for path in small_disk.rglob("*.h5")} == before != {}


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_a_full_disk_loses_nothing(data, small_disk, ranks):
    model = small_disk / "model.h5"
    train(data.train, model, "--factors 2")
    options = "--factors 32 --sweeps 8 --tolerance 0 --overwrite"
    train(data.train, model, options, "--checkpoint-every 1 --stop-after 2", code=75)
    before = {path: path.read_bytes() for path in small_disk.rglob("*.h5")}
    assert len(before) == 3

    for room in (0, 12_000, 45_000):
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        for words in (
            ["train", data.train, "-o", model, options, "--checkpoint-every 1"],
            ["train", data.train, "-o", model, options],
            ["prepare", data.train, "-o", small_disk / "data.h5"],
            ["predict", model, data.all, "-o", small_disk / "out.tsv"],
        ):
            cause = "more of disk" if words[0] == "train" else "No space left"
            assert cause in refusal(words, code=1, ranks=ranks)
        (small_disk / "ballast").unlink()
        assert {
            path: path.read_bytes() for path in small_disk.rglob("*") if path.is_file()
        } == before
    assert bits(train(data.train, model, options)) == bits(
        train(data.train, "straight.h5", options)
    )
