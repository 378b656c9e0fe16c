"""The Python package as a guest in a process: threads, signals, forks, messages and its manual."""

import concurrent.futures
import inspect
import io
import json
import os
import re
import signal
import subprocess
import threading
import time
import warnings
from pathlib import Path

import pytest
from python_support import python, python_command, rankfold, read, same
from support import REPOSITORY, bits, blocks, refusal, report, train

SMALL = {"factors": 4, "sweeps": 4, "tolerance": 0}
ENDLESS = {"factors": 4, "sweeps": 10**6, "tolerance": 0, "lambda_": 0.1, "quiet": True}


@pytest.fixture(scope="module")
def ratings(data):
    return read(data.train)


@pytest.mark.filterwarnings("ignore::rankfold.RankfoldWarning")
def test_threads_share_a_model(ratings):
    rankfold.train(ratings, quiet=True, output="model.h5", **SMALL)

    def ask(model, user):
        history = ratings[ratings.user == user].assign(user=-1)
        if user % 8 == 0:
            model.save(f"{threading.get_ident()}.h5", overwrite=True)
        return model.recommend(user), model.recommend(history=history), model.predict(history)

    model, fresh = rankfold.load("model.h5"), rankfold.load("model.h5")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda user: ask(fresh, user), range(1, 33)))
    for user, answers in enumerate(together, 1):
        for ours, alone in zip(answers, ask(model, user), strict=True):
            same(ours, alone)


def test_other_threads_run_meanwhile_and_ctrl_c_leaves_a_checkpoint(ratings):
    def interrupt():
        while not list(Path("model.h5.checkpoints").glob("sweep-*")):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rankfold.train(ratings, output="model.h5", checkpoint_every=2, **ENDLESS)
    signal.signal(signal.SIGINT, handler)
    said = []
    with pytest.raises(rankfold.Stopped):
        rankfold.train(
            ratings,
            output="model.h5",
            stop_after=1,
            progress=lambda _, text: said.append(text),
            **ENDLESS,
        )
    assert int(re.search(r"\d+", said[0])[0]) > 2


def test_a_stopped_run_resumes_in_either_program(data, ratings):
    def stop(fraction, _):
        if fraction >= 0.5:
            raise LookupError

    with pytest.raises(LookupError):
        rankfold.train(ratings, output="model.h5", progress=stop, quiet=True, **SMALL)
    assert not Path("model.h5").exists() and list(Path("model.h5.checkpoints").iterdir())
    options = "--factors 4 --sweeps 4 --tolerance 0"
    assert bits(train(data.train, "model.h5", options)) == bits(
        train(data.train, "whole.h5", options)
    )


def test_progress(ratings, capsys, monkeypatch):
    model = rankfold.train(ratings, **SMALL)
    said = capsys.readouterr().err
    assert 'user "user", item "item"' in said and len(re.findall(r"(?im)^sweep +\d", said)) == 4
    rankfold.train(ratings, quiet=True, **SMALL)
    model.recommend(history=ratings[:9], exclude=[1])
    assert capsys.readouterr() == ("", "")

    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    rankfold.train(ratings, **SMALL)
    assert "\r[#####     ] " in terminal.getvalue()


def test_reading_shows_progress_and_ctrl_c_ends_it(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            super().write(text)
            if "reading: " in text:
                raise KeyboardInterrupt

    Path("long.csv").write_text("user,item,rating\n" + "1,2,3\n" * 4_000_000)
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        rankfold.train("long.csv", output="model.h5", threads=1)
    assert re.search(r"\r\[#* +\] reading: \d+%", terminal.getvalue())
    assert [path.name for path in Path().iterdir()] == ["long.csv"]


@pytest.mark.parametrize("kind", ["als", "implicit", "hmf", "bayes"])
def test_a_notebook_shows_tables(data, ratings, kind):
    model = rankfold.train(ratings, model=kind, sweeps=10, quiet=True)
    assert f"<td>{len(ratings):,}</td>" in model._repr_html_()
    by = {user: "<b>odd" if user % 2 else "even" for user in ratings.user}
    found = model.evaluate(data.test, top=5, by=by)
    tables = found.tables()
    lists = tables[f"Top 5 for {found['ranked_users']:,} users"]
    assert lists.loc["ndcg", "model"] == found["ndcg"]
    assert lists.loc["ndcg", "most popular"] == found["most_popular"]["ndcg"]
    assert len(tables) == (2 if kind == "implicit" else 4)
    shown = found._repr_html_()
    assert f"{found['ndcg']:.4f}" in shown and "&lt;b&gt;odd" in shown and "<b>odd" not in shown
    assert json.loads(json.dumps(found)) == found


def test_errors(data, ratings):
    message = refusal("train", data.train, "-o", "x.h5", "--lambda -1")
    with pytest.raises(rankfold.BadInput) as caught:
        rankfold.train(ratings, **{"lambda": -1})
    assert f"rankfold: {caught.value}" == message.replace("--lambda", "`lambda_`")
    with pytest.raises(TypeError, match="did you mean `factors`"):
        rankfold.train(ratings, factor=3)
    model = rankfold.train(ratings, output="model.h5", quiet=True, **SMALL)
    with pytest.raises(ValueError, match="already exists.*`overwrite`"):
        model.save("model.h5")
    with pytest.raises(ValueError, match="absent.h5"):
        rankfold.load("absent.h5")
    with warnings.catch_warnings(), pytest.raises(rankfold.RankfoldWarning):
        warnings.simplefilter("error")
        model.recommend(-1)
    assert "cg_steps" in inspect.signature(rankfold.train).parameters
    assert "Items per list (default 10)" in rankfold.Model.recommend.__doc__


def test_a_full_disk(small_disk):
    ratings = rankfold.generate(users=9000, items=50, ratings=30000)
    model = rankfold.train(ratings, factors=32, sweeps=1, no_interest=True, quiet=True)
    with pytest.raises(rankfold.Failure, match="model.h5"):
        model.save(small_disk / "model.h5")
    assert list(small_disk.iterdir()) == []
    model.save("model.h5")


def test_ratings_that_do_not_fit_go_to_the_scratch_folder(monkeypatch, tmp_path):
    ratings = rankfold.generate(users=5000, items=3000, ratings=3_000_000)
    options = {"factors": 2, "sweeps": 1, "no_interest": True, "threads": 1, "quiet": True}
    whole = rankfold.train(ratings, **options).recommend(["7", "9"], rank_by="rating")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "42")
    spilled = rankfold.train(ratings, scratch_dir=tmp_path, **options)
    with open("/proc/self/maps") as maps:
        assert f"{tmp_path}/" in maps.read()
    assert spilled.recommend(["7", "9"], rank_by="rating").equals(whole)
    with pytest.raises(ValueError, match="`scratch_dir`.*absent"):
        rankfold.train(ratings, scratch_dir="absent", **options)


def test_one_process_needs_no_mpi_and_may_fork(data):
    script = """
import ctypes, multiprocessing, rankfold
model = rankfold.train(sys.argv[1], factors=4, sweeps=2, threads=2, output="model.h5", quiet=True)
def count(top):
    return len(model.fold_in(sys.argv[1]).recommend(top=top))
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(count, [1, 2]).get(60) == [count(1), count(2)]
has_started = ctypes.c_int()
ctypes.CDLL(rankfold._core.__file__).MPI_Initialized(ctypes.byref(has_started))
assert not has_started
"""
    python(script, data.train)


def test_a_fork_while_other_threads_are_in_calls(data):
    script = """
import os, signal, threading, rankfold
rankfold.train(sys.argv[1], factors=4, sweeps=2, output="model.h5", quiet=True)
def busy():
    global model
    while not has_ended:
        model = rankfold.load("model.h5", threads=1)
        model.recommend(top=1)
has_ended, model = False, rankfold.load("model.h5", threads=1)
threads = [threading.Thread(target=busy) for _ in range(3)]
for thread in threads:
    thread.start()
statuses = []
while len(statuses) < 30 and not any(statuses):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        again = rankfold.load("model.h5", threads=1)
        os._exit(len(model.recommend(top=1)) != len(again.recommend(top=1)))
    statuses.append(os.waitpid(child, 0)[1])
has_ended = True
assert not any(statuses), statuses
"""
    python(script, data.train)


def test_a_flag_that_is_off_is_given(data, ratings):
    words = {"output": "model.h5", "quiet": True, **SMALL}
    assert rankfold.train(ratings, nonnegative=True, **words).user_factors.min() >= 0
    with pytest.raises(rankfold.BadInput, match="`nonnegative` was true and is now not set"):
        rankfold.train(ratings, nonnegative=False, **words)
    again = rankfold.train(ratings, nonnegative=False, overwrite=True, **words)
    assert again.user_factors.min() < 0

    # It suits a model that has no such flag, and changes nothing where it was off before.
    Path("off.toml").write_text("nonnegative = false\n")
    train(data.train, "hmf.h5", "--model hmf --sweeps 1 --config off.toml")
    rankfold.compare(ratings, models="hmf", nonnegative=False, sweeps=1, folds=2, quiet=True)
    first = rankfold.train(ratings, lambda_=0.37, quiet=True, **SMALL)
    warm = rankfold.train(ratings, init=first, nonnegative=False, quiet=True)
    assert warm.info()["lambda"] == first.info()["lambda"]


def test_ranks_that_pass_no_ratings(data):
    script = """
import pandas as pd, rankfold
from mpi4py import MPI
comm = MPI.COMM_WORLD
known = pd.DataFrame({"user": range(1, 301), "age": [u % 7 for u in range(1, 301)]})
new = pd.DataFrame({"user": [1001, 1002], "age": [3, 5]})
share = lambda table: table[comm.rank :: comm.size]
model = rankfold.train(sys.argv[1], user_features=share(known), factors=2, sweeps=2, comm=comm)
model.fold_in(user_features=share(new)).save(f"features-{comm.size}.h5")
one = pd.DataFrame({"user": [1001], "item": [1], "rating": [4]}) if comm.rank == 0 else None
model.fold_in(one, user_features=share(new)).save(f"both-{comm.size}.h5")
everything = pd.read_csv(sys.argv[1], sep="\\t") if comm.rank == 0 else None
assert rankfold.dry_run(everything, comm=comm)
"""
    for ranks in (1, 2):
        python(script, data.train, ranks=ranks)
    assert bits("features-1.h5") == bits("features-2.h5") != bits("both-2.h5") == bits("both-1.h5")


def test_the_manual():
    Path("data").symlink_to(REPOSITORY / "data")
    [example] = blocks("README.md", "python")
    assert len([line for line in example.splitlines() if line]) == 5
    *alone, on_ranks = blocks("docs/python.md", "python")
    assert "Paper Moons" in python(example + "\n".join(alone)).stdout
    subprocess.run(python_command(on_ranks, ranks=2), check=True, timeout=240)
    assert rankfold.load("shared.h5").info()["ratings"] > 0


def test_the_page_for_shops():
    page = {}
    exec("\n".join(blocks("docs/shop.md", "python")), page)
    events, last_day, sold_out = page["events"], page["last_day"], set(page["sold_out"])
    assert page["report"]["leads"]["ndcg"]["verdict"] == "ahead"

    own = set(events.product_id[events.customer_id == "C42"])
    for_you = page["for_you"].item
    assert len(for_you) == 12 and not set(for_you) & (own | sold_out)
    assert for_you.map(page["brand"]).value_counts().max() <= 2
    assert set(page["because"].because1) <= own and len(page["for_a_stranger"]) == 12
    assert len(set(page["goes_with_the_cart"].item) - set(page["cart"]) - sold_out) == 4

    # Some customer has had every product, and gets no list.
    lines = Path("lists.csv").read_text().count("\n")
    assert lines == pytest.approx(12 * len({*events.customer_id}), rel=0.001)
    pairs = {*zip(events.customer_id, events.product_id, strict=True)}
    pairs |= {*zip(last_day.customer_id, last_day.product_id, strict=True)}
    assert rankfold.load("shop.h5").info()["ratings"] == len(pairs)
    before = report("info", "shop.h5")["mean"]
    page["nightly"](last_day)
    assert report("info", "shop.h5")["mean"] == before
