"""Every command that writes is killed, and nothing may be lost, mixed or left behind.

A trial kills a command at one change to a folder or at a random moment, looks at what a reader
would find, and runs the command again. By default a case has a trial after every rename and link,
before each too unless it has many, and two others. RANKFOLD_KILLS=1000 takes both sides of every
change, and adds random moments until the cases have had at least that many trials in all.
"""

import contextlib
import math
import os
import random
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import pytest
from faults import everything_in, fault, traced
from support import command, run, train, unsanitized

pytestmark = unsanitized

CHANGES = "rename link symlink unlink"
OUT = Path("out")
SMALL = "--factors 2 --sweeps 2"
MODELS = {
    "als": "--model als --holdout 0.2 --patience 0",
    "implicit": "--model implicit",
    "mmmf": "--model mmmf",
    "hmf": "--model hmf --levels 1,3,5",
    "bayes": "--model bayes --sweeps 3 --windows 2",
}


@dataclass
class Case:
    """Commands run in a folder that has the inputs, and write to out/."""

    words: str
    before: str = ""  # What has written the earlier output, if there is one.
    ranks: list = field(default_factory=lambda: [1])


def replacing(words, change, **options):
    return Case(f"{words} {change} --overwrite", words, **options)


def training(model):
    return f"train three.tsv -o out/m.h5 {SMALL} {MODELS[model]} --checkpoint-every 1"


GENERATE = "generate --users 20 --items 10 --ratings 90 -o"
CASES = {
    "train-als": Case(f"{training('als')} --log out/log.jsonl", ranks=[1, 1, 1, 2]),
    "train-implicit": replacing(training("implicit"), "--seed 2"),
    "train-mmmf": Case(training("mmmf")),
    "train-hmf": Case(training("hmf")),
    "train-bayes": Case(training("bayes")),
    "tune": Case("tune three.tsv -o out/m.h5 --factors 2 --sweeps 1 --folds 2"),
    "fold-in": Case(
        "fold-in out/m.h5 fresh.tsv -o out/new.h5 --overwrite", f"train all.tsv -o out/m.h5 {SMALL}"
    ),
    "prepare": Case("prepare all.tsv -o out/data.h5", ranks=[1, 3]),
    "generate-table": Case(f"{GENERATE} out/made.tsv"),
    "generate-prepared": replacing(f"{GENERATE} out/made.h5", "--seed 2"),
    "predict": replacing("predict als.h5 all.tsv -o out/p.csv", "--round", ranks=[2, 1]),
    "recommend": Case("recommend als.h5 -o out/lists.jsonl"),
    "similar": replacing("similar als.h5 -o out/near.tsv", "--top 2"),
    "split-first": Case("split all.tsv -o out --protocol strong"),
    "split-again": Case(
        "split all.tsv -o out --seed 2 --overwrite",
        "split all.tsv -o out --protocol strong",
        ranks=[1, 1, 1, 1, 2],
    ),
    "export": Case("export als.h5 -o out --overwrite", "export hmf.h5 -o out"),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    run("generate", "--users 30 --items 12 --ratings 200", "-o", folder / "all.tsv")
    lines = [
        f"{u}\t{i}\t{1 + (u * i + u) % 3 * 2}\n" for u in range(20) for i in range(u % 2, 12, 2)
    ]
    (folder / "three.tsv").write_text("".join(lines))
    (folder / "fresh.tsv").write_text("user\titem\trating\nnew\t1\t4\n2\t3\t1\n")
    train(folder / "all.tsv", folder / "als.h5", SMALL)
    train(folder / "three.tsv", folder / "hmf.h5", SMALL, MODELS["hmf"])
    return folder


def content_of(path):
    """All but the timings."""
    if path.suffix != ".h5":
        return path.read_bytes()
    arrays = {}

    def add(name, array):
        if isinstance(array, h5py.Dataset) and not name.startswith(("records/", "curve/")):
            arrays[name] = array[()].tobytes()

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(add)
    return arrays


def results():
    """What a reader can open. The log grows line by line, so it is no result."""
    return {
        path.name: content_of(path)
        for path in OUT.iterdir()
        if path.is_file() and not path.name.startswith(".") and path.name != "log.jsonl"
    }


def checkpoints():
    return list(OUT.glob("*.checkpoints/sweep-*.h5"))


def kill_at_random(words, ranks, lottery, seconds):
    """Kills one rank, some time after the command has begun to write."""
    earlier = everything_in(OUT)
    job = subprocess.Popen(
        command(words, ranks=ranks),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while job.poll() is None and everything_in(OUT) == earlier:
        time.sleep(0.0005)
    time.sleep(seconds * lottery.random() ** 2)
    if ranks == 1:
        job.kill()
    elif job.poll() is None:
        with contextlib.suppress(IndexError, ProcessLookupError):
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            os.kill(int(lottery.choice(children)), signal.SIGKILL)
    return job.wait(60)


def moments(calls, lottery):
    """Pairs of an action and the number of a call; None stands for a random moment."""
    every = [
        (side, at) for at in range(1, len(calls) + 1) for side in ("kill-before", "kill-after")
    ]
    if "RANKFOLD_KILLS" in os.environ:
        share = math.ceil(int(os.environ["RANKFOLD_KILLS"]) / len(CASES))
        return every + [None] * max(share // 4, share - len(every))
    naming = [moment for moment in every if calls[moment[1] - 1] in ("rename", "link")]
    others = [moment for moment in every if moment not in naming]
    if len(naming) > 12:
        naming = [naming[0], *naming[1::2]]
    return [*naming, lottery.choice(others), None]


@pytest.mark.parametrize("name", CASES)
def test_a_kill_loses_nothing(inputs, name):
    case, lottery = CASES[name], random.Random(name)
    words = [*case.words.split(), "--threads 1"]
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    OUT.mkdir()
    (OUT / "notes.txt").write_text("the user's own")
    if case.before:
        run(case.before.split())
    shutil.copytree(OUT, "earlier")
    old = results()

    started = time.monotonic()
    calls = traced(CHANGES, words)
    seconds = time.monotonic() - started
    new, listing = results(), everything_in(OUT)
    assert new != old and not any(Path(entry).name.startswith(".") for entry in listing)

    seen, trials = set(), moments(calls, lottery)
    for trial, moment in enumerate(trials):
        shutil.rmtree(OUT)
        shutil.copytree("earlier", OUT)
        ranks = case.ranks[trial % len(case.ranks)]
        if moment is None:
            kill_at_random(words, ranks, lottery, seconds)
        else:
            assert run(words, ranks=ranks, code=None, env=fault(CHANGES, *moment)).returncode != 0

        found = results()
        assert found in (old, new), moment
        seen.add("new" if found == new else "old")
        can_resume = found == old and checkpoints()

        again = run(words, code=None)
        is_turned_away = found == new and again.returncode == 2 and "already exists" in again.stderr
        assert again.returncode == 0 or is_turned_away, (moment, again.stderr)
        assert "damaged" not in again.stderr, moment
        assert not can_resume or "Resuming" in again.stderr, moment
        assert results() == new, moment
        assert everything_in(OUT) == listing, moment
        assert not any(path.is_symlink() for path in OUT.iterdir()), moment
    assert seen == {"old", "new"}
    print(f"{name}: {len(trials)} trials")
