"""generate, split, prepare and info."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import bits, by_row, ratings_in, refusal, report, run, table, train, write_table


@pytest.mark.parametrize(
    ("users", "items", "count", "popularity"),
    [
        (400, 150, 9000, "lognormal"),
        (30, 500, 4000, "zipf"),
        (20, 30, 600, "lognormal"),
        (50, 7, 50, "zipf"),
    ],
)
def test_generate_gives_exact_counts_on_any_ranks(users, items, count, popularity):
    options = f"--users {users} --items {items} --ratings {count} --popularity {popularity}"
    run("generate", options, "-o", "one.tsv")
    run("generate", options, "-o", "three.tsv", "--threads 2", ranks=3)
    run("generate", options, "-o", "two.h5", ranks=2)
    assert Path("one.tsv").read_bytes() == Path("three.tsv").read_bytes()
    assert report("info", "two.h5")["fingerprint"] == report("info", "one.tsv")["fingerprint"]
    ratings = ratings_in("one.tsv")
    assert len({rating[:2] for rating in ratings}) == len(ratings) == count
    assert (len(by_row(ratings, 0)), len(by_row(ratings, 1))) == (users, items)


def test_generated_ratings_are_skewed_and_seeded(data):
    ratings = ratings_in(data.all)
    for side in (0, 1):
        sizes = [len(values) for _, values in by_row(ratings, side).values()]
        assert max(sizes) > 2.5 * np.median(sizes)
    assert {rating[2] for rating in ratings} == {1, 2, 3, 4, 5}
    run("generate", "--users 300 --items 120 --ratings 12000 --seed 2", "-o", "other.tsv")
    assert ratings_in("other.tsv") != ratings


def split(ratings, *options, column="rating"):
    run("split", ratings, "-o", "one", *options)
    run("split", ratings, "-o", "three", *options, ranks=3)
    for path in Path("one").iterdir():
        assert path.read_bytes() == (Path("three") / path.name).read_bytes()
    return {
        path.stem: [(line["user"], line["item"], float(line[column])) for line in table(path)]
        for path in Path("one").iterdir()
    }


def users_of(ratings):
    return Counter(rating[0] for rating in ratings)


def test_random_split(data):
    parts = split(data.all, "--test 0.1")
    assert sorted(parts["train"] + parts["test"]) == sorted(ratings_in(data.all))
    assert len(parts["test"]) == pytest.approx(1200, abs=100)
    # What the split has left is still a fair pool for a holdout with the same seed.
    train("one/train.tsv", "model.h5", "--holdout 0.1 --sweeps 1")
    assert 0.7 < report("info", "model.h5")["validation_error"] < 1.2


def test_weak_split(data):
    parts = split(data.all, "--protocol weak --users 200")
    whole, kept, held = (
        users_of(ratings_in(data.all)),
        users_of(parts["train"]),
        users_of(parts["test"]),
    )
    assert len(kept) == 200
    assert all(
        held[user] == round(whole[user] / 5) and held[user] + kept[user] == whole[user]
        for user in kept
    )


def test_strong_split(data):
    parts = split(data.all, "--protocol strong --users 250")
    assert sorted(sum(parts.values(), [])) == sorted(ratings_in(data.all))
    assert (len(users_of(parts["train"])), len(users_of(parts["fold-in"]))) == (250, 50)
    assert set() < users_of(parts["test"]).keys() <= users_of(parts["fold-in"]).keys()


def test_one_per_user_split(data):
    write_table("all.tsv", [*ratings_in(data.all), ("single", "1", 3)])
    held = users_of(split("all.tsv", "--protocol one-per-user")["test"])
    assert held == {user: 1 for user, count in users_of(ratings_in("all.tsv")).items() if count > 1}


def test_latest_split(data):
    rows = [
        (user, item, 3, 1_700_000_000 + (item * 7 + user) % 10)
        for user in range(9)
        for item in range(10)
    ]
    held = split(
        write_table("timed.tsv", rows, ("user", "item", "rating", "timestamp")), "--protocol latest"
    )["test"]
    assert {(int(user), int(item)) for user, item, _ in held} == {
        row[:2] for row in rows if row[3] % 10 >= 8
    }
    assert "time" in refusal("split", data.all, "-o", "none", "--protocol latest")


def test_the_last_of_a_repeated_pair_stands(data):
    ratings = ratings_in(data.all)
    write_table("first.tsv", [(user, item, 1) for user, item, _ in ratings])
    write_table("both.tsv", ratings_in("first.tsv") + ratings)
    run("prepare", "first.tsv", "-o", "first.h5")
    expected = report("info", data.all)["fingerprint"]
    for ranks, inputs in [
        (1, ["both.tsv"]),
        (7, ["both.tsv"]),
        (3, ["first.tsv", data.all]),
        (2, ["first.h5", data.all]),
    ]:
        found = report("info", inputs, ranks=ranks)
        assert (found["fingerprint"], found["repeated_pairs"]) == (expected, 12000)
    assert sorted(sum(split("both.tsv").values(), [])) == sorted(ratings)


def test_prepared_data_and_line_order_do_not_change_the_model(data):
    options = "--factors 5 --sweeps 3"
    expected = bits(train(data.all, "text.h5", options))
    run("prepare", data.all, "-o", "data.h5", ranks=3)
    for ranks in (1, 2, 7):
        assert bits(train("data.h5", f"{ranks}.h5", options, ranks=ranks)) == expected
    assert (
        bits(train(write_table("back.tsv", ratings_in(data.all)[::-1]), "back.h5", options))
        == expected
    )


def test_info_describes_the_ratings(data):
    values = np.array([rating[2] for rating in ratings_in(data.all)])
    found = report("info", data.all)
    assert (found["users"], found["items"], found["ratings"]) == (300, 120, 12000)
    assert (found["mean"], found["deviation"]) == pytest.approx((values.mean(), values.std()))
    assert found["level_counts"] == [np.sum(values == level) for level in range(1, 6)]


def test_gaps_in_numeric_ids_take_no_rows():
    model = train(write_table("gaps.tsv", [(1, 5, 1), (10**15, 5, 2), (1, 2**40, 3)]), "model.h5")
    assert (report("info", model)["users"], report("info", model)["items"]) == (2, 2)
    assert Path(model).stat().st_size < 100_000


def test_formulas_stay_text_in_csv_only():
    model = train(write_table("odd.tsv", [("=1+1", "x", 1), ("-7", "@f(x)", 2)]), "model.h5")
    result = run("predict", model, "odd.tsv", "-o", "out.csv")
    assert "2 ids" in result.stderr
    assert [line.split(",")[:2] for line in Path("out.csv").read_text().splitlines()[1:]] == [
        ["'=1+1", "x"],
        ["-7", "'@f(x)"],
    ]
    assert table(run("predict", model, "odd.tsv"))[0]["user"] == "=1+1"


TIMED = ("user", "item", "rating", "timestamp")


def test_the_newest_of_a_repeated_pair_stands():
    random = np.random.default_rng(1)
    rows = [tuple(row) for row in random.integers((0, 0, 1, 0), (40, 30, 6, 9), (3000, 4)).tolist()]
    newest = {row[:2]: row for row in sorted(rows, key=lambda row: row[3])}
    expected = report("info", write_table("newest.tsv", newest.values(), TIMED))
    assert (expected["earliest_time"], expected["latest_time"]) == ("0", "8")
    write_table("all.tsv", rows, TIMED)
    run("prepare", write_table("first.tsv", rows[:1500], TIMED), "-o", "first.h5", ranks=2)
    write_table("second.tsv", rows[1500:], TIMED)
    for ranks, inputs in [(1, ["all.tsv"]), (3, ["first.h5", "second.tsv"])]:
        kept = report("info", inputs, ranks=ranks)
        assert kept["fingerprint"] == expected["fingerprint"]
        assert kept["times_fingerprint"] == expected["times_fingerprint"]
        model = train(inputs, f"{ranks}.h5", "--model biases --no-interest", ranks=ranks)
        assert report("info", model)["fingerprint"] == expected["fingerprint"]
        assert report("info", model)["times_fingerprint"] == expected["times_fingerprint"]


def test_a_time_split_leaves_the_past_of_a_pair_that_recurs():
    rows = [("a", "x", 1, 10.5), ("a", "x", 2, 20), ("a", "x", 4, 30), ("b", "x", 3, 40)]
    write_table("timed.tsv", rows, TIMED)
    parts = split("timed.tsv", "--protocol time --cutoff 30 --implicit", column="count")
    assert (parts["train"], sorted(parts["test"])) == (
        [("a", "x", 3)],
        [("a", "x", 4), ("b", "x", 3)],
    )
    run("split", "timed.tsv", "-o", "early", "--protocol time --cutoff 15")
    assert Path("early/train.tsv").read_text().splitlines()[1:] == ["a\tx\t1\t10.5"]


def test_folds_test_each_rating_once(data):
    parts = split(data.all, "--protocol folds --folds 3")
    everything = sorted(ratings_in(data.all))
    assert sorted(parts["test-1"] + parts["test-2"] + parts["test-3"]) == everything
    for fold in (1, 2, 3):
        assert sorted(parts[f"train-{fold}"] + parts[f"test-{fold}"]) == everything
        assert len(parts[f"test-{fold}"]) == pytest.approx(4000, abs=200)
    # The first fold has taken all that a holdout with the same seed would draw.
    train("one/train-1.tsv", "model.h5", "--holdout 0.1 --sweeps 1 --no-interest")
    run("split", data.all, "-o", "one", "--overwrite")
    assert sorted(path.name for path in Path("one").iterdir()) == ["test.tsv", "train.tsv"]
