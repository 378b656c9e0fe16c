"""implicit: popularity weights, many factors, and defaults that suit the data."""

import re
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    bits,
    exported,
    ratings_in,
    real_data,
    refusal,
    report,
    run,
    table,
    train,
    unsanitized,
    write_table,
)

WEIGHED = {"alpha": 3, "lambda": 0.4, "confidence-exponent": 0.3, "value-exponent": 0.5}
WEIGHED["penalty-exponent"] = 0.2


def flags(options):
    return " ".join(f"--{name} {value}" for name, value in options.items())


class Dense:
    """The confidences, targets and penalties of docs/methods.md, as whole matrices."""

    def __init__(self, counts, users, items, options):
        self.users, self.items = (np.array(list(side.values())) for side in (users, items))
        places = [{name: i for i, name in enumerate(side)} for side in (users, items)]
        values, seen = np.zeros((2, len(users), len(items)))
        for user, item, value in counts:
            at = places[0][user], places[1][item]
            values[at], seen[at] = value, 1
        lengths = seen.sum(axis=1), seen.sum(axis=0)
        popularity = np.outer(*(n / n.mean() for n in lengths))
        sizes = abs(values)
        raw = sizes ** options["value-exponent"] * popularity ** -options["confidence-exponent"]
        self.confidence = 1 + options["alpha"] * raw * sizes.sum() / raw.sum()
        self.target = values > 0
        self.ridges = [
            options["lambda"] * np.sqrt(n.mean()) * (n / n.mean()) ** options["penalty-exponent"]
            for n in lengths
        ]

    def solution(self, side, row):
        fixed = self.items if side == 0 else self.users
        confidence, target = (np.take(x, row, side) for x in (self.confidence, self.target))
        matrix = fixed.T @ (confidence[:, None] * fixed)
        ridge = self.ridges[side][row] * np.eye(len(matrix))
        return np.linalg.solve(matrix + ridge, fixed.T @ (confidence * target))


@pytest.mark.parametrize("solver", ["cholesky", "cg --cg-steps 30"])
@pytest.mark.parametrize("k", [6, 150])
def test_weighted_pairs_match_a_dense_solve(data, solver, k):
    counts = [(user, item, value - 1) for user, item, value in ratings_in(data.train)]
    options = f"--model implicit --factors {k} --sweeps 2 --solver {solver} {flags(WEIGHED)}"
    model = train(write_table("counts.tsv", counts), "model.h5", options)
    dense = Dense([line for line in counts if line[2] > 0], *exported(model), WEIGHED)
    for item, row in enumerate(dense.items):
        assert row == pytest.approx(dense.solution(1, item), abs=1e-3)


def test_dislikes_teach_the_model_and_are_never_listed(data):
    counts = [(user, item, value - 3) for user, item, value in ratings_in(data.train)]
    options = f"--model implicit --factors 6 --sweeps 2 --solver cholesky {flags(WEIGHED)}"
    model = train(write_table("counts.tsv", counts), "model.h5", options, ranks=3)
    taught = [line for line in counts if line[2] != 0]
    rows = [{x[side]: each[x[side]] for x in taught} for side, each in enumerate(exported(model))]
    dense = Dense(taught, *rows, WEIGHED)
    for item, row in enumerate(dense.items):
        assert row == pytest.approx(dense.solution(1, item), abs=1e-3)

    listed = {(x["user"], x["item"]) for x in table(run("recommend", model, "--top 120"))}
    assert listed.isdisjoint(line[:2] for line in counts)
    Path("users.txt").write_text("stranger\n1\n")
    popular = table(run("recommend", model, "--users users.txt --top 5"))[:5]
    likes = Counter(item for _, item, value in counts if value > 0)
    assert [float(line["score"]) for line in popular] == [n for _, n in likes.most_common(5)]


@unsanitized
def test_the_most_factors_match_a_dense_solve_on_any_ranks(data):
    options = f"--model implicit --factors 2048 --sweeps 1 --cg-steps 30 {flags(WEIGHED)}"
    model = train(data.test, "model.h5", options)
    dense = Dense(ratings_in(data.test), *exported(model), WEIGHED)
    assert dense.items[0] == pytest.approx(dense.solution(1, 0), abs=1e-3)
    options = "--model implicit --factors 1030 --sweeps 1"
    assert bits(train(data.test, "three.h5", options, "--memory 1K", ranks=3)) == bits(
        train(data.test, "one.h5", options)
    )
    assert "2048" in refusal("train", data.test, "-o", "x.h5", "--model implicit --factors 2049")
    assert "512" in refusal("train", data.test, "-o", "x.h5", "--factors 513")


def test_fold_in_solves_exactly_also_after_new_items(data):
    counts = ratings_in(data.train)
    model = train(data.train, "0.h5", "--model implicit --factors 40 --sweeps 3", flags(WEIGHED))
    news = [
        [(str(user), "novel", 2) for user in range(1, 80)],
        [("eve", "novel", 1), ("eve", "7", 4)],
    ]
    for number, fresh in enumerate(news, 1):
        run("fold-in", model, write_table(f"{number}.tsv", fresh), "-o", model := f"{number}.h5")
    # Users come first, and the item is then fitted again.
    users, items = exported(model)[0], exported("1.h5")[1]
    with h5py.File(model) as file:
        unit = file["parts/0/numbers/confidence_unit"][0]
    raters = {"novel": 79, "7": sum(item == "7" for _, item, _ in counts)}
    length = 2 / (len(counts) / 300)
    fixed = np.array(list(items.values()))
    ridge = 0.4 * np.sqrt(len(counts) / 300) * length**0.2
    matrix, right = fixed.T @ fixed + ridge * np.eye(40), 0
    for _, item, value in news[1]:
        weight = 3 * unit * value**0.5 * (length * raters[item] / (len(counts) / 120)) ** -0.3
        matrix += weight * np.outer(items[item], items[item])
        right += (1 + weight) * items[item]
    assert users["eve"] == pytest.approx(np.linalg.solve(matrix, right), abs=1e-4)


def test_a_given_alpha_or_lambda_has_its_published_meaning(data):
    def form(options):
        about = report("info", train(data.test, "m.h5", "--model implicit --overwrite", options))
        names = ("confidence_exponent", "value_exponent", "penalty_exponent", "weighting")
        return [about.get(name) for name in names]

    assert form("--sweeps 1") == [0.25, 0.25, 0.25, None]
    assert form("--alpha 2") == [0, 1, 0.25, None]
    assert form("--lambda 2") == [0.25, 0.25, None, "sqrt"]
    assert form("--lambda 2 --penalty-exponent 0.1") == [0.25, 0.25, 0.1, None]
    both = "--model implicit --weighting none --penalty-exponent 0"
    assert "not both" in refusal("train", data.test, "-o", "x.h5", both)


def picks(tastes):
    """3,000 users pick eight of 900 items each by popularity, within one of so many groups."""
    random = np.random.default_rng(tastes)
    weights = 1 / np.arange(5, 5 + 900 // tastes)
    return [
        (user, tastes * item + user % tastes)
        for user in range(3000)
        for item in random.choice(len(weights), 8, replace=False, p=weights / weights.sum())
    ]


def test_the_default_lambda_removes_noise_and_keeps_tastes():
    found = {}
    for tastes in (1, 30):
        write_table("picks.tsv", picks(tastes), ("user", "item"))
        run("split", "picks.tsv", "-o", "parts", "--overwrite --protocol weak")
        summary = run("train", "parts/train.tsv", "-o", "m.h5", "--model implicit --overwrite")
        measures = report("evaluate", "m.h5", "parts/test.tsv", "--top 10")
        found[tastes] = float(re.search(r"--lambda (\S+) suits", summary.stderr)[1])
        assert measures["ndcg"] > measures["most_popular"]["ndcg"] * (0.9 if tastes == 1 else 5)
    assert found[1] > 1.5 * found[30]


@unsanitized
def test_defaults_beat_most_popular_on_a_sparse_sample():
    run("split", real_data("ml-1m/ratings.dat"), "-o", "sample", "--test 0.1")
    run("split", "sample/test.tsv", "-o", "parts", "--protocol weak")
    model = train("parts/train.tsv", "model.h5", "--model implicit")
    measures = report("evaluate", model, "parts/test.tsv", "--top 20")
    assert measures["ndcg"] > measures["most_popular"]["ndcg"]


def test_clicks_add_up(data):
    counts = ratings_in(data.test)
    clicks = [(user, item) for user, item, count in counts for _ in range(int(count))]
    write_table("clicks.tsv", clicks[::-1], ("user", "item"))
    options = "--model implicit --factors 4 --sweeps 2"
    expected = bits(train(data.test, "counts.h5", options))
    assert bits(train("clicks.tsv", "clicks.h5", options, ranks=3)) == expected
    run("prepare", "clicks.tsv", "-o", "data.h5")
    assert bits(train("data.h5", "prepared.h5", options)) == expected
    assert "--model implicit" in refusal("train", "clicks.tsv", "-o", "als.h5")


def test_prepared_repeats_are_not_reinterpreted():
    write_table("twice.tsv", [("a", "x", 1), ("a", "x", 2), ("b", "x", 1)])
    run("prepare", "twice.tsv", "-o", "data.h5")
    assert "--implicit" in refusal("train", "data.h5", "-o", "model.h5", "--model implicit")
