"""What a command does about the checkpoints and models that earlier ones left."""

import os
import shutil
from pathlib import Path

import pytest
from support import bits, ratings_in, refusal, report, run, train, write_table

SHORT = "--factors 8 --sweeps 8 --tolerance 0"
SEARCH = "--factors 4 --sweeps 4 --folds 2"
FOLDER = Path("model.h5.checkpoints")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def does_nothing(*words, **how):
    before = Path("model.h5").stat()
    result = run(*words, "-o", "model.h5", **how)
    return "nothing to do" in result.stderr and os.path.samestat(before, Path("model.h5").stat())


@pytest.mark.parametrize(
    ("words", "pattern"),
    [
        (["train", SHORT, "--checkpoint-every 1"], "sweep-*"),
        (["train", "--model hmf --factors 4 --sweeps 4"], "part-*"),
        (["tune", SEARCH], "tuning*"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_stops_the_run(data, words, pattern):
    run(words, data.train, "-o", "model.h5", "--stop-after 6", code=75)
    before = contents(FOLDER)
    # Even root cannot read through a link to a disk that is away.
    path = max(FOLDER.glob(pattern))
    path.unlink()
    path.symlink_to(Path("away/file").absolute())
    assert path.name in refusal(words, data.train, "-o", "model.h5", code=None, ranks=2)
    Path("away").mkdir()
    Path("away/file").write_bytes(before[path.name])
    assert contents(FOLDER) == before
    assert "Resuming" in run(words, data.train, "-o", "model.h5").stderr


def test_a_run_removes_only_its_own_checkpoints(data):
    search = ["tune", data.train, "-o", "tuned.h5", SEARCH, "--checkpoint-dir shared"]
    run(search, "--stop-after 11", code=75)
    before = contents("shared")
    options = "--model hmf --sweeps 2 --checkpoint-every 1 --checkpoint-dir shared"
    train(data.train, "model.h5", options)
    assert report("info", "model.h5")["factors"] == 64
    assert does_nothing("train", data.train, options)
    assert contents("shared") == before

    train(data.train, "one.h5", SHORT, "--checkpoint-dir other --stop-after 1", code=75)
    assert "another run" in refusal("train", data.train, "-o", "two.h5", "--checkpoint-dir other")
    assert "Resuming after 3 trials" in run(search).stderr
    assert not Path("shared").exists()


def test_a_finished_job_leaves_the_checkpoints_of_a_longer_one(data):
    train(data.train, "model.h5", SHORT)
    train(data.train, "model.h5", SHORT, "--sweeps 20 --overwrite --stop-after 10", code=75)
    before = contents(FOLDER)
    assert does_nothing("train", data.train, SHORT)
    assert contents(FOLDER) == before


@pytest.mark.parametrize(
    ("options", "first", "stop", "second", "goes_on"),
    [
        ("--model als --tolerance 0", 8, 5, 6, True),
        ("--model als --lambda 0.1 --holdout 0.2", 4, 3, 60, True),
        ("--model hmf --tolerance 0", 3, 2, 5, True),
        ("--model hmf --tolerance 0", 3, 4, 5, False),
        ("--model hmf --tolerance 0", 5, 6, 3, False),
        ("--model hmf --tolerance 0.2", 10, 5, 20, True),
        ("--model bayes --samples 4", 10, 7, 40, True),
        ("--model bayes --samples 4", 10, 7, 14, False),
        ("--model bayes --samples 4", 40, 7, 10, False),
        ("--model bayes --windows 2", 10, 7, 35, True),
        ("--model bayes --windows 2", 20, 7, 24, True),
        ("--model bayes --windows 2", 20, 7, 25, False),
    ],
)
def test_other_sweeps_give_the_straight_run_or_are_refused(
    data, options, first, stop, second, goes_on
):
    words = ["train", data.train, "-o", "model.h5", "--factors 4", options]
    run(words, f"--sweeps {first} --stop-after {stop}", code=75)
    if goes_on:
        assert "Resuming" in run(words, f"--sweeps {second} --stop-after 1", code=None).stderr
    else:
        before = contents(FOLDER)
        assert f"Give --sweeps {first}" in refusal(words, f"--sweeps {second}")
        assert contents(FOLDER) == before
    run(words)
    sweeps = f"--sweeps {second if goes_on else first}"
    assert bits("model.h5") == bits(
        train(data.train, "straight.h5", "--factors 4", options, sweeps)
    )


def test_a_search_keeps_its_options(data):
    options = "--try-factors 2,3 --sweeps 3 --folds 2"
    straight = run("tune", data.train, "-o", "straight.h5", options)
    run("tune", data.train, "-o", "model.h5", options, "--stop-after 9", code=75)
    assert "--sweeps was 3" in refusal("tune", data.train, "-o", "model.h5", "--sweeps 5")
    assert run("tune", data.train, "-o", "model.h5").stdout == straight.stdout
    assert bits("model.h5") == bits("straight.h5")
    assert does_nothing("tune", data.train, options, "--overwrite")
    assert "written by tune" in refusal("train", data.train, "-o", "model.h5")


def test_options_come_from_the_checkpoint_and_the_finished_model(data):
    options = (
        "--model implicit --factors 20 --alpha 3 --sweeps 5 --seed 7 --holdout 0.1 --no-history"
    )
    scalar = "--instruction-set scalar"
    train(data.train, "model.h5", options, scalar, "--stop-after 2", code=75)
    train(data.train, "model.h5", ranks=2)
    assert bits("model.h5") == bits(train(data.train, "straight.h5", options, scalar))
    assert report("info", "model.h5") == report("info", "straight.h5")
    for again in ([], ["--alpha 3"], ["--overwrite"], [options, scalar, "--overwrite"]):
        assert does_nothing("train", data.train, again)
    assert "--alpha was 3 and is now 4" in refusal(
        "train", data.train, "-o", "model.h5", "--alpha 4"
    )


def test_overwriting_without_an_earlier_option_gives_its_default(data):
    train(data.train, "model.h5", SHORT, "--holdout 0.1 --nonnegative")
    train(data.train, "model.h5", SHORT, "--overwrite")
    assert bits("model.h5") == bits(train(data.train, "straight.h5", SHORT))


def test_options_come_from_the_init_model(data):
    options = (
        "--model implicit --factors 6 --lambda 0.7 --alpha 3 --sweeps 2 --instruction-set scalar"
    )
    old = train(data.train, "old.h5", options)
    train(data.all, "model.h5", "--init", old)
    assert bits("model.h5") == bits(train(data.all, "spelt.h5", options, "--init", old))
    assert report("info", "model.h5")["instruction_set"] == "scalar"

    other = report(
        "info", train(data.all, "other.h5", "--solver cholesky --weighting none --init", old)
    )
    assert other["alpha"] == 3 and other["lambda"] != 0.7 and "cg_steps" not in other


def test_retraining_in_place_happens_once(data):
    train(data.train, "model.h5", SHORT)
    words = ["train", data.all, "--init model.h5 --overwrite"]
    run(words, "-o", "model.h5", "--stop-after 7", code=75)
    shutil.copytree(FOLDER, "kept")
    run(words, "-o", "model.h5")
    assert does_nothing(words)
    # As after a kill between naming the model and clearing up.
    Path("kept").rename(FOLDER)
    assert does_nothing(words, ranks=2) and not FOLDER.exists()
    assert not does_nothing(words, "--lambda 2")


@pytest.mark.parametrize("name", ["als", "implicit"])
def test_a_day_of_ratings_joins_a_model_and_never_replaces_it(data, name):
    day = write_table("day.tsv", [*ratings_in(data.train)[:40], ("new", "1", 5)])
    train(data.train, "model.h5", SHORT, "--model", name)
    expected = bits(train([data.train, day], "expected.h5", "--init model.h5"))
    before = Path("model.h5").read_bytes()
    in_place = "--init model.h5 --overwrite"
    message = refusal("train", day, "-o", "model.h5", in_place, ranks=2)
    assert "of its 300 users; put model.h5 first among RATINGS" in message
    words = ["train", "model.h5", day, in_place]
    assert "lose its ratings" in refusal(words, "-o", "model.h5", "--no-history")
    assert Path("model.h5").read_bytes() == before

    run(words, "-o", "model.h5", ranks=2)
    assert bits("model.h5") == expected
    # Counts add up, so a second run would count the day twice.
    assert does_nothing(words)
    words[2] = write_table("next.tsv", [("newer", "1", 5)])
    assert not does_nothing(words) and report("info", "model.h5")["users"] == 302


def test_a_model_stands_for_its_ratings(data):
    model = train(data.train, "model.h5", SHORT)
    asking = ["evaluate", model, "--include-seen"]
    assert report(asking, model) == report(asking, data.train)
    for name, ratings in (("a", model), ("b", data.train)):
        run("prepare", ratings, "-o", f"{name}.h5", ranks=2)
        run("split", ratings, "-o", name)
        run("fold-in", model, ratings, "-o", f"folded-{name}.h5")
        train(data.all, f"validated-{name}.h5", SHORT, "--include-seen --validation", ratings)
    assert report("info", "a.h5") == report("info", "b.h5")
    assert contents("a") == contents("b")
    assert bits("folded-a.h5") == bits("folded-b.h5")
    assert report("info", "validated-a.h5") == report("info", "validated-b.h5")
    assert report("train", model, "--dry-run") == report("train", "a.h5", "--dry-run")
    assert "also an input" in refusal("train", "a.h5", "-o", "a.h5", "--overwrite")


@pytest.mark.parametrize("name", ["als", "hmf", "bayes --samples 3"])
def test_the_stated_disk_is_what_the_files_take(name):
    run("generate", "--users 3000 --items 500 --ratings 30k", "-o", "ratings.tsv")
    options = f"--model {name} --factors 32 --sweeps 4"
    whole = report("train", "ratings.tsv", options, "--dry-run")["disk_for"]["model"]
    assert whole == pytest.approx(train("ratings.tsv", Path("w.h5"), options).stat().st_size, 0.05)

    # `--stop-after` stops before the interest part, when a checkpoint is not yet at its largest.
    options += "" if name == "implicit" else " --no-interest"
    planned = report("train", "ratings.tsv", options, "--dry-run")["disk_for"]
    last = 15 if name == "hmf" else 3
    stopped = run(
        "train", "ratings.tsv", "-o", "model.h5", options, f"--stop-after {last}", code=75
    )
    assert "\nDisk " in stopped.stderr
    sizes = {
        "checkpoint": max(FOLDER.glob("sweep-*")).stat().st_size,
        "kept_parts": sum(path.stat().st_size for path in FOLDER.glob("part-*")),
        "model": train("ratings.tsv", Path("model.h5"), options).stat().st_size,
    }
    assert planned == pytest.approx(sizes, rel=0.05)
