"""Ratings on which the defaults could go wrong: bots, very short rows, and a new level."""

from pathlib import Path

import numpy as np
import pytest
from support import bits, predictions, ratings_in, report, run, table, train, write_table

SIZE = "--factors 8"


def bots_of(kind):
    random = np.random.default_rng(1)
    return {
        "a few rate all": [(f"bot{b}", i, 5) for b in range(3) for i in range(1, 6000)],
        "a few rate at random": [
            (f"bot{b}", f"new{i}", random.integers(1, 6)) for b in range(3) for i in range(6000)
        ],
        "many rate one": [(f"bot{b}", 7, 1) for b in range(9000)],
        "many rate a new one": [(f"bot{b}", "new", 5) for b in range(9000)],
        "many rate any one": [(f"bot{b}", 1 + b % 120, 2) for b in range(9000)],
        "many rate some": [
            (f"bot{b}", i, 4) for b in range(500) for i in 1 + random.choice(120, 30, replace=False)
        ],
    }[kind]


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("als", "a few rate all"),
        ("als", "a few rate at random"),
        ("als", "many rate one"),
        ("als", "many rate a new one"),
        ("als", "many rate any one"),
        ("als", "many rate some"),
        ("hmf", "many rate one"),
        ("mmmf", "many rate some"),
        ("bayes --sweeps 20", "a few rate all"),
        ("implicit", "many rate one"),
    ],
)
def test_bots_do_not_spoil_the_others(data, model, kind):
    options = f"--model {model} {SIZE}"
    clean = report("evaluate", train(data.train, "clean.h5", options), data.test, "--top 10")
    bots = write_table("bots.tsv", bots_of(kind))
    assert "look like bots" in run("train", data.train, bots, "-o", "model.h5", options).stderr
    found = report("evaluate", "model.h5", data.test, "--top 10")
    assert found.get("rmse", 0) <= clean.get("rmse", 0) + 0.02
    assert found["ndcg"] >= 0.93 * clean["ndcg"]


def test_bots_get_rows_of_their_own_on_any_ranks(data):
    bots = write_table("bots.tsv", bots_of("many rate some"))
    options = f"{SIZE} --sweeps 6 --holdout 0.1"
    model = train([data.train, bots], "one.h5", options)
    assert predictions(model, bots).mean() == pytest.approx(4, abs=0.15)
    run("train", data.train, bots, "-o", "three.h5", options, "--stop-after 3", code=75)
    assert bits(train([data.train, bots], "three.h5", options, ranks=3)) == bits(model)


def test_ordinary_users_are_no_bots(data, short_rows):
    mostly_likes = [(u, i, int(value > 1)) for u, i, value in ratings_in(data.train)]
    run("generate", "--users 20k --items 500 --ratings 60k --popularity zipf", "-o", "zipf.tsv")
    likes = write_table("likes.tsv", mostly_likes)
    for ratings in (data.train, short_rows[0], likes, "zipf.tsv", ["zipf.tsv", "--columns 2,1,3"]):
        options = "--model biases --no-interest --overwrite"
        assert "bots" not in run("train", ratings, "-o", "model.h5", options).stderr


@pytest.fixture(scope="module")
def short_rows(tmp_path_factory):
    """Users with one or two ratings, and three more of each to test on."""
    folder, random = tmp_path_factory.mktemp("short"), np.random.default_rng(1)
    odds, quality = 1 / np.arange(5, 305), random.normal(0, 0.45, 300)
    training, test = [], []
    for user in range(4000):
        items = random.permutation(random.choice(300, 5, replace=False, p=odds / odds.sum()))
        scores = 3.5 + random.normal(0, 0.4) + quality[items] + random.normal(0, 0.95, 5)
        rows = list(zip(5 * [user], items, np.clip(np.round(scores), 1, 5), strict=True))
        training += rows[: 1 + user % 2]
        test += rows[2:]
    return write_table(folder / "train.tsv", training), write_table(folder / "test.tsv", test)


@pytest.mark.parametrize(
    "model", ["als", "als --weighting sqrt", "hmf", "mmmf", "bayes --sweeps 20"]
)
def test_short_rows_are_predicted_as_well_as_by_the_mean(short_rows, model):
    training, test = short_rows
    found = report("evaluate", train(training, "model.h5", f"--model {model} --no-interest"), test)
    # The mean lies between two levels, which is the worst case for a model that has to pick one.
    assert found["rmse"] < found["baseline_rmse"] + {"hmf": 0.025, "mmmf": 0.01}.get(model, 0)


@pytest.mark.parametrize("model", ["als", "implicit"])
def test_short_rows_get_lists_as_good_as_the_most_popular(short_rows, data, model):
    training, test = short_rows
    options = f"--model {model} --factors 16"
    found = report("evaluate", train(training, "model.h5", options), test, "--top 10")
    assert found["ndcg"] > 0.95 * found["most_popular"]["ndcg"]

    write_table("new.tsv", [("new", 250, 4)])
    lines = table(run("recommend", "model.h5", "--history new.tsv --top 3"))
    assert len(lines) == 3 and all(int(line["item"]) < 20 for line in lines)

    # Once there are tastes to find, a warm start finds them.
    warm = train(data.train, "warm.h5", "--init model.h5")
    found = report("evaluate", warm, data.test, "--top 10")
    fresh = report("evaluate", train(data.train, "fresh.h5", options), data.test, "--top 10")
    assert found["ndcg"] > 0.9 * fresh["ndcg"]


@pytest.mark.parametrize("options", ["--windows 4", "--samples 10 --no-ordinal"])
@pytest.mark.parametrize("side", [0, 1])
def test_bayes_is_as_unsure_of_an_unknown_id_as_it_should_be(data, side, options):
    model = train(
        data.train, "model.h5", f"--model bayes {SIZE} --sweeps 40 --no-interest", options
    )
    test = [list(rating) for rating in ratings_in(data.test)]
    for rating in test[1:]:
        rating[side] = "unknown"
    lines = table(run("predict", model, write_table("pairs.tsv", test)))
    errors = [
        float(line["prediction"]) - rating[2] for line, rating in zip(lines, test, strict=True)
    ]
    variance = np.mean([float(line["sd"]) ** 2 for line in lines])
    assert variance == pytest.approx(np.mean(np.square(errors)), rel=0.15)


@pytest.mark.parametrize("level", [0.5, 3.5])
@pytest.mark.parametrize(
    "model", ["hmf --factors 2,3,5,4 --lambda 1,0.8,0.7,0.9", "hmf", "mmmf", "bayes --factors 6"]
)
def test_a_day_may_bring_a_new_level(data, model, level):
    train(data.train, "m.h5", f"--model {model} --sweeps 8 --no-interest")
    before = report("evaluate", "m.h5", data.test)["rmse"]
    day = write_table("day.tsv", [(f"new{user}", 1 + user, level) for user in range(20)])
    adding = ["train", Path("m.h5"), day, "-o", "m.h5", "--init m.h5 --overwrite"]
    run(adding, "--stop-after 3", code=75)
    run(adding, ranks=2)
    assert level in report("info", "m.h5")["levels"]
    assert report("evaluate", "m.h5", data.test)["rmse"] < before + 0.03
