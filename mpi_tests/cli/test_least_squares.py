"""als and implicit, against the equations solved in double precision."""

import numpy as np
import pytest
from support import (
    bits,
    by_row,
    exported,
    log_of,
    predictions,
    ratings_in,
    real_data,
    refusal,
    report,
    run,
    train,
    write_table,
)

PUBLISHED = "--bias none --weighting count --solver cholesky"
WEIGHTS = {"count": lambda n: n, "sqrt": np.sqrt, "none": lambda n: 1}
SMALL = [
    ("a", "w", 5),
    ("a", "x", 3),
    ("a", "z", 1),
    ("b", "w", 4),
    ("b", "y", 2),
    ("c", "x", 1),
    ("c", "y", 5),
    ("c", "z", 4),
]


def instruction_sets():
    return refusal("info", "x", "--instruction-set none").split("it has ")[1].split(", ")


def check_published_equations(path, ratings, k):
    for name in instruction_sets():
        options = f"{PUBLISHED} --lambda 0.1 --factors {k} --sweeps 3 --instruction-set {name}"
        users, items = exported(train(path, f"{name}.h5", options))
        for item, (raters, values) in by_row(ratings, 1).items():
            fixed = np.array([users[user] for user in raters])
            solution = np.linalg.solve(
                fixed.T @ fixed + 0.1 * len(raters) * np.eye(k), fixed.T @ values
            )
            assert items[item] == pytest.approx(solution, abs=2e-4)


@pytest.mark.parametrize("k", [1, 2, 17, 512])
def test_published_equations_on_a_small_example(k):
    check_published_equations(write_table("small.tsv", SMALL), SMALL, k)


def test_published_equations_on_movielens():
    path = real_data("ml-100k/u1.base")
    ratings = [(user, item, float(value)) for user, item, value, _ in map(str.split, path.open())]
    check_published_equations(path, ratings, 20)


def test_users_satisfy_their_equations_at_convergence():
    options = f"{PUBLISHED} --lambda 0.1 --factors 2 --sweeps 300 --tolerance 0"
    users, items = exported(train(write_table("small.tsv", SMALL), "model.h5", options))
    for user, (rated, values) in by_row(SMALL, 0).items():
        fixed = np.array([items[item] for item in rated])
        matrix = fixed.T @ fixed + 0.1 * len(rated) * np.eye(2)
        assert matrix @ users[user] == pytest.approx(fixed.T @ values, abs=1e-3)


def biased_systems(ratings, users, items, lam, weighting):
    """Each item's matrix, right side and row, with the bias last, in the ratings' unit."""
    values = np.array([rating[2] for rating in ratings])
    for item, (raters, own) in by_row(ratings, 1).items():
        rows = np.array([users[user] for user in raters])
        fixed = np.c_[rows[:, :-1], np.ones(len(rows))]
        ridge = (
            lam * WEIGHTS[weighting](len(rows)) * np.r_[[values.std()] * (fixed.shape[1] - 1), 1]
        )
        yield (
            fixed.T @ fixed + np.diag(ridge),
            fixed.T @ (own - values.mean() - rows[:, -1]),
            items[item],
        )


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("solver", ["cholesky", "cg --cg-steps 30"])
def test_biased_equations_and_reported_losses(data, weighting, solver):
    options = f"--factors 7 --lambda 0.4 --sweeps 2 --weighting {weighting}"
    options += f" --solver {solver} --log log.jsonl"
    users, items = exported(train(data.train, "model.h5", options))
    ratings = ratings_in(data.train)
    for matrix, right, row in biased_systems(ratings, users, items, 0.4, weighting):
        assert row == pytest.approx(np.linalg.solve(matrix, right), abs=1e-3)

    truth = np.array([rating[2] for rating in ratings])
    scores = np.array(
        [users[u][:-1] @ items[i][:-1] + users[u][-1] + items[i][-1] for u, i, _ in ratings]
    )
    scores += report("info", "model.h5")["offset"]
    assert predictions("model.h5", data.train) == pytest.approx(np.clip(scores, 1, 5), abs=1e-4)
    assert log_of("log.jsonl")[-1]["training_error"] == pytest.approx(
        np.sqrt(np.mean((scores - truth) ** 2)), rel=1e-3
    )


def test_only_users_have_a_bias_when_asked(data):
    users, items = exported(train(data.train, "model.h5", "--bias user --factors 3 --sweeps 2"))
    assert (len(users["1"]), len(items["1"])) == (4, 3)


def implicit_systems(counts, users, items, lam, alpha):
    names = list(users)
    fixed = np.array([users[name] for name in names])
    for item, (raters, values) in by_row(counts, 1).items():
        confidence, target = np.ones(len(names)), np.zeros(len(names))
        for user, value in zip(raters, values, strict=True):
            confidence[names.index(user)] += alpha * value
            target[names.index(user)] = value > 0
        ridge = lam * np.sqrt(len(raters)) * np.eye(fixed.shape[1])
        yield (
            fixed.T @ (confidence[:, None] * fixed) + ridge,
            fixed.T @ (confidence * target),
            items[item],
        )


@pytest.mark.parametrize("solver", ["cholesky", "cg --cg-steps 30"])
def test_implicit_matches_a_dense_solve(data, solver):
    counts = [(user, item, value - 1) for user, item, value in ratings_in(data.train)]
    options = f"--model implicit --factors 6 --lambda 0.5 --alpha 3 --sweeps 2 --solver {solver}"
    users, items = exported(train(write_table("counts.tsv", counts), "model.h5", options))
    for matrix, right, row in implicit_systems([x for x in counts if x[2]], users, items, 0.5, 3):
        assert row == pytest.approx(np.linalg.solve(matrix, right), abs=1e-3)


@pytest.mark.parametrize("model", ["als", "implicit --alpha 3"])
def test_nonnegative_rows_meet_the_optimality_conditions(data, model):
    options = f"--model {model} --nonnegative --factors 12 --lambda 0.2 --sweeps 3"
    users, items = exported(train(data.train, "model.h5", options))
    ratings = ratings_in(data.train)
    systems = (
        biased_systems(ratings, users, items, 0.2, "sqrt")
        if model == "als"
        else implicit_systems(ratings, users, items, 0.2, 3)
    )
    bound = 0
    for matrix, right, row in systems:
        gradient = (matrix @ row - right) / np.abs(right).max()
        assert (row[:12] >= 0).all()
        assert np.abs(gradient[row != 0]).max() < 1e-3
        assert (gradient[row == 0] > -1e-3).all()
        bound += (row == 0).sum()
    assert bound > 100


def test_stops_when_validation_error_rises_and_keeps_the_best_sweep(data):
    options = "--factors 20 --lambda 0.15 --tolerance 0 --solver cholesky"
    train(data.train, "model.h5", options, "--sweeps 200 --log log.jsonl --validation", data.test)
    errors = [line["validation_error"] for line in log_of("log.jsonl")]
    best = int(np.argmin(errors)) + 1
    assert len(errors) == best + 3
    assert report("evaluate", "model.h5", data.test)["rmse"] == pytest.approx(min(errors), abs=1e-6)
    assert bits("model.h5") == bits(train(data.train, "best.h5", options, f"--sweeps {best}"))


def test_validation_leaves_out_pairs_that_are_trained_on(data):
    def error(validation, *options):
        common = "--factors 3 --sweeps 2 --no-interest --overwrite --validation"
        model = train(data.train, "model.h5", *options, common, validation, ranks=2)
        return report("info", model)["validation_error"]

    mixed = write_table("mixed.tsv", ratings_in(data.test) + ratings_in(data.train)[:1000])
    assert error(data.test) == error(mixed) > error(mixed, "--include-seen")
    assert "--include-seen" in refusal("train", data.train, "-o", "x.h5", "--validation", data.all)


def test_stops_on_tolerance(data):
    train(data.train, "model.h5", "--factors 4 --sweeps 200 --tolerance 1e-3 --log log.jsonl")
    objective = np.array([line["objective"] for line in log_of("log.jsonl")])
    falls = -np.diff(objective) / objective[:-1]
    assert 0 <= falls[-1] <= 1e-3 < falls[:-1].min()


@pytest.mark.parametrize("options", ["--bias both", "--bias none"])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_extreme_units(data, options, unit):
    write_table(
        "scaled.tsv", [(user, item, value * unit) for user, item, value in ratings_in(data.train)]
    )
    plain = predictions(train(data.train, "plain.h5", options, "--factors 4"), data.test)
    scaled = predictions(train("scaled.tsv", "scaled.h5", options, "--factors 4"), data.test)
    assert scaled / unit == pytest.approx(plain, abs=0.02)


def test_constant_and_continuous_ratings(data):
    ratings = ratings_in(data.train)
    same = write_table("same.tsv", [(user, item, 3) for user, item, _ in ratings])
    assert "--model implicit" in refusal("train", same, "-o", "same.h5")
    jitter = np.random.default_rng(1).normal(0, 0.01, len(ratings))
    write_table("fine.tsv", [(u, i, r + e) for (u, i, r), e in zip(ratings, jitter, strict=True)])
    fine = train("fine.tsv", "fine.h5", "--factors 4", ranks=3)
    assert bits(fine) == bits(train("fine.tsv", "alone.h5", "--factors 4"))
    coarse = train(data.train, "coarse.h5", "--factors 4")
    assert predictions(fine, data.test) == pytest.approx(predictions(coarse, data.test), abs=0.1)


def test_without_biases_the_default_steps_suit_short_rows():
    run("generate", "--users 10k --items 500 --ratings 140k", "-o", "short.tsv")
    run("split", "short.tsv", "-o", "parts", "--test 0.05")
    options = "--bias none --weighting count --lambda 0.06 --sweeps 12 --no-interest"
    usual, exact = (
        report("evaluate", train("parts/train.tsv", name, options, more), "parts/test.tsv")["rmse"]
        for name, more in [("cg.h5", "--solver cg"), ("exact.h5", "--solver cholesky")]
    )
    assert usual < 1.05 * exact
