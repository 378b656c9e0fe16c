"""Options, messages and exit codes."""

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import h5py
import pytest
from support import (
    PROGRAM,
    bits,
    command,
    model_kinds,
    predictions,
    refusal,
    report,
    run,
    train,
    with_factors,
    write_table,
)


@pytest.mark.parametrize("ranks", [1, 3])
def test_bad_input_gives_one_message(data, ranks):
    lines = data.train.read_text().splitlines()
    lines[7000] = "5\t6\tfour"
    Path("bad.tsv").write_text("\n".join(lines))
    Path("empty.tsv").touch()
    Path("header.tsv").write_text("user\titem\trating\n")
    Path("taken.h5").write_text("mine")
    for ratings, output, expected in [
        ("bad.tsv", "model.h5", 'bad.tsv:7001: rating "four" is not a number'),
        ("absent.tsv", "model.h5", "absent.tsv"),
        ("empty.tsv", "model.h5", "empty.tsv"),
        ("header.tsv", "model.h5", "header.tsv holds no ratings"),
        # The output is checked before the input is read.
        ("bad.tsv", "no/such/folder.h5", "no/such/folder.h5: cannot write"),
        ("bad.tsv", ".", "not a file name"),
        ("bad.tsv", "taken.h5", "--overwrite"),
    ]:
        assert expected in refusal("train", ratings, "-o", output, ranks=ranks)
    assert sorted(path.name for path in Path().iterdir()) == [
        "bad.tsv",
        "empty.tsv",
        "header.tsv",
        "taken.h5",
    ]


@pytest.mark.parametrize(
    "options",
    [
        "--factors 0", "--factors 513", "--factors 2.5", "--lambda -1", "--lambda nan",
        "--lambda 1,2", "--model svd", "--solver gradient", "--step 0.1", "--alpha 1",
        "--samples 3", "--balance", "--levels 5", "--holdout 1", "--time-limit 10",
        "--memory lots", "--threads 0", "--sweeps 0", "--frobnicate", "--patience 2", "--ranks 4",
        "--bias both --model implicit", "--nonnegative --solver cg", "--config absent.toml",
    ],
)  # fmt: skip
def test_a_bad_option_is_named(data, options):
    assert options.split()[0] in refusal("train", data.train, "-o", "model.h5", options)


def test_nothing_is_replaced_without_asking_and_inputs_never(data):
    ratings = write_table("ratings.tsv", [("a", "x", 1), ("b", "x", 2)])
    model = train(ratings, "model.h5")
    Path("out").mkdir()
    for name in ("taken.tsv", "out/items.tsv", "out/test.tsv"):
        Path(name).write_text("mine")
    for words in (
        ["predict", model, ratings, "-o", "taken.tsv"],
        ["recommend", model, "-o", "taken.tsv"],
        ["generate", "--users 2 --items 2 --ratings 3", "-o", "taken.tsv"],
        ["prepare", ratings, "-o", "taken.tsv"],
        ["fold-in", model, ratings, "-o", "taken.tsv"],
        ["train", ratings, "-o", "new.h5", "--log taken.tsv"],
        ["export", model, "-o", "out"],
        ["split", ratings, "-o", "out"],
    ):
        assert "--overwrite" in refusal(words)
    assert {path.read_text() for path in [Path("taken.tsv"), *Path("out").iterdir()]} == {"mine"}
    for words in (["train", ratings], ["prepare", ratings], ["predict", model, ratings]):
        assert "also an input" in refusal(words, "-o", "./ratings.tsv", "--overwrite")


def test_ids_that_match_nothing_are_an_error(data):
    model = train(data.train, "model.h5", "--factors 2")
    write_table("other.tsv", [("u1", "i1", 3), ("u2", "i2", 4)])
    assert "none of the users or items" in refusal("evaluate", model, "other.tsv", ranks=2)
    assert "none of the users or items" in refusal("fold-in", model, "other.tsv", "-o", "new.h5")
    assert "ids" in refusal("train", data.train, "-o", "new.h5", "--validation other.tsv")
    write_table("floats.tsv", [("1.0", "1", 3), ("2.0", "2", 4)])
    assert "none of the users in" in refusal("evaluate", model, "floats.tsv")

    strangers = [(f"u{n}", f"i{n}", 3) for n in range(11)]
    write_table("strangers.tsv", strangers)
    assert "none of the users or items" in refusal("predict", model, "strangers.tsv", ranks=2)
    assert "none of the users in" in refusal("predict", model, "floats.tsv")
    write_table("pairs.tsv", [(user, f"i{user % 2}", 3) for user in range(1, 12)])
    assert "none of the items in" in refusal("predict", model, "pairs.tsv")
    one_newcomer = [("new", item, 3) for item in range(1, 50)]
    for pairs in (strangers[:10], one_newcomer, [*strangers, ("1", "1", 3)]):
        assert len(predictions(model, write_table("pairs.tsv", pairs))) == len(pairs)


@pytest.mark.parametrize("model", model_kinds())
def test_the_options_in_the_summary_can_be_given_again(data, model):
    summary = run(
        "train", data.train, "-o", "first.h5", with_factors(f"--model {model}", 2), "--sweeps 3"
    )
    [options] = re.findall(r"^Model +(.*)", summary.stderr, re.MULTILINE)
    assert bits(train(data.train, "again.h5", options)) == bits("first.h5")


def test_files_of_another_kind_or_version_are_named(data):
    model = train(data.train, "model.h5", "--factors 2 --no-history")
    run("prepare", data.train, "-o", "data.h5")
    assert "not a model file" in refusal("predict", "data.h5", data.test)
    assert "not an HDF5 file" in refusal("predict", data.test, model)
    assert "holds no ratings" in refusal("train", model, "-o", "new.h5")
    with h5py.File(model, "r+") as file:
        file.attrs.modify("format_version", 99)
    assert "format version 99" in refusal("predict", model, data.test, code=1)


def test_awkward_paths(data):
    folder = Path("run 12:30", "ü" * 100, "x" * 200)
    folder.mkdir(parents=True)
    expected = bits(train(data.train, "model.h5", "--factors 2"))
    assert (
        bits(train(data.train, folder / "a:b.h5", "--factors 2 --checkpoint-every 9", ranks=2))
        == expected
    )


def test_a_run_without_a_launcher_shares_no_session_folder_with_others(data):
    Path("file").touch()
    train(data.train, "model.h5", "--factors 2", env={"OMPI_MCA_orte_tmpdir_base": "file/no"})
    assert report("info", "model.h5")["factors"] == 2


def test_a_config_file_supplies_what_the_command_line_does_not(data):
    Path("job.toml").write_text(
        '# layers\nmodel = "hmf"\nlambda = [1, 2, 3, 4]\nfactors = 3\n'
        "sweeps = 9\nno_history = true\n"
    )
    found = report("info", train(data.train, "model.h5", "--config job.toml --sweeps 2", ranks=2))
    assert [found[key] for key in ("model", "lambda", "factors", "sweeps", "history")] == [
        "hmf",
        [1, 2, 3, 4],
        3,
        2,
        False,
    ]
    Path("job.toml").write_text("factor = 3\n")
    assert '"factor" is not an option' in refusal(
        "train", data.train, "-o", "new.h5", "--config job.toml"
    )


def test_every_help_has_an_example():
    overview = run("--help").stdout
    names = [
        line.split()[0] for line in overview.split("Commands:\n")[1].split("\n\n")[0].splitlines()
    ]
    assert len(names) == 15
    for name in names:
        assert f"rankfold {name} " in run(name, "--help").stdout.split("Example:")[1]
    assert run("--version", ranks=2).stdout.count("rankfold") == 1


@pytest.mark.parametrize("model", model_kinds())
def test_the_defaults_in_the_help_are_those_that_training_uses(model):
    ratings = write_table("few.tsv", [("a", "x", 1), ("b", "x", 2), ("b", "y", 3)])
    used = report("info", train(ratings, "model.h5", "--model", model))
    checked = set()
    for entry in re.split(r"\n +--", run("train", "--help").stdout):
        name = entry.split()[0].replace("-", "_")
        said = re.search(r"\(default ([^:)]+)\)", " ".join(entry.split()))
        if said and name in used:
            usual, *own = said[1].split("; ")
            stated = dict(pair.split() for pair in own).get(model, usual)
            assert str(used[name]) == stated or (name, stated) == ("factors", "auto")
            checked.add(name)
    assert {"sweeps", "seed"} <= checked


def test_progress_is_lines_in_a_log_and_a_bar_on_a_terminal(data):
    words = ["train", data.train, "-o", "model.h5", "--sweeps 3 --overwrite"]
    log = run(words, ranks=2).stderr
    assert log.count("sweep 2/3") == 1 and "\r" not in log
    assert all(
        fact in log for fact in ("2 ranks", "thread", "instruction set", "busiest rank", "left")
    )
    assert run(words, "--quiet --seed 2").stderr == ""

    screen, terminal = pty.openpty()
    subprocess.run(command(words), stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert b"\r\x1b[K[###       ] sweep 1/3" in shown


def test_threads_fill_the_cores_without_oversubscribing(data, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = sorted(os.sched_getaffinity(0))[:2]
    for ranks in (1, 2, 3):
        words = command(
            "train", data.train, "-o", "model.h5", f"--sweeps {ranks} --overwrite", ranks=ranks
        )
        result = subprocess.run(
            ["taskset", "-c", ",".join(map(str, cores)), *words], capture_output=True, text=True
        )
        assert f"with {max(1, len(cores) // ranks)} thread" in result.stderr


def test_a_failed_standard_output_is_a_failure(data):
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run(
                [PROGRAM, "info", data.train], stdout=full, stderr=subprocess.PIPE
            ).returncode
            == 1
        )
