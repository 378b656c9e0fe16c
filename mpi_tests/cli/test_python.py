"""The Python package against the command: every model and call, alone and on three ranks."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from python_support import python, rankfold, read, same
from support import bits, model_kinds, nameless, needs_mpi, report, run, train, write_table

KINDS = {
    kind: {"model": kind, "sweeps": 3} | ({} if kind == "biases" else {"factors": 4})
    for kind in model_kinds()
}
FRESH = [(9001, 1, 5), (9001, 2, 1), (9001, 7, 4), (9002, 3, 2), (4, 1, 2)]


def flags(options):
    return [f"--{name.replace('_', '-')} {value}" for name, value in options.items()]


@pytest.fixture(scope="module")
def by_command(data, tmp_path_factory):
    """For each model, a folder of what the command makes."""
    root = tmp_path_factory.mktemp("command")
    fresh = write_table(root / "fresh.tsv", FRESH)
    made = {}
    for kind, options in KINDS.items():
        folder = root / kind
        folder.mkdir()
        model = train(data.train, folder / "model.h5", flags(options))
        run("predict", model, data.test, "-o", folder / "predict.tsv")
        run("recommend", model, "--top 3", "-o", folder / "recommend.tsv")
        run("recommend", model, "--history", fresh, "-o", folder / "history.tsv")
        run("fold-in", model, fresh, "-o", folder / "larger.h5")
        measures = report("evaluate", model, data.test, "--top 5,10")
        made[kind] = SimpleNamespace(folder=folder, model=model, fresh=fresh, measures=measures)
    return made


@pytest.mark.parametrize("kind", KINDS)
def test_one_process_has_the_commands_bits(data, by_command, kind):
    theirs = by_command[kind]
    trained = rankfold.train(read(data.train), quiet=True, **KINDS[kind])
    trained.save("model.h5")
    assert bits("model.h5") == bits(theirs.model)
    assert report("info", "model.h5") == trained.info()
    assert nameless(trained.info()) == nameless(rankfold.load(theirs.model).info())
    test, fresh = read(data.test), read(theirs.fresh)
    for model in trained, rankfold.load("model.h5"), pickle.loads(pickle.dumps(trained)):
        same(model.predict(test), theirs.folder / "predict.tsv")
        same(model.recommend(top=3), theirs.folder / "recommend.tsv")
        same(model.recommend(history=fresh), theirs.folder / "history.tsv")
        assert model.evaluate(test, top=[5, 10]) == theirs.measures
        model.fold_in(fresh).save("larger.h5", overwrite=True)
        assert bits("larger.h5") == bits(theirs.folder / "larger.h5")


ON_RANKS = """
import json, pickle, sys
import numpy as np, pandas as pd, rankfold
from mpi4py import MPI

comm = MPI.COMM_WORLD
train, test, fresh = (pd.read_csv(path, sep="\\t") for path in sys.argv[1:4])

def share(frame):
    "Rank 0 has none, and the others unequal ones."
    cut = len(frame) // 3
    return [None, frame[:cut], frame[cut:]][comm.rank]

found = {}
for kind, options in json.loads(sys.argv[4]).items():
    model = rankfold.train(share(train), comm=comm, quiet=True, **options)
    model.save(f"{kind}.h5")
    model = rankfold.load(f"{kind}.h5", comm=comm)
    model.fold_in(share(fresh), output=f"{kind}-larger.h5")
    found[kind] = {
        "predict": model.predict(share(test)),
        "recommend": model.recommend(top=3),
        "history": model.recommend(history=[] if comm.rank == 0 else share(fresh)),
        "measures": model.evaluate(share(test), top=[5, 10]),
        "items": model.item_ids,
    }

def failure(ratings):
    try:
        rankfold.train(ratings, comm=comm, quiet=True)
    except Exception as error:
        return type(error).__name__, str(error)

found["type"] = failure(object() if comm.rank == 1 else train)
found["value"] = failure(train.assign(rating="four") if comm.rank == 2 else train)
found["columns"] = failure(train[["item", "user", "rating"]] if comm.rank == 2 else train)
found = comm.gather(found)
if comm.rank == 0:
    with open("found.pickle", "wb") as file:
        pickle.dump(found, file)
"""


@needs_mpi
def test_three_ranks_have_the_commands_bits_and_fail_together(data, by_command):
    python(ON_RANKS, data.train, data.test, by_command["als"].fresh, json.dumps(KINDS), ranks=3)
    ranks = pickle.loads(Path("found.pickle").read_bytes())
    for kind, theirs in by_command.items():
        assert bits(f"{kind}.h5") == bits(theirs.model)
        assert bits(f"{kind}-larger.h5") == bits(theirs.folder / "larger.h5")
        for call in "predict", "recommend", "history":
            shares = [rank[kind][call] for rank in ranks]
            assert {share.item.dtype.name for share in shares} == {"int64"}
            same(pd.concat(shares), theirs.folder / f"{call}.tsv")
        assert [rank[kind]["measures"] for rank in ranks] == [theirs.measures] * 3
        items = np.concatenate([rank[kind]["items"] for rank in ranks])
        assert sorted(items) == sorted(set(read(data.train).item))
    assert [rank["type"][0] for rank in ranks] == ["BadInput", "TypeError", "BadInput"]
    for rank in ranks:
        assert "not object" in rank["type"][1]
        assert 'rank 2: rating "four" is not a number' in rank["value"][1]
        assert "different columns" in rank["columns"][1]


@pytest.mark.parametrize("kind", ["als", "hmf", "bayes"])
def test_factors_and_neighbours(by_command, kind):
    path = by_command[kind].model
    run("export", path, "-o", "factors")
    model = rankfold.load(path)
    tables = model.factors()
    assert sorted(tables) == sorted(file.stem for file in Path("factors").glob("*.tsv"))
    for name, ours in tables.items():
        same(ours.astype({"id": int}), f"factors/{name}.tsv")
    layers = [ours for name, ours in tables.items() if name.startswith("items")]
    assert model.item_ids.tolist() == layers[0].id.tolist()
    assert (model.item_factors == np.hstack([x.filter(regex=r"^f\d") for x in layers])).all()
    assert (np.squeeze([x.bias for x in layers]) == model.item_biases.T).all()
    assert model.user_factors.shape[0] == len(model.user_ids) == model.info()["users"]
    with pytest.raises(ValueError, match="read-only"):
        model.item_factors[0] = 0

    Path("items.txt").write_text("7\n3\n")
    run("similar", path, "--items items.txt --top 4", "-o", "similar.tsv")
    same(model.similar([7, 3], top=4), "similar.tsv")


@pytest.mark.parametrize("kind", ["als", "implicit", "hmf", "mmmf"])
def test_tuning(data, kind):
    ratings = read(data.train)[:1500]
    ratings.to_csv("few.tsv", sep="\t", index=False)
    options = KINDS[kind] | {"trials": 2, "folds": 2}
    printed = run("tune", "few.tsv", "-o", "command.h5", flags(options)).stdout.splitlines()
    model = rankfold.tune(ratings, quiet=True, output="python.h5", **options)
    assert bits("python.h5") == bits("command.h5")
    assert list(model.trials) == printed[0].split() and len(model.trials) == len(printed) - 1


def test_rules_match_brute_force(data):
    ratings = read(data.train)
    model = rankfold.train(ratings, model="implicit", factors=8, sweeps=3, links=0, quiet=True)
    scores = pd.DataFrame(
        model.user_factors.astype(float) @ model.item_factors.T, model.user_ids, model.item_ids
    )
    random = np.random.default_rng(1)
    users = [5, 3, 200]
    pairs = pd.DataFrame({"user": np.repeat(users, 40), "item": random.choice(model.item_ids, 120)})
    some = random.choice(model.item_ids, 50, replace=False)
    everything = set(model.item_ids)

    def own(frame, user):
        return set(frame.item[frame.user == user])

    for rules, allowed in [
        ({"exclude": some}, lambda user: everything - set(some)),
        (
            {"exclude": pd.DataFrame({"movieId": some, "title": "x"})},
            lambda user: everything - set(some),
        ),
        ({"exclude": pairs}, lambda user: everything - own(pairs, user)),
        (
            {"exclude": list(zip(pairs.user, pairs.item, strict=True))},
            lambda user: everything - own(pairs, user),
        ),
        ({"exclude": []}, lambda user: everything),
        ({"items": set(some)}, lambda user: set(some)),
        ({"candidates": pairs}, lambda user: own(pairs, user)),
        ({"candidates": pairs, "exclude": some}, lambda user: own(pairs, user) - set(some)),
    ]:
        lists = model.recommend([*users, 5], top=6, **rules)
        assert lists.user.unique().tolist() == users
        for user, found in lists.groupby("user"):
            best = scores.loc[user, sorted(allowed(user) - own(ratings, user))].nlargest(6)
            assert found.item.tolist() == best.index.tolist()
            assert found.score.to_numpy() == pytest.approx(best.to_numpy(), abs=1e-5)

    history = pd.DataFrame({"user": -1, "item": some[:4], "rating": 2})
    lists = model.recommend(history=history, explain=5)
    assert lists.filter(like="contribution").sum(axis=1).to_numpy() == pytest.approx(
        lists.score, abs=1e-4
    )
    assert set(lists.because1) <= set(history.item) and lists.because5.isna().all()
    assert lists.because1.dtype == lists.because5.dtype == "Int64"


def test_the_other_calls_and_inputs(data):
    ratings = rankfold.generate(users=300, items=120, ratings=12000)
    same(ratings, data.all)
    parts = rankfold.split(ratings, protocol="weak")
    same(parts["train"], data.train)
    same(parts["test"], data.test)

    counts = {
        "users": 1000,
        "items": 100,
        "ratings": 10**4,
        "ranks": 4,
        "node_memory": "4G",
        "threads": 1,
    }
    assert rankfold.dry_run(**counts) == report("train", "--dry-run", flags(counts))

    options = {"factors": 4, "sweeps": 3}
    first = rankfold.train(data.train, lambda_=0.1, nonnegative=False, quiet=True, **options)
    train(data.train, "first.h5", flags(options), "--lambda 0.1")
    train(data.train, "second.h5", "--init first.h5 --validation", data.test)
    for init, validation in (first, parts["test"]), ("first.h5", data.test):
        model = rankfold.train([data.train], init=init, validation=validation, quiet=True)
        model.save("python.h5", overwrite=True)
        assert bits("python.h5") == bits("second.h5")

    run("evaluate", "second.h5", data.test, "--top 5 --per-user users.tsv")
    same(model.evaluate(parts["test"], top=5, per_user=True)["per_user"], "users.tsv")
    tiers = {user: ["NA", "007"][user % 2] for user in range(1, 200)}
    write_table("by.tsv", tiers.items(), ("user", "tier"))
    expected = report("evaluate", "second.h5", data.test, "--top 5 --by by.tsv")
    for by in tiers, pd.Series(tiers), pd.DataFrame(tiers.items()), "by.tsv":
        assert model.evaluate(parts["test"], top=5, by=by) == expected
    history = pd.DataFrame({"user": [1, 2], "item": [7, 7], "rating": [5, 1]})
    history.to_csv("history.csv", index=False)
    expected = report("evaluate", "second.h5", data.test, "--history history.csv")
    assert model.evaluate(parts["test"], history=history) == expected and "rmse" not in expected


def test_features_in_any_form_are_the_files(data):
    ratings, random = read(data.train), np.random.default_rng(1)
    ids = np.arange(1, 126)
    tags = [[f"tag{t}" for t in random.choice(6, i % 3, replace=False)] for i in ids]
    vectors = random.integers(-99, 99, (len(ids), 2)) / 8
    year = pd.array([None if i % 9 == 0 else 1900 + i for i in ids], "Int16")
    plain = pd.DataFrame({"item": ids, "tags": ["|".join(x) for x in tags], "year": year})
    plain[["v[0]", "v[1]"]] = vectors
    plain.to_csv("items.csv", index=False)
    options = KINDS["als"]
    train(data.train, "command.h5", flags(options), "--item-features items.csv")
    for features in (
        "items.csv",
        plain.astype({"tags": "category"}).set_index("item"),
        pd.DataFrame({"item": ids, "tags": tags, "year": year, "v": list(vectors)}),
        {"item": ids, "tags": tags, "year": year, "v": vectors},
    ):
        model = rankfold.train(ratings, item_features=features, quiet=True, **options)
        model.save("python.h5", overwrite=True)
        assert bits("python.h5") == bits("command.h5")

    new = plain[:3].assign(item=[501, 502, 503])
    new.to_csv("new.csv", index=False)
    run("fold-in", "command.h5", "--item-features new.csv", "-o", "larger.h5")
    model.fold_in(item_features=new, output="python.h5", overwrite=True)
    assert bits("python.h5") == bits("larger.h5")

    marks = scipy.sparse.csr_matrix(np.eye(5)[ids % 5])
    pair = rankfold.train(ratings, item_features=(ids, marks), quiet=True, **options)
    assert pair.info()["items"] == len(ids)

    users = pd.DataFrame({"user": range(1, 301), "age": random.normal(40, 9, 300)})
    model = rankfold.train(ratings, user_features=users, quiet=True, **options)
    stranger = {"user": [900], "age": [20]}
    lists = model.recommend(user_features=stranger)
    same(
        lists[["user", "item"]],
        model.fold_in(user_features=stranger).recommend(900)[["user", "item"]],
    )


def test_comparing(data):
    ours = rankfold.compare(read(data.train), models=["biases"], folds=2, quiet=True)
    theirs = report("compare", data.train, "--models biases --folds 2")
    assert ours.loc["biases", "rmse"] == theirs["models"][0]["rmse"]["mean"]


def test_a_frame_of_events_is_validated_forward(data):
    events = read(data.train)[["user", "item"]].sample(12000, replace=True, random_state=1)
    events["timestamp"] = 1_700_000_000 + 60 * np.arange(len(events))
    events.to_csv("events.csv", index=False)
    options = {"factors": 2, "sweeps": 1}
    ours = rankfold.compare(events, models=["implicit"], quiet=True, **options)
    theirs = report("compare", "events.csv", "--models implicit", flags(options))
    assert theirs["forward"] and ours.loc["implicit", "ndcg"] == theirs["models"][0]["ndcg"]["mean"]


def test_frames_have_their_entries_in_the_ledger():
    clicks = rankfold.generate(users=60, items=30, ratings=900).rename(columns={"rating": "plays"})
    past, day = clicks[::2], clicks[1::2]
    model = rankfold.train(past, model="implicit", factors=4)
    assert model.check(day)["departures"] == []
    assert model.check(day.assign(plays=day.plays * 1000))["departures"] == ["typical_count"]
    larger = model.fold_in(day)
    assert [entry["lines"] for entry in larger.info()["ledger"]] == [450, 450]
    day.to_csv("day.csv", index=False)
    for replay in (day[::-1], past, "day.csv"):
        with pytest.warns(rankfold.RankfoldWarning, match="already among the ratings"):
            assert larger.fold_in(replay).info() == larger.info()

    Path("forget.txt").write_text("7\n")
    assert 7 in larger.user_ids and 7 not in larger.fold_in(forget="forget.txt").user_ids
    assert 7 not in rankfold.train(past, model="implicit", forget="forget.txt").user_ids
