"""Every measure of evaluate, against brute force."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import (
    by_row,
    exported,
    predictions,
    ratings_in,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

NAMES = ["recall", "precision", "ndcg", "map", "hit_rate", "mrr"]


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return train(data.train, tmp_path_factory.mktemp("model") / "model.h5", "--factors 5")


@pytest.fixture(scope="module")
def rankings(data, model):
    """Each user's unrated items in order, by the model and by popularity."""
    own = {}
    for line in table(run("recommend", model, "--top 1000")):
        own.setdefault(line["user"], []).append(line["item"])
    counts = Counter(item for _, item, _ in ratings_in(data.train))
    popular = sorted(exported(model)[1], key=lambda item: -counts[item])  # Ties go by row.
    return own, {user: [item for item in popular if item in own[user]] for user in own}


def measures_of(ranking, wanted, top):
    hits = np.zeros(top)
    hits[: len(ranking)] = np.isin(ranking[:top], wanted)
    places, reachable = np.arange(1, top + 1), min(top, len(wanted))
    discounts = 1 / np.log2(places + 1)
    return [
        hits.sum() / len(wanted),
        hits.mean(),
        hits @ discounts / discounts[:reachable].sum(),
        (hits * hits.cumsum() / places).sum() / reachable,
        hits.max(),
        (hits / places).max(),
    ]


def means_of(rankings, relevant, top, suffix=""):
    users = [user for user in relevant if rankings.get(user)]
    means = np.mean([measures_of(rankings[user], relevant[user][0], top) for user in users], axis=0)
    coverage = len({item for user in users for item in rankings[user][:top]}) / 120
    return {
        name + suffix: value
        for name, value in zip([*NAMES, "coverage"], [*means, coverage], strict=True)
    }


def test_several_cutoffs_and_each_users_own(data, model, rankings):
    test = [*ratings_in(data.test), ("ghost", "1", 5.0), ("1", "void", 5.0)]
    write_table("test.tsv", test)
    relevant = by_row([rating for rating in test if rating[2] >= 4], 0)
    asking = ["evaluate", model, "test.tsv", "--top 20,1,5,200 --relevant-from 4 --per-user"]
    found = report(asking, "users.tsv", ranks=3)
    assert found == report(asking, "alone.tsv")
    assert Path("users.tsv").read_text() == Path("alone.tsv").read_text()
    assert (found["top"], found["ranked_users"]) == ([1, 5, 20, 200], len(relevant) - 1)
    for fields, ranking in zip((found, found["most_popular"]), rankings, strict=True):
        for top in found["top"]:
            expected = means_of(ranking, relevant, top, f"@{top}")
            assert {name: fields[name] for name in expected} == pytest.approx(expected)

    errors = predictions(model, "test.tsv") - [rating for *_, rating in test]
    errors = by_row([(*pair, error) for (*pair, _), error in zip(test, errors, strict=True)], 0)
    lines = table(Path("users.tsv"))
    assert sorted(line["user"] for line in lines) == sorted(errors)
    for line in lines:
        user, own = line["user"], errors[line["user"]][1]
        wanted = relevant.get(user, [[]])[0]
        assert (int(line["ratings"]), int(line["relevant"])) == (len(own), len(wanted))
        expected = [np.sqrt(np.mean(own**2)), np.abs(own).mean()]
        has_list = wanted and user != "ghost"
        expected += measures_of(rankings[0][user], wanted, 20) if has_list else 6 * [np.nan]
        columns = ["rmse", "mae", *(f"{name}@20" for name in NAMES)]
        assert [float(line[name]) for name in columns] == pytest.approx(
            expected, abs=1e-5, nan_ok=True
        )


def test_errors_by_segment_with_their_intervals(data, model):
    test = ratings_in(data.test)
    write_table("by.tsv", [(user, user % 2) for user in range(1, 301)], ("user", "segment"))
    found = report("evaluate", model, data.test, "--by by.tsv", ranks=3)
    assert found == report("evaluate", model, data.test, "--by by.tsv --threads 2")
    users, _, truth = np.array(test, float).T
    trained = [rating for *_, rating in ratings_in(data.train)]
    guesses = predictions(model, data.test)
    groups = [(found, users > 0), *((x, users % 2 == int(x["segment"])) for x in found["segments"])]
    assert len(groups) == 3
    for group, chosen in groups:
        assert (group["count"], group["users"]) == (chosen.sum(), len(set(users[chosen])))
        for key, power, usual in ("rmse", 2, np.mean(trained)), ("mae", 1, np.median(trained)):
            losses = np.abs([guesses - truth, usual - truth, np.ones(len(truth))]) ** power
            sums = np.array([losses[:, users == user].sum(1) for user in set(users[chosen])])
            errors = (sums.sum(0)[:2] / chosen.sum()) ** (1 / power)
            assert [group[key], group[f"baseline_{key}"]] == pytest.approx(errors)
            assert group["leads"][key]["lead"] == pytest.approx(errors[1] - errors[0], abs=1e-6)
            assert group["leads"][key]["verdict"] == "ahead"
            # A plain bootstrap over users gives a somewhat narrower interval.
            drawn = np.random.default_rng(1).choice(sums, (2000, len(sums))).sum(1)
            own, other = (drawn[:, :2] / drawn[:, 2:]).T ** (1 / power)
            intervals = group["intervals"][key], group["leads"][key]["interval"]
            for (low, high), values in zip(intervals, (own, other - own), strict=True):
                least, most = np.quantile(values, [0.025, 0.975])
                assert low < least < most < high and high - low < 2 * (most - least)


def test_each_users_own_candidates(data, model, rankings):
    relevant = by_row(ratings_in(data.test), 0)
    random = np.random.default_rng(1)
    negatives = {(user, str(item)) for user in relevant for item in random.integers(1, 121, 30)}
    positives = {(user, item) for user in relevant for item in relevant[user][0]}
    pairs = {pair for pair in negatives | positives if pair[0] != "1"}
    asking = ["evaluate", model, data.test, "--top 5 --candidates pairs.tsv"]
    write_table("pairs.tsv", sorted(pairs), ("user", "item"))
    found = report(asking, ranks=2)
    assert (found["top"], found["ranked_users"]) == (5, len(relevant) - 1)
    for fields, ranking in zip((found, found["most_popular"]), rankings, strict=True):
        among = {user: [i for i in ranking[user] if (user, i) in pairs] for user in ranking}
        expected = means_of(among, relevant, 5)
        assert {name: fields[name] for name in expected} == pytest.approx(expected)
    write_table("pairs.tsv", sorted(negatives - positives), ("user", "item"))
    assert "among the candidates" in refusal(asking)


def test_pairs_that_were_trained_on_are_left_out(data, model):
    test, trained = ratings_in(data.test), ratings_in(data.train)
    write_table("mixed.tsv", test + trained[::70][:100])
    clean = report("evaluate", model, data.test, "--top 10")
    mixed = report("evaluate", model, "mixed.tsv", "--top 10", ranks=2)
    assert (clean.pop("seen_pairs"), mixed.pop("seen_pairs")) == (0, 100)
    assert mixed == clean
    kept = report("evaluate", model, "mixed.tsv", "--include-seen")
    assert (kept["count"], kept["seen_pairs"]) == (len(test) + 100, 100)

    assert "--include-seen" in refusal("evaluate", model, data.all, ranks=2)
    forgetful = train(data.train, "forgetful.h5", "--factors 2 --sweeps 1 --no-history")
    assert "--include-seen" in refusal("evaluate", forgetful, data.train)
    assert report("evaluate", forgetful, data.test)["seen_pairs"] is None
