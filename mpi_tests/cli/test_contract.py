"""What every model promises. The program says which there are; MODELS adds their variants."""

import re
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from support import (
    bits,
    by_row,
    exported,
    has_factors,
    log_of,
    model_kinds,
    needs_mpi,
    predictions,
    ratings_in,
    refusal,
    report,
    run,
    table,
    train,
    with_factors,
    write_table,
)

KINDS = model_kinds()
MODELS = {kind: f"--model {kind}" for kind in KINDS} | {
    "als-fixed": "--model als --weighting sqrt",
    "als-cholesky": "--model als --solver cholesky",
    "als-published": "--model als --bias none --weighting count --solver cholesky",
    "als-nonnegative": "--model als --nonnegative",
    "hmf-gradient": "--model hmf --solver gradient --step 0.005 --bias user --weighting none",
    "implicit-cholesky": "--model implicit --solver cholesky",
    "bayes": "--model bayes --windows 3",
    "bpmf": "--model bayes --samples 3 --no-ordinal --no-noise --no-rated-prior --bias none",
}
TABLES = "--user-features ../users.tsv --item-features ../items.tsv"
RICH = {
    "als-rich": f"--model als --links 7 --time --half-life 300d {TABLES}",
    "als-fixed-rich": f"--model als --weighting sqrt --time {TABLES}",
    "implicit-rich": f"--model implicit --half-life 300d {TABLES}",
    "bayes-rich": f"--model bayes --windows 3 --time {TABLES}",
}
OPTIONS = MODELS | RICH
RATING_KINDS = [kind for kind in KINDS if kind != "implicit"]


def short(name, sweeps=4):
    return f"{with_factors(OPTIONS[name], 9)} --sweeps {sweeps}"


def fair(name):
    return short(name, 60) + " --windows 8" if "bayes" in name else short(name, 15)


def user_rows(model):
    with h5py.File(model, "r", locking=False) as file:
        return [
            [part[f"users/{array}"][:].tolist() for array in ("vectors", "extras")]
            for part in file["parts"].values()
        ]


def timed(path, rows):
    """Each user has five days."""
    days = [
        (u, i, r, 86400 * (19000 + (7 * len(u) + sum(u.encode()) + n % 5)))
        for n, (u, i, r) in enumerate(rows)
    ]
    return write_table(path, days, ("user", "item", "rating", "timestamp"))


@pytest.fixture(scope="module")
def data(data, tmp_path_factory):
    """With times, and with tables beside the tests' folders that also have unrated rows."""
    folder, rows = tmp_path_factory.getbasetemp(), ratings_in(data.train)
    for side, name in enumerate(("user", "item")):
        features = [
            (row, np.mean(values[:3]), "|".join(f"t{other[-1]}" for other in others[:3]))
            for row, (others, values) in by_row(rows, side).items()
        ]
        write_table(
            folder / f"{name}s.tsv", [*features, ("unrated", 4, "t1")], (name, "level", "tags")
        )
    return SimpleNamespace(
        train=timed(folder / "timed-train.tsv", rows),
        test=timed(folder / "timed-test.tsv", ratings_in(data.test)),
    )


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """Each model after a fair number of sweeps, trained once."""
    folder = tmp_path_factory.mktemp("models")

    def model(name):
        path = folder / f"{name}.h5"
        if not path.exists():
            train(data.train, path, fair(name))
        return path

    return model


@pytest.mark.parametrize("name", OPTIONS)
def test_same_bits_on_any_ranks_threads_and_exchange(data, name):
    expected = bits(train(data.train, "one.h5", short(name), "--threads 1"))
    for ranks, options in [
        (1, "--threads 2"),
        (2, "--threads 2"),
        (3, "--memory 1K"),
        (7, "--threads 1"),
    ]:
        assert bits(train(data.train, f"{ranks}.h5", short(name), options, ranks=ranks)) == expected
    if has_factors(OPTIONS[name]):  # Only they start at random.
        assert bits(train(data.train, "seed.h5", short(name), "--seed 2")) != expected


@pytest.mark.parametrize("factors", [64, 100])
@pytest.mark.parametrize("name", [*KINDS, "als-cholesky"])
def test_same_bits_with_many_factors(data, name, factors):
    options = [with_factors(MODELS[name], factors), "--sweeps 2"]
    expected = bits(train(data.train, "one.h5", options, "--threads 2"))
    assert bits(train(data.train, "two.h5", options, ranks=2)) == expected
    assert bits(train(data.train, "three.h5", options, "--memory 1K", ranks=3)) == expected


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    """Item 1 has two strands of ratings, and the rarest items have a few."""
    path = tmp_path_factory.mktemp("skewed") / "ratings.tsv"
    run("generate", "--users 50k --items 1500 --ratings 180k --popularity zipf", "-o", path)
    lengths = [len(users) for users, _ in by_row(ratings_in(path), 1).values()]
    assert min(lengths) < 50 and max(lengths) * 0.98 > 16384
    return timed(path, ratings_in(path))


@needs_mpi
@pytest.mark.parametrize("name", [*KINDS, "als-rich", "bayes-rich"])
@pytest.mark.parametrize(("long", "columns"), [("items", "1,2,3,4"), ("users", "2,1,3,4")])
def test_same_bits_when_sums_travel(data, skewed, name, long, columns):
    options = [short(name, 1), "--holdout 0.01 --columns", columns]
    expected = bits(train(skewed, "one.h5", options, "--threads 1"))
    for ranks, resources, plan in [(3, "--memory 1K", "travel"), (2, "--threads 4", "shared out")]:
        result = run("train", skewed, "-o", f"{ranks}.h5", options, resources, ranks=ranks)
        assert re.search(f"the sums of \\S+ {long} .*{plan}", result.stderr)
        assert bits(f"{ranks}.h5") == expected


@needs_mpi
@pytest.mark.parametrize("name", KINDS)
def test_same_bits_with_a_tiny_message_cap(data, name):
    expected = bits(train(data.train, "one.h5", short(name, 2)))
    capped = train(
        data.train, "capped.h5", short(name, 2), ranks=3, env={"RANKFOLD_MESSAGE_CAP": "101"}
    )
    assert bits(capped) == expected


@pytest.mark.parametrize("name", OPTIONS)
def test_restart_on_other_rank_counts(data, name):
    options = [short(name, 6), "--holdout 0.1", [] if "bayes" in OPTIONS[name] else "--tolerance 0"]
    expected = bits(train(data.train, "straight.h5", options))
    # For hmf, the first stop is within a layer and the second at the end of one.
    train(data.train, "model.h5", options, "--stop-after 2", ranks=3, code=75)
    second = "--stop-after 4" if name.startswith("hmf") else "--stop-after 1"
    train(data.train, "model.h5", options, second, "--memory 1K", ranks=2, code=75)
    result = run("train", data.train, "-o", "model.h5", options, "--log log.jsonl", ranks=5)
    assert "Resuming" in result.stderr
    assert bits("model.h5") == expected
    assert len(log_of("log.jsonl")) == report("info", "straight.h5")["sweeps_done"]
    assert sorted(path.name for path in Path().iterdir()) == [
        "log.jsonl",
        "model.h5",
        "straight.h5",
    ]


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_every_answer_is_the_same_on_any_rank_count(data, trained, name):
    model = trained(name)
    write_table("fresh.tsv", [("new", "1", 5), ("new", "2", 1), ("3", "novel", 4), ("4", "1", 2)])
    write_table("groups.tsv", [(item, item % 4) for item in range(100)], ("item", "group"))
    for words in (
        ["predict", model, data.test],
        ["evaluate", model, data.test, "--top 5 --json"],
        ["recommend", model, "--top 3"],
        ["recommend", model, "--top 3 --rank-by next --include-seen"],
        ["recommend", model, "--top 3 --groups groups.tsv --max-per-group 1"],
        ["similar", model, "--top 3"],
        ["audience", model, "--top 3"],
    ):
        assert run(words, "--memory 1K", ranks=3).stdout == run(words).stdout != ""
    run("fold-in", model, "fresh.tsv", "-o", "one.h5")
    run("fold-in", model, "fresh.tsv", "-o", "three.h5", "--memory 1K", ranks=3)
    assert bits("one.h5") == bits("three.h5")


@pytest.mark.parametrize("name", [*RATING_KINDS, "als-rich", "bayes-rich"])
def test_beats_the_mean_and_stays_within_the_scale(data, trained, name):
    truth = np.array([rating for _, _, rating in ratings_in(data.test)])
    predicted = predictions(trained(name), data.test)
    assert predicted.min() >= 1 and predicted.max() <= 5
    errors = report("evaluate", trained(name), data.test)
    assert errors["count"] == len(truth)
    assert errors["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - truth) ** 2)))
    assert errors["mae"] < 0.87 * np.mean(np.abs(truth - truth.mean()))
    assert errors["nmae"] == pytest.approx(errors["mae"] / 1.6)


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_unknown_ids_get_a_fallback_and_are_counted(trained, name):
    rows = [
        ("1", "1", 4),
        ("ghost", "1", 4),
        ("ghost", "2", 3),
        ("1", "void", 3),
        ("shade", "void", 3),
    ]
    write_table("pairs.tsv", rows)
    result = run("predict", trained(name), "pairs.tsv")
    assert "3 had an unknown user and 2 an unknown item" in result.stderr
    values = np.array([float(line["prediction"]) for line in table(result)])
    assert np.isfinite(values).all()
    if "implicit" not in name:
        assert values[-1] == pytest.approx(report("info", trained(name))["mean"], abs=0.65)
    errors = report("evaluate", trained(name), "pairs.tsv")
    assert (errors["unknown_users"], errors["unknown_items"]) == (2, 1)


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_lists_are_the_best_unseen_items(data, trained, name):
    users, items = ["5", "77", "300"], [str(item) for item in range(1, 121)]
    Path("users.txt").write_text("\n".join(users))
    asking = ["recommend", trained(name), "--users users.txt --min-ratings 1"]
    asking += ["--timeless"] if "implicit" in name else ["--rank-by rating"]
    every = table(run(asking, "--top 1000 --include-seen"))
    score = {(line["user"], line["item"]): float(line["score"]) for line in every}

    # A score is the prediction before clamping, or rounds to it.
    pairs = [(user, item) for user in users for item in items]
    scores = np.array([score[pair] for pair in pairs])
    predicted = predictions(trained(name), write_table("pairs.tsv", pairs, ("user", "item")))
    if "implicit" in name:  # Links add a little.
        assert (scores > predicted - 1e-4).all() and np.corrcoef(scores, predicted)[0, 1] > 0.99
    else:
        scores = np.clip(scores, 1, 5)
        assert predicted == pytest.approx(
            np.round(scores) if name in ("hmf", "mmmf") else scores, abs=1e-4
        )

    seen = by_row(ratings_in(data.train), 0)
    lists = table(run(asking, "--top 7"))
    for user in users:
        best = sorted(
            (score[user, item] for item in items if item not in seen[user][0]), reverse=True
        )
        mine = [line for line in lists if line["user"] == user]
        assert [score[user, line["item"]] for line in mine] == best[:7]
        assert [int(line["position"]) for line in mine] == list(range(1, len(mine) + 1))
        assert not {line["item"] for line in mine} & set(seen[user][0])


@pytest.mark.parametrize("name", [*KINDS, *RICH])
@pytest.mark.parametrize("order", ["--top", "--rank-by next --top"])
def test_short_lists_audiences_and_caps_agree_with_the_whole_lists(trained, name, order):
    whole = table(run("recommend", trained(name), order, 1000))
    triples = lambda lines: sorted((x["user"], x["item"], x["score"]) for x in lines)  # noqa: E731
    first = triples(line for line in whole if int(line["position"]) <= 4)
    assert triples(table(run("recommend", trained(name), order, 4))) == first
    write_table("one.tsv", [(item, "all") for item in [*range(121), "unrated"]], ("item", "group"))
    capped = run("recommend", trained(name), order, 9, "--groups one.tsv --max-per-group 4")
    assert triples(table(capped)) == first
    assert triples(table(run("audience", trained(name), order, 1000))) == triples(whole)


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_fold_in_fits_new_users_and_leaves_the_rest(data, trained, name):
    model = trained(name)
    copies = [(f"copy{user}", item, rating) for user, item, rating in ratings_in(data.train)]
    few = [("newcomer", item, 5) for item in "123"]
    run("fold-in", model, write_table("fresh.tsv", copies + few), "-o", "folded.h5")
    assert report("info", "folded.h5")["users"] == report("info", model)["users"] + 301

    old = predictions(model, data.test)
    assert (predictions("folded.h5", data.test) == old).all()
    twins = write_table("twins.tsv", [(f"copy{u}", i, r) for u, i, r in ratings_in(data.test)])
    assert np.corrcoef(predictions("folded.h5", twins), old)[0, 1] > 0.9
    Path("users.txt").write_text("newcomer\n")
    listed = table(run("recommend", "folded.h5", "--users users.txt"))
    assert {line["source"] for line in listed} == {"model"}
    assert not {line["item"] for line in listed} & set("123")


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_fold_in_fits_new_items(data, trained, name):
    copies = [(user, f"copy{item}", rating) for user, item, rating in ratings_in(data.train)]
    run("fold-in", trained(name), write_table("fresh.tsv", copies), "-o", "folded.h5")
    old = predictions(trained(name), data.test)
    assert (predictions("folded.h5", data.test) == old).all()
    twins = write_table("twins.tsv", [(u, f"copy{i}", r) for u, i, r in ratings_in(data.test)])
    assert np.corrcoef(predictions("folded.h5", twins), old)[0, 1] > 0.9


@pytest.mark.parametrize("name", KINDS)
def test_fold_in_keeps_a_known_users_earlier_ratings(data, trained, name):
    user, (items, values) = max(
        by_row(ratings_in(data.train), 0).items(), key=lambda row: len(row[1][0])
    )
    unseen = next(str(item) for item in range(1, 121) if str(item) not in items)
    whole = [(user, item, value) for item, value in zip(items, values, strict=True)]
    run("fold-in", trained(name), write_table("new.tsv", [(user, unseen, 1)]), "-o", "new.h5")
    # The same factors without their history have to be told all of the user's ratings.
    bare = train(data.train, "bare.h5", fair(name), "--no-history")
    write_table("all.tsv", [*whole, (user, unseen, 1)])
    run("fold-in", bare, "all.tsv", "-o", "all.h5", "--refit")
    everything = write_table("row.tsv", [(user, item) for item in range(1, 121)], ("user", "item"))
    assert list(predictions("new.h5", everything)) == list(predictions("all.h5", everything))
    assert user_rows("new.h5") == user_rows("all.h5") != user_rows(trained(name))
    pairs = write_table("pairs.tsv", [(user, item) for item in items], ("user", "item"))
    assert np.abs(predictions("new.h5", pairs) - predictions(trained(name), pairs)).mean() < 0.2


@pytest.mark.parametrize("name", [*KINDS, *RICH])
def test_warm_start_matches_by_id(data, trained, name):
    changed = [row for row in ratings_in(data.train) if row[0] != "1" and row[1] != "120"]
    timed("changed.tsv", [*changed, ("new", "1", 4), ("2", "novel", 2)])
    warm = train("changed.tsv", "warm.h5", short(name, 1), "--init", trained(name), ranks=2)
    alone = train("changed.tsv", "alone.h5", short(name, 1), "--init", trained(name))
    cold = train("changed.tsv", "cold.h5", short(name, 1))
    assert bits(warm) == bits(alone)
    warm, cold = (report("evaluate", model, data.test) for model in (warm, cold))
    # Even a cold chain starts from fitted rows.
    goal = cold.get("rmse", 0) * (1.05 if "bayes" in name else 1)
    assert warm["ndcg"] > cold["ndcg"] if "implicit" in name else warm["rmse"] < goal


@pytest.mark.parametrize("name", KINDS)
def test_ids_are_text_and_come_back_as_given(name):
    ids = ["1", "4294967297", "7", "007", "7.0", "9000000000000000000001", "Zoë", "评分", "a b"]
    rows = [
        (user, item, 1 + (i + j) % 5) for i, user in enumerate(ids) for j, item in enumerate(ids)
    ]
    model = train(write_table("ids.tsv", rows), "model.h5", short(name), ranks=3)
    assert [(x["user"], x["item"]) for x in table(run("predict", model, "ids.tsv"))] == [
        r[:2] for r in rows
    ]
    for side in exported(model, "-layer1" if name == "hmf" else ""):
        assert sorted(side) == sorted(ids)


@pytest.mark.parametrize("name", MODELS)
def test_degenerate_problems_give_finite_models(name):
    identity = write_table("identity.tsv", [(i, i, 1 + i % 2) for i in range(10)])
    pairs = write_table(
        "pairs.tsv", [(i, j) for i in range(10) for j in range(10)], ("user", "item")
    )
    lambdas = [""] if name in ("bayes", "bpmf", "hmf-gradient") else ["", "0", "1e-12", "1e30"]
    for value in lambdas:
        options = [with_factors(MODELS[name], 15), "--sweeps 8" + (value and f" --lambda {value}")]
        model = train(identity, f"model{value}.h5", options, ranks=1 if value else 7)
        assert np.isfinite(predictions(model, pairs)).all()
        # A level is finite whatever the factors are.
        with h5py.File(model) as file:
            for part in file["parts"].values():
                for side in ("users", "items"):
                    assert all(np.isfinite(array[:]).all() for array in part[side].values())


@pytest.mark.parametrize("name", RATING_KINDS)
def test_any_rating_scale_gives_the_same_relative_accuracy(data, trained, name):
    expected = report("evaluate", trained(name), data.test)["nmae"]
    for low, high in [(0, 1), (-10, 10), (0, 100)]:
        for part in ("train", "test"):
            rows = ratings_in(getattr(data, part))
            write_table(
                f"{part}.tsv", [(u, i, low + (r - 1) * (high - low) / 4) for u, i, r in rows]
            )
        model = train("train.tsv", f"{high}.h5", fair(name))
        assert report("evaluate", model, "test.tsv")["nmae"] == pytest.approx(expected, rel=0.02)
        predicted = predictions(model, "test.tsv")
        assert low <= predicted.min() < (low + high) / 2 < predicted.max() <= high


@pytest.mark.parametrize("user", ["1", "new"])
def test_fold_in_reports_a_row_that_cannot_be_solved(data, user):
    model = train(data.train, "model.h5", short("implicit"), "--alpha 1e9")
    write_table("huge.tsv", [(user, "1", 1e30), (user, "2", 1e30)])
    message = refusal("fold-in", model, "huge.tsv", "-o", "folded.h5", code=1, ranks=2)
    assert "users could not be fitted" in message and not Path("folded.h5").exists()
