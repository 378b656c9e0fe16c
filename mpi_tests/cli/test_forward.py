"""Tests on the time after training: splits, baselines, segments, and the validation of searches."""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from list_oracle import Counted
from support import REPOSITORY, bits, exported, refusal, report, run, table, train, write_table
from test_measures import NAMES, measures_of

DAY, START = 86400, 1_700_000_000 // 86400 * 86400
HEADER = ("user", "item", "timestamp")
MODEL = "--model implicit --factors 8 --sweeps 3"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Purchases on 100 days. Items come and go, customers buy again, and some only come late."""
    random = np.random.default_rng(1)
    peaks, groups = random.uniform(0, 110, 150), np.arange(150) % 5
    lines = []
    for user in range(500):
        own = []
        for day in np.sort(random.integers(93 * (user >= 460), 100, random.geometric(1 / 25))):
            weights = np.exp(-(((peaks - day) / 15) ** 2)) * np.where(groups == user % 5, 8, 1)
            again = own and random.random() < 0.3
            own.append(
                random.choice(own) if again else random.choice(150, p=weights / sum(weights))
            )
            lines.append((f"u{user}", f"i{own[-1]}", START + DAY * int(day)))
    folder = tmp_path_factory.mktemp("shop")
    before = [line for line in lines if line[2] < START + 92 * DAY]
    after = [line for line in lines if line[2] >= START + 92 * DAY]
    files = {
        name: write_table(folder / f"{name}.tsv", rows, HEADER)
        for name, rows in (("all", lines), ("train", before), ("test", after))
    }
    model = train(files["train"], folder / "model.h5", MODEL)
    return SimpleNamespace(lines=lines, before=before, after=after, model=model, **files)


def items_by_user(lines):
    items = defaultdict(set)
    for user, item, _ in lines:
        items[user].add(item)
    return items


def lists_of(model, *options):
    lists = defaultdict(list)
    for line in table(run("recommend", model, *options)):
        lists[line["user"]].append(line["item"])
    return lists


def check_group(found, listers, wanted, counts):
    """`listers` has each user's list by the model, under None, and by each baseline."""
    assert found["ranked_users"] == len(wanted)
    means = {}
    for name, lists in listers.items():
        fields = found[name] if name else found
        values = [measures_of(lists[user], list(wanted[user]), 10) for user in wanted]
        means[name] = dict(zip(NAMES, np.mean(values, axis=0), strict=True))
        assert {key: fields[key] for key in NAMES} == pytest.approx(means[name])
        listed, picked = (
            sum(np.mean([counts[item] for item in items[user]]) for user in wanted)
            for items in (lists, wanted)
        )
        assert fields["popularity_bias"] == pytest.approx(listed / picked)
    own = means.pop(None)
    for key in NAMES:
        lead, best = found["leads"][key], max(mean[key] for mean in means.values())
        assert means[lead["over"]][key] == pytest.approx(best)
        assert lead["lead"] == pytest.approx(own[key] - best, abs=1e-12)
        low, high = lead["interval"]
        assert low <= lead["lead"] <= high
        words = ["ahead"] if low > 0 else ["behind"] if high < 0 else ["unclear", "same"]
        assert lead["verdict"] in words
        assert found["intervals"][key][0] <= found[key] <= found["intervals"][key][1]


@pytest.mark.parametrize("seen", ["", "--include-seen"])
def test_baselines_segments_and_strangers(shop, seen):
    options = [seen] if seen else []
    found = report("evaluate", shop.model, shop.test, options, ranks=3)
    assert found == report("evaluate", shop.model, shop.test, options, "--threads 2")

    earlier, wanted = items_by_user(shop.before), items_by_user(shop.after)
    counts = Counter(item for items in earlier.values() for item in items)
    write_table("users.tsv", [(user,) for user in wanted], ("user",))
    rows = list(exported(shop.model)[1])  # Ties go by row.
    recent = dict(zip(rows, Counted(shop.before, rows).recent, strict=True))
    orders = {
        "most_popular": sorted(rows, key=lambda item: -counts[item]),
        "trending": sorted(rows, key=lambda item: -recent[item]),
    }
    assert not found["timeless"] and found["later_pairs"] == found["count"]
    listers = {None: lists_of(shop.model, "--users users.tsv", options)}
    for name, order in orders.items():
        listers[name] = {
            user: [item for item in order if seen or item not in earlier[user]][:10]
            for user in wanted
        }
    if seen:
        picks = Counter(line[:2] for line in shop.before)
        latest = {line[:2]: line[2] for line in shop.before}
        listers["buy_again"] = {}
        for user in wanted:
            own = [item for item in rows if item in earlier[user]]
            own.sort(key=lambda i: (-picks[user, i], -latest[user, i], -counts[i]))
            filler = orders["trending"]
            listers["buy_again"][user] = list(dict.fromkeys(own + filler))[:10]
    else:
        assert "buy_again" not in found
        wanted = {user: new for user, items in wanted.items() if (new := items - earlier[user])}

    known = {user: items for user, items in wanted.items() if earlier[user]}
    check_group(found, listers, known, counts)
    assert found["segmented_by"] == "activity"
    assert sum(segment["ranked_users"] for segment in found["segments"]) == len(known)
    for segment in found["segments"]:
        least, most = map(int, segment["segment"].split("-"))
        some = {user: known[user] for user in known if least <= len(earlier[user]) <= most}
        check_group(segment, listers, some, counts)
    listers.pop("buy_again", None)
    strangers = {user: items for user, items in wanted.items() if not earlier[user]}
    check_group(found["cold_start"], listers, strangers, counts)


def test_only_a_test_of_the_time_after_training_gets_the_trend(shop):
    def measured(lines, *options, header=HEADER):
        write_table("some.tsv", [line[: len(header)] for line in lines], header)
        result = run("evaluate", shop.model, "some.tsv", "--json", *options)
        found = json.loads(result.stdout)
        return found["timeless"], found["ndcg"], "--since" in result.stderr

    forward, timeless = measured(shop.after)[1], measured(shop.after, "--timeless")[1]
    assert forward > timeless
    assert measured(shop.after, header=HEADER[:2]) == (True, timeless, False)
    end = START + 91 * DAY
    for share, time, expected in (
        (1, end, (False, forward, False)),
        (1, end - DAY, (True, timeless, False)),
        (0.03, end - DAY, (False, forward, False)),
        (0.5, end - DAY, (True, timeless, True)),
    ):
        moved = int(share * len(shop.after))
        lines = [(*line[:2], time) for line in shop.after[:moved]] + shop.after[moved:]
        assert measured(lines) == expected
    assert "users, timeless; " in run("evaluate", shop.model, "some.tsv").stdout

    run("split", shop.all, "-o", "parts")
    dated = report("evaluate", train("parts/train.tsv", "dated.h5", MODEL), "parts/test.tsv")
    plain = train("parts/train.tsv", "plain.h5", MODEL, "--timeless")
    plain = report("evaluate", plain, "parts/test.tsv")
    assert dated["timeless"] and dated["ndcg"] == plain["ndcg"] and "trending" not in plain


@pytest.mark.parametrize("options", ["--rank-by next", "--include-seen"])
def test_a_history_is_input_only(shop, options):
    """Each user's last item is the test, and the model has never seen some of the users."""
    run("split", shop.all, "-o", "last", "--protocol latest --test 1")
    run("split", "last/train.tsv", "-o", "rest", "--protocol latest --test 1")
    rest, second, last = (
        [tuple(x.values()) for x in table(Path(f"{name}.tsv"))]
        for name in ("rest/train", "rest/test", "last/test")
    )
    latest = {line[:2]: line[2] for line in shop.lines}
    assert all(
        sorted(latest[pair] for pair in latest if pair[0] == user)[-1] == int(time)
        for user, *_, time in last[:50]
    )
    is_outside = {f"u{user}" for user in range(0, 500, 3)}.__contains__
    header = ("user", "item", "count", "timestamp")
    trained = [x for x in rest if not is_outside(x[0])]
    history = [x for x in rest + second if (x in second or is_outside(x[0])) and x[0] != "u3"]
    model = train(write_table("train.tsv", trained, header), "model.h5", MODEL)
    write_table("history.tsv", history, header)
    asking = [options, "--history history.tsv"]
    found = report("evaluate", model, "last/test.tsv", asking, ranks=3)
    assert found == report("evaluate", model, "last/test.tsv", asking)

    counts = Counter(line[1] for line in trained)
    earlier = items_by_user((*x[:2], 0) for x in trained + history if counts[x[1]])
    wanted = {user: {item} for user, item, *_ in last if earlier[user]}
    write_table("users.tsv", [(user,) for user in wanted], ("user",))
    lists = lists_of(model, "--users users.tsv --timeless", asking)
    popular = sorted(exported(model)[1], key=lambda item: -counts[item])
    is_new = {user: [i for i in popular if i not in earlier[user]] for user in wanted}
    for fields, lister in (found, lists), (found["most_popular"], is_new):
        own = dict.fromkeys(wanted, popular) if lister is is_new and "seen" in options else lister
        values = [measures_of(own[user], list(wanted[user]), 10) for user in wanted]
        assert [fields[key] for key in NAMES] == pytest.approx(np.mean(values, axis=0))
    assert (found["ranked_users"], found["cold_start"]["ranked_users"]) == (len(wanted), 1)


def test_segments_from_a_table_keep_their_names(shop):
    names = ["NA", "007", "10", "$x^$", "Köln, Süd", ""]
    segments = {f"u{user}": names[user % 6] for user in range(20, 600)}
    write_table("by.tsv", segments.items(), ("customer_id", "tier"))
    asking = ["evaluate", shop.model, shop.test, "--by by.tsv"]
    found = report(asking, "--per-user users.tsv", ranks=2)
    assert found == report(asking)
    values = defaultdict(list)
    for line in table(Path("users.tsv")):
        if line["ndcg"] != "nan":
            values[segments.get(line["user"]) or None].append(float(line["ndcg"]))
    order = ["007", "10", "$x^$", "Köln, Süd", "NA", None]
    assert [segment["segment"] for segment in found["segments"]] == order
    for segment in found["segments"]:
        assert segment["ndcg"] == pytest.approx(np.mean(values[segment["segment"]]))

    printed = run(asking).stdout.splitlines()
    for key, figure in ("ndcg", found["ndcg"]), ("NA", len(values["NA"])):
        [words] = [line.split() for line in printed if line.startswith(key + " ")]
        assert float(words[1]) == pytest.approx(figure, abs=1e-4)
    Path("report.json").write_text(json.dumps(found))
    plot = [sys.executable, REPOSITORY / "scripts/rankfold-plot", "report.json", "-o", "plot.svg"]
    subprocess.run(plot, check=True)
    assert all(text in Path("plot.svg").read_text() for text in ("most_popular", "Köln", "x^"))

    for rows, header, cause in (
        ([("u1", "a"), ("u2", "a"), ("u1", "b")], ("user", "tier"), "in two segments"),
        ([("nobody", "a")], ("user", "tier"), "none of the test users"),
        ([("u1", "a", "b")], ("user", "tier", "town"), "two columns"),
    ):
        write_table("by.tsv", rows, header)
        assert cause in refusal(asking, ranks=2)


def test_the_printed_report_says_where_the_model_is_not_ahead(shop):
    write_table("few.tsv", [line for line in shop.after if line[0] < "u101"], HEADER)
    assert "in doubt" in run("evaluate", shop.model, "few.tsv").stdout
    repeats = [(*line[:2], START + 99 * DAY) for line in shop.before]
    write_table("repeats.tsv", repeats + shop.after, HEADER)
    assert (
        "loses to buy_again" in run("evaluate", shop.model, "repeats.tsv", "--include-seen").stdout
    )
    # However many later pairs are repeats, they are no mistake.
    found = report("evaluate", shop.model, "repeats.tsv")
    assert found["ndcg"] == report("evaluate", shop.model, shop.test)["ndcg"]


def test_a_split_at_shares_of_the_events(shop):
    run("split", shop.all, "-o", "parts", "--protocol time --cutoff 88% --until 95%", ranks=2)
    times = sorted(time for *_, time in shop.lines)
    cutoff, until = (times[int(share * len(times))] for share in (0.88, 0.95))
    for name, first, end in ("train", 0, cutoff), ("test", cutoff, until):
        lines = table(Path(f"parts/{name}.tsv"))
        assert {(x["user"], x["item"]): float(x["count"]) for x in lines} == Counter(
            line[:2] for line in shop.lines if first <= line[2] < end
        )
    once = {line[:2]: line for line in shop.lines}.values()
    write_table("once.tsv", once, HEADER)
    run("split", "once.tsv", "-o", "once", f"--protocol time --cutoff {cutoff} --until {until}")
    assert len(table(Path("once/test.tsv"))) == sum(cutoff <= line[2] < until for line in once)
    for options in "--cutoff 90% --until 80%", "--cutoff 120%":
        assert "--cutoff" in refusal("split", shop.all, "-o", "none", "--protocol time", options)


def last_slices(lines):
    """Those of 5% of the pairs each, as options of split."""
    times = sorted({line[:2]: line[2] for line in lines}.values())
    edges = [2 * times[-1], *(times[int((1 - i * 0.05) * len(times))] for i in (1, 2, 3))]
    return [f"--cutoff {first} --until {end}" for end, first in pairwise(edges)]


def test_compare_and_tune_validate_forward(shop):
    found = report("compare", shop.all, "--models implicit --factors 8 --sweeps 3", ranks=2)
    values = []
    for i, period in enumerate(last_slices(shop.lines)):
        run("split", shop.all, "-o", f"parts{i}", "--protocol time", period)
        model = train(f"parts{i}/train.tsv", f"{i}.h5", MODEL)
        values.append(report("evaluate", model, f"parts{i}/test.tsv")["ndcg"])
    assert found["forward"] and found["models"][0]["ndcg"]["folds"] == values
    assert not report("compare", shop.all, "--models implicit --sweeps 1 --folds 2")["forward"]

    # The trials' rows have other numbers, and so another random start.
    result = run("tune", shop.all, "-o", "tuned.h5", MODEL, "--trials 1")
    first = float(re.search(r"Trial 1: .*NDCG@10 (\S+)", result.stderr)[1])
    assert "in 3 slices" in result.stderr and first == pytest.approx(np.mean(values), rel=0.1)
    for asked in "--folds 2", "--holdout 0.2":
        options = [MODEL, "--trials 1 --overwrite", asked]
        result = run("tune", shop.all, "-o", "tuned.h5", options)
        assert "slice" not in result.stderr and "link-weight" not in table(result)[0]
    result = run("tune", shop.all, "-o", "tuned.h5", options, "--timeless")
    assert "link-weight" in table(result)[0]


@pytest.fixture(scope="module")
def fickle(tmp_path_factory):
    """Ratings on 200 days, by users whose taste turns round on day 140."""
    random = np.random.default_rng(2)
    tastes, traits = random.normal(size=400), random.normal(size=100)
    lines = []
    for user, taste in enumerate(tastes):
        for item, day in zip(random.permutation(100), random.integers(0, 200, 40), strict=False):
            rating = 3 + taste * traits[item] * (1 if day >= 140 else -1) + random.normal() / 4
            lines.append((user, item, round(rating, 2), START + DAY * day))
    path = tmp_path_factory.mktemp("fickle") / "ratings.tsv"
    return write_table(path, lines, ("user", "item", "rating", "timestamp"))


def test_tune_finds_a_half_life_and_resumes(fickle):
    options = "--factors 2 --sweeps 4 --lambda 0.1"
    straight = run("tune", fickle, "-o", "straight.h5", options)
    errors = {line["half-life"]: float(line["validation_error"]) for line in table(straight)}
    best = min(errors, key=errors.get)
    assert float(best.removesuffix("d")) < 60 and errors[best] < 0.8 * errors["none"]
    assert report("info", "straight.h5")["half_life"] == best
    plot = [sys.executable, REPOSITORY / "scripts/rankfold-plot", "straight.h5", "-o", "plot.svg"]
    subprocess.run(plot, check=True)
    assert "Trials by half-life" in Path("plot.svg").read_text()

    run("tune", fickle, "-o", "model.h5", options, "--stop-after 30", code=75, ranks=2)
    assert run("tune", fickle, "-o", "model.h5", ranks=3).stdout == straight.stdout
    assert bits("model.h5") == bits("straight.h5")


def test_without_a_clock_or_returning_users_the_folds_are_random(shop):
    positions, lines = Counter(), []
    for user, item, _ in shop.lines:
        positions[user] += 1
        lines.append((user, item, positions[user]))
    write_table("positions.tsv", lines, ("user", "item", "position"))
    write_table("visits.tsv", [(*x[:2], START + DAY * int(x[0][1:])) for x in shop.lines], HEADER)
    for name in "positions", "visits":
        said = run("tune", f"{name}.tsv", "-o", f"{name}.h5", MODEL, "--trials 1").stderr
        assert "on 5 folds" in said and ("at random" in said) == (name == "visits")


def test_sums_with_only_their_last_time_are_not_validated_forward(shop):
    run("split", shop.all, "-o", "parts", "--protocol time --cutoff 95%")
    for inputs in ["parts/train.tsv"], [shop.model], [shop.model, shop.test]:
        result = run("compare", inputs, "--models implicit --factors 2 --sweeps 1 --json")
        assert not json.loads(result.stdout)["forward"] and "only the last time" in result.stderr


def test_quantities_do_not_count_as_purchases(shop):
    def baseline(name, quantity):
        rows = [(*pair, quantity(*pair), time) for pair, time in latest.items()]
        write_table(f"{name}.tsv", rows, ("user", "item", name, "timestamp"))
        model = train(f"{name}.tsv", f"{name}.h5", "--model implicit --factors 2 --sweeps 1")
        return report("evaluate", model, shop.test, "--include-seen --timeless")["buy_again"]

    latest = {line[:2]: line[2] for line in shop.before}
    by_recency = baseline("count", lambda *_: 1)
    assert baseline("Quantity", lambda _, item: len(item)) == by_recency
    assert baseline("purchases", lambda _, item: len(item)) != by_recency


@pytest.mark.parametrize("kind", ["implicit", "als"])
def test_the_weights_of_lists_are_tuned_without_training_again(shop, kind):
    ratings = [(*line[:2], 1 + len(line[1]) % 3, line[2]) for line in shop.lines]
    header = ("user", "item", "rating", "timestamp")
    path = shop.all if kind == "implicit" else write_table("ratings.tsv", ratings, header)
    options = f"--model {kind} --factors 4 --sweeps 3 --trials 1 --lambda 1 --trend-weight 0.05"
    # It would stop if it trained for each weight.
    straight = run("tune", path, "-o", "straight.h5", options, "--stop-after 30")
    found = [float(x) for x in re.findall(r"Trial 1: .*NDCG@10 (\S+)", straight.stderr)]
    assert len(found) > 6 and max(found) > 1.03 * found[0]
    about = report("info", "straight.h5")
    assert about["trend_weight"] > 0.1

    options += " --checkpoint-every 1"
    while code := run(
        "tune", path, "-o", "model.h5", options, "--stop-after 8", code=None
    ).returncode:
        assert code == 75
    assert bits("model.h5") == bits("straight.h5")
    assert lists_of("model.h5") == lists_of("straight.h5")
