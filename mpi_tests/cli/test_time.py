"""Time effects, and ratings that fade."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import (
    by_row,
    exported,
    predictions,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

DAY, START = 86400, 1_600_041_600
COLUMNS = ("user", "item", "rating", "timestamp")
MODELS = ["--factors 4", "--factors 4 --lambda 1", "--model bayes --factors 4 --sweeps 30"]


@pytest.fixture(scope="module")
def moods(tmp_path_factory):
    """Each user has three days, each with a mood, and even items get better over 300 days."""
    folder, random = tmp_path_factory.mktemp("moods"), np.random.default_rng(1)
    rows = []
    for user in range(300):
        days, mood = random.choice(300, 3, replace=False), random.normal(0, 0.6, 3)
        for item in random.choice(60, 45, replace=False):
            n = random.integers(3)
            drift = (days[n] / 300 - 0.5) * (2 if item % 2 == 0 else -2)
            rating = np.clip(round(3 + mood[n] + drift + random.normal(0, 0.4)), 1, 5)
            rows.append((user, item, rating, START + DAY * days[n] + random.integers(DAY)))
    return SimpleNamespace(
        rows=[row for n, row in enumerate(rows) if n % 10],
        train=write_table(folder / "train.tsv", [r for n, r in enumerate(rows) if n % 10], COLUMNS),
        test=write_table(folder / "test.tsv", rows[::10], COLUMNS),
    )


@pytest.mark.parametrize("options", MODELS)
def test_time_effects_are_learned_and_used(moods, options):
    model = train(moods.train, "model.h5", options, "--time")
    found = report("evaluate", model, moods.test)["rmse"]
    plain = report("evaluate", train(moods.train, "plain.h5", options), moods.test)["rmse"]
    assert found < 0.75 * plain
    truth = np.array([float(line["rating"]) for line in table(moods.test)])
    errors = predictions(model, moods.test, ranks=2) - truth
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(found)

    # Without a time, and in lists, it is the latest.
    pairs = [(user, item) for user in range(20) for item in range(60)]
    latest = max(row[3] for row in moods.rows)
    now = predictions(model, write_table("now.tsv", [(*p, 1, latest) for p in pairs], COLUMNS))
    assert predictions(model, write_table("any.tsv", pairs, COLUMNS[:2])) == pytest.approx(
        now, abs=1e-5
    )
    assert now[::2].mean() > now[1::2].mean() + 1
    write_table("users.tsv", [(0,)], ("user",))
    for line in table(run("recommend", model, "--users users.tsv --include-seen")):
        assert float(line["prediction"]) == pytest.approx(now[int(line["item"])], abs=1e-3)


@pytest.mark.parametrize("options", [MODELS[0], MODELS[2]])
def test_new_users_get_their_days(moods, options):
    model = train(moods.train, "model.h5", options, "--time")
    fresh = write_table(
        "fresh.tsv", [(f"twin{u}", *rest) for u, *rest in moods.rows if u < 40], COLUMNS
    )
    run("fold-in", model, fresh, "-o", "folded.h5", ranks=2)
    own = write_table("own.tsv", [row for row in moods.rows if row[0] < 40], COLUMNS)
    assert np.abs(predictions("folded.h5", fresh) - predictions(model, own)).mean() < 0.08
    write_table("users.tsv", [("twin7",)], ("user",))
    served = table(run("recommend", model, "--users users.tsv --timeless --history", fresh))
    folded = table(run("recommend", "folded.h5", "--users users.tsv --timeless"))
    assert [line["score"] for line in served] == [line["score"] for line in folded]


def test_times_that_say_nothing_do_no_harm(moods):
    times = np.random.default_rng(2).permutation([row[3] for row in moods.rows])
    write_table(
        "shuffled.tsv", [(*row[:3], t) for row, t in zip(moods.rows, times, strict=True)], COLUMNS
    )
    errors = [
        report("evaluate", train("shuffled.tsv", name, MODELS[0], more), moods.test)["rmse"]
        for name, more in (("timed.h5", "--time"), ("plain.h5", []))
    ]
    assert errors[0] < 1.005 * errors[1]


@pytest.mark.parametrize("options", MODELS)
def test_a_user_of_one_day_keeps_the_bias_on_other_days(options):
    random = np.random.default_rng(3)
    levels = random.normal(3, 0.7, 200)
    rows = [
        (user, item, round(level + random.normal(0, 0.4)), START + DAY * user)
        for user, level in enumerate(levels)
        for item in random.choice(60, 25, replace=False)
    ]
    model = train(write_table("days.tsv", rows, COLUMNS), "model.h5", options, "--time")
    pairs = write_table("pairs.tsv", [(user, 0) for user in range(200)], COLUMNS[:2])
    assert np.std(predictions(model, pairs) - levels) < 0.25


@pytest.mark.parametrize("option", ["--time", "--half-life 100d"])
def test_a_mistyped_year_changes_little_and_untimed_ratings_count_as_new(moods, option):
    wrong = [(*moods.rows[0][:3], 4_102_444_800), (*moods.rows[1][:3], 0), *moods.rows[2:]]
    errors = [
        report("evaluate", train(ratings, name, MODELS[0], option), moods.test)["rmse"]
        for ratings, name in (
            (write_table("wrong.tsv", wrong, COLUMNS), "a.h5"),
            (moods.train, "b.h5"),
        )
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.005)
    run("fold-in", "b.h5", write_table("fresh.tsv", [("zoe", 1, 5)]), "-o", "c.h5")
    assert report("info", train("c.h5", "d.h5", "--init c.h5"))["users"] == 301


def test_a_half_life_that_cannot_be_meant_is_pointed_out(moods):
    for length, left in (("6m", "nothing"), ("99999d", "all")):
        result = run("train", moods.train, "-o", f"{left}.h5", "--sweeps 1 --half-life", length)
        assert f"nearly {left}" in result.stderr
    assert "--time" in refusal(
        "train", moods.train, "-o", "x.h5", "--init all.h5 --time --half-life 90d"
    )


def faded(moods):
    """Each item's raters, ratings and weights at a half-life of 40 days."""
    latest = max(row[3] for row in moods.rows)
    weights = by_row(
        [(str(u), str(i), 0.5 ** ((latest - t) / DAY / 40)) for u, i, _, t in moods.rows], 1
    )
    for item, (raters, values) in by_row(
        [(str(u), str(i), r) for u, i, r, _ in moods.rows], 1
    ).items():
        yield item, raters, values, weights[item][1]


@pytest.mark.parametrize("solver", ["cholesky", "cg --cg-steps 30"])
def test_an_older_rating_counts_as_a_part_of_one(moods, solver):
    options = f"--half-life 40d --factors 4 --sweeps 2 --lambda 0.4 --solver {solver}"
    users, items = exported(train(moods.train, "als.h5", options, ranks=2))
    every = np.array([row[2] for row in moods.rows])
    for item, raters, values, weights in faded(moods):
        rows = np.array([users[user] for user in raters])
        z = np.c_[rows[:, :-1], np.ones(len(rows))]
        ridge = 0.4 * np.sqrt(weights.sum()) * np.r_[[every.std()] * 4, 1]
        right = z.T @ (weights * (values - every.mean() - rows[:, -1]))
        solution = np.linalg.solve(z.T @ (weights[:, None] * z) + np.diag(ridge), right)
        assert items[item] == pytest.approx(solution, abs=1e-3)

    users, items = exported(train(moods.train, "picks.h5", options, "--model implicit --alpha 3"))
    fixed = np.array(list(users.values()))
    for item, raters, values, weights in faded(moods):
        rows, extra = np.array([users[user] for user in raters]), 3 * values * weights
        matrix = (
            fixed.T @ fixed
            + rows.T @ (extra[:, None] * rows)
            + 0.4 * np.sqrt(len(rows)) * np.eye(4)
        )
        assert items[item] == pytest.approx(np.linalg.solve(matrix, rows.T @ (1 + extra)), abs=1e-3)


def test_a_half_life_follows_a_change_of_taste(moods):
    run("split", moods.train, "-o", "parts", "--protocol time --cutoff 2021-06-01")
    errors = [
        report("evaluate", train("parts/train.tsv", name, MODELS[0], more), "parts/test.tsv")[
            "rmse"
        ]
        for name, more in (("faded.h5", "--half-life 30d"), ("plain.h5", []))
    ]
    assert errors[0] < 0.9 * errors[1]


def test_only_jobs_that_use_times_need_them_or_hold_them_twice(moods, data):
    def memory(*options):
        return report("train", moods.train, "--dry-run", *options)["memory_for"]["ratings"]

    assert memory("--time") == memory("--half-life 1d") == memory() + 4 * len(moods.rows)
    assert "time" in refusal("train", data.train, "-o", "x.h5", "--time")
    for wrong in ("--model hmf --time", "--model bayes --half-life 9d", "--model implicit --time"):
        assert "does not apply" in refusal("train", moods.train, "-o", "x.h5", wrong)
    assert "more than zero" in refusal("train", moods.train, "-o", "x.h5", "--half-life 0d")
