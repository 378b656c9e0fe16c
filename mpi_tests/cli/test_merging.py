"""Adding ratings to a model: one merge, a ledger of inputs, and what may be left out."""

import gzip
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    REPOSITORY,
    bits,
    exported,
    items_and_values,
    predictions,
    refusal,
    report,
    run,
    table,
    train,
)

FAST = "--factors 3 --sweeps 2"
DAY = 86400
START = 1_700_000_000 // DAY * DAY


def write(path, lines, value="rating"):
    """Lines of a user, an item, a value and perhaps a time."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    header = ["user", "item", value, "timestamp"][: len(lines[0])]
    rows = [header, *(["" if cell is None else str(cell) for cell in line] for line in lines)]
    Path(path).write_text("".join(",".join(row) + "\n" for row in rows))
    return Path(path)


def ids_in(file, side):
    text, offsets = file[f"{side}/id_bytes"][:].tobytes(), file[f"{side}/id_offsets"][:]
    return [text[a:b].decode() for a, b in zip(offsets, offsets[1:], strict=False)]


def stored(model):
    """Each pair's value and time, read without rankfold."""
    with h5py.File(model, "r", locking=False) as file:
        users = np.repeat(ids_in(file, "users"), file["users/counts"][:].astype(int))
        rows, values = items_and_values(file)
        items = np.array(ids_in(file, "items"))[rows]
        ratings = file["ratings"]
        times = ratings["times"][:] if "times" in ratings else np.full(len(items), np.nan)
    return {
        (user, item): (value, None if np.isnan(time) else time)
        for user, item, value, time in zip(users, items, values, times, strict=True)
    }


def merged(lines, adds):
    pairs = {}
    for user, item, value, *rest in lines:
        time = rest[0] if rest else None
        before, then = pairs.get((user, item), (0, None))
        if adds:
            pairs[user, item] = before + value, max({time, then} - {None}, default=None)
        elif time is None or then is None or time >= then:
            pairs[user, item] = value, time
    return pairs


def day_of(number, lines=150, dated=True, users=30, items=20):
    draw = random.Random(number)
    return [
        (f"u{draw.randrange(users)}", f"i{draw.randrange(items)}", draw.randint(1, 5))
        + ((START + number * DAY + draw.randrange(DAY),) if dated else ())
        for _ in range(lines)
    ]


def adding(*inputs, model="m.h5"):
    return ["train", model, *inputs, "-o", model, "--init", model, "--overwrite"]


def lists(model, *options, **how):
    lines = table(run("recommend", model, "--top 5", *options, **how))
    return [(line["user"], line["item"], line["score"]) for line in lines]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_parts_merge_to_what_reading_them_at_once_gives(seed, ranks):
    draw = random.Random(seed)
    adds = seed % 2 == 1
    value = "quantity" if adds else "rating"
    options = [FAST, "--model implicit --links 0" if adds else "--lambda 1"]

    def line(users, items, dated):
        pair = f"u{draw.randrange(users)}", f"i{draw.randrange(items)}"
        amount = draw.choice([1, 1, 2, 3, -1, -3]) if adds else draw.randint(1, 5)
        time = START + draw.randrange(40) * draw.choice([DAY, 0.125]) if dated else None
        return (*pair, amount, time if draw.random() < 0.9 else None)

    parts = [[line(20, 12, seed >= 2) for _ in range(300)]]
    for number in range(1, 5):
        dated = seed >= 2 and draw.random() < 0.8
        parts.append([line(20 + number, draw.choice([12, 14]), dated) for _ in range(40)])
    paths = [
        write(f"part{i}.csv", part if any(x[3] for x in part) else [x[:3] for x in part], value)
        for i, part in enumerate(parts)
    ]
    train(paths[0], "m.h5", options, ranks=ranks)
    done = 1
    while done < len(parts):
        step = draw.randint(1, 2)
        inputs = paths[done : done + step]
        inputs.insert(draw.randint(0, len(inputs)), draw.choice(paths[:done]))
        done = min(done + step, len(parts))
        if draw.random() < 0.5:
            run(*adding(*inputs), ranks=ranks)
        else:
            run("fold-in", "m.h5", *inputs, "-o", "m.h5", "--overwrite", ranks=ranks)
        assert stored("m.h5") == merged([x for part in parts[:done] for x in part], adds)

    at_once = report("info", *paths, *(["--implicit"] if adds else []))
    in_parts = report("info", "m.h5")
    for key in ("fingerprint", "times_fingerprint", "repeated_pairs", "mean", "ledger"):
        assert in_parts.get(key) == at_once.get(key)

    # A history is merged as a fold-in is, and so is one that the model already has.
    history = [x for x in (line(22, 12, seed >= 2) for _ in range(60)) if seed < 2 or x[3]]
    write("history/a.csv", history if seed >= 2 else [x[:3] for x in history], value)
    Path("users.txt").write_text("user\n" + "".join(f"{x[0]}\n" for x in history))
    Path("items.txt").write_text("item\n" + "".join(f"i{i}\n" for i in range(12)))
    among = "--users users.txt --items items.txt --include-seen --timeless"
    run("fold-in", "m.h5", "history", "-o", "folded.h5", ranks=ranks)
    expected = lists("folded.h5", among)
    assert lists("m.h5", "--history history", among, ranks=ranks) == expected
    assert lists("folded.h5", "--history history", among, ranks=ranks) == expected


@pytest.mark.parametrize("dated", [True, False])
def test_a_day_counts_once(dated):
    days = [day_of(number, dated=dated) for number in range(4)]
    paths = [write(f"log/day{i}.csv", day, "plays") for i, day in enumerate(days[:3])]
    train("log", "m.h5", "--model implicit", FAST)
    before = bits("m.h5")
    Path("shuffled").mkdir()
    write("shuffled/day1.csv", days[1][::-1], "plays")
    run("prepare", paths[1], "-o", "day1.h5")
    for replay in ([paths[2]], [paths[0].resolve(), paths[1]], ["log"], ["shuffled"], ["day1.h5"]):
        assert "already among the ratings" in run(*adding(*replay), ranks=2).stderr
        assert bits("m.h5") == before
    run("fold-in", "m.h5", paths[1], "-o", "folded.h5")
    assert bits("folded.h5") == before

    Path("copy.csv.gz").write_bytes(gzip.compress(paths[1].read_bytes()))
    assert "has the same 150 lines as" in refusal(*adding("copy.csv.gz"))
    assert "count twice" in refusal("fold-in", "m.h5", "copy.csv.gz", "-o", "x.h5")
    assert "count twice" in refusal("train", "log", "copy.csv.gz", "-o", "x.h5", "--model implicit")
    write(paths[1], days[1] + days[3][:1], "plays")
    assert "has changed since it was added" in refusal(*adding(paths[1]))
    run("prepare", paths[0], write("day3.csv", days[3], "plays"), "-o", "both.h5")
    assert "count twice" in refusal(*adding("both.h5"))

    run(*adding("day3.csv", "day3.csv", paths[0]))
    assert stored("m.h5") == merged([line for day in days for line in day], adds=True)
    ledger = report("info", "m.h5")["ledger"]
    assert [(Path(x["name"]).name, x["lines"]) for x in ledger] == [
        (f"day{i}.csv", 150) for i in range(4)
    ]
    assert ("earliest_time" in ledger[0]) == dated
    assert "day3.csv, lines 150" in run("info", "m.h5").stdout


def test_a_name_may_serve_for_one_day_after_another_but_not_for_a_growing_export():
    train(write("today.csv", day_of(0), "plays"), "m.h5", "--model implicit", FAST)
    run(*adding(write("today.csv", day_of(1), "plays")))
    assert stored("m.h5") == merged(day_of(0) + day_of(1), adds=True)
    write("export.csv", day_of(0) + day_of(1) + day_of(2), "plays")
    assert "300 lines" in refusal(*adding("export.csv"))
    assert "count twice" in refusal("fold-in", "m.h5", "export.csv", "-o", "x.h5")


def test_a_partition_that_is_written_anew_is_known():
    lines = day_of(0, dated=False)
    folder = Path("table/date=2024-01-31")
    write(folder / "part-a.csv", lines, "plays")
    write("table/date=2024-02-01/part-a.csv", lines, "plays")
    train("table", "m.h5", "--model implicit", FAST)
    assert report("info", "m.h5")["ledger"][0]["partition"] == "date=2024-01-31"
    before = stored("m.h5")
    assert sum(value for value, _ in before.values()) == 2 * sum(line[2] for line in lines)
    run(*adding(folder / "part-a.csv"))

    (folder / "part-a.csv").unlink()
    write(folder / "part-b.csv", lines[:70], "plays")
    write(folder / "part-c.csv", lines[70:], "plays")
    run(*adding(folder))
    assert stored("m.h5") == before
    write(folder / "part-c.csv", lines[71:], "plays")
    assert "written anew" in refusal(*adding(folder))


def test_a_model_of_an_earlier_release_says_that_its_ledger_is_empty():
    shutil.copy(REPOSITORY / "mpi_tests/cli/version-2/als.h5", "m.h5")
    info = report("info", "m.h5")
    assert info["ledger"] == [] and "earlier release" in info["ledger_note"]
    (user, item), _ = next(iter(stored("m.h5").items()))
    assert "earlier release" in run(*adding(write("day.csv", [(user, item, 3, START)]))).stderr
    assert stored("m.h5")[user, item] == (3, START)
    assert len(report("info", "m.h5")["ledger"]) == 1


def test_a_model_is_not_replaced_by_one_that_lacks_most_of_its_ratings():
    days = [day_of(number, users=60, items=60, lines=500) for number in range(6)]
    train(write("all.csv", [line for day in days for line in day]), "m.h5", FAST)
    replacing = ["train", write("day.csv", days[5]), "--init m.h5 --overwrite", "-o", "m.h5"]
    assert "ratings; put m.h5 first" in refusal(*replacing)
    Path("one.txt").write_text("u1\n")
    assert "ratings; put m.h5 first" in refusal(*replacing, "--forget one.txt")
    assert "ratings; put m.h5 first" in refusal(*replacing, "--since 30d")
    run(*replacing, f"--since {START + 5 * DAY}")
    assert stored("m.h5") == merged(days[5], adds=False)


@pytest.mark.parametrize("ranks", [1, 3])
def test_since_keeps_the_recent_lines(ranks):
    lines = [line for number in range(6) for line in day_of(number)]
    latest = max(line[3] for line in lines)
    recent = merged([line for line in lines if line[3] >= latest - 2 * DAY], adds=True)
    run("prepare", write("all.csv", lines, "plays"), "--since 2d", "-o", "2d.h5", ranks=ranks)
    assert stored("2d.h5") == recent
    train(write("stars.csv", lines), "m.h5", FAST)
    run("fold-in", "m.h5", "--since 2023-11-17", "-o", "folded.h5", ranks=ranks)
    run(*adding("--since 2023-11-17"), ranks=ranks)
    expected = merged([line for line in lines if line[3] >= START + 3 * DAY], adds=False)
    assert stored("m.h5") == stored("folded.h5") == expected
    assert "needs times" in refusal("info", write("bare.csv", day_of(0, dated=False)), "--since 2d")
    assert "must be a date" in refusal("info", "all.csv", "--since yesterday")


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_forgotten_user_leaves_no_trace(ranks):
    lines = day_of(0, lines=400) + [("gone-1", f"i{i}", 5, START) for i in range(8)]
    users = [f"u{i},{i % 3}x" for i in range(30)] + ["gone-1,gone-kind", "gone-2,1x"]
    Path("users.csv").write_text("\n".join(["user,kind", *users]))
    Path("forget.txt").write_text("gone-1\ngone-2\nnever-seen\n")
    Path("nobody.txt").touch()
    train(write("all.csv", lines), "m.h5", FAST, "--user-features users.csv --forget nobody.txt")
    assert b"gone-1" in Path("m.h5").read_bytes()
    write("gone-1.csv", [("gone-1", "i9", 1, START + DAY), ("u1", "i9", 2, START + DAY)])
    run("fold-in", "m.h5", "gone-1.csv", "--forget forget.txt", "-o", "folded.h5", ranks=ranks)
    run(*adding("gone-1.csv", "--forget forget.txt --user-features users.csv"), ranks=ranks)
    expected = merged(day_of(0, lines=400) + [("u1", "i9", 2, START + DAY)], adds=False)
    for model in ("m.h5", "folded.h5"):
        assert stored(model) == expected
        assert not any(name in Path(model).read_bytes() for name in (b"gone-1", b"gone-2"))
        assert len(exported(model)[0]) == 30


def test_returns_are_netted_and_counts_stay_counts():
    train(
        write("log.csv", [("a", "x", 5), *day_of(0, dated=False)], "plays"),
        "m.h5",
        "--model implicit",
    )
    run("fold-in", "m.h5", write("back.csv", [("a", "x", -3)], "plays"), "-o", "f.h5")
    assert stored("f.h5")["a", "x"] == (2, None)
    run("fold-in", "f.h5", write("rest.csv", [("a", "x", -2)], "plays"), "-o", "g.h5")
    assert stored("g.h5")["a", "x"] == (0, None)
    assert ("a", "x") not in [line[:2] for line in lists("g.h5", "--top 50")]
    run("fold-in", "m.h5", write("new.csv", [("a", "fresh", 1)], "rating"), "-o", "h.h5")
    for model in ("f.h5", "h.h5"):
        assert "counts" in refusal("train", model, "-o", "als.h5")


@pytest.mark.parametrize("options", ["", "--time", "--half-life 9d"])
def test_an_undated_correction_stands(options):
    train(write("all.csv", day_of(0, lines=400)), "m.h5", FAST, options.split())
    for name, line in (("a", ("u1", "i1", 5, START + 400 * DAY)), ("b", ("u1", "i1", 1))):
        run("fold-in", "m.h5", write(f"{name}.csv", [line]), "-o", "m.h5", "--overwrite")
    assert stored("m.h5")["u1", "i1"][0] == 1
    run(*adding())


@pytest.mark.parametrize("model", ["als", "implicit"])
@pytest.mark.parametrize("options", ["--item-features items.csv", "--half-life 1d"])
def test_a_history_gives_the_lists_of_a_fold_in(model, options):
    Path("items.csv").write_text("item,kind\n" + "".join(f"i{i},k{i % 3}\n" for i in range(22)))
    lines = [line for number in range(4) for line in day_of(number, lines=60)]
    train(write("all.csv", lines), "m.h5", f"--model {model} --factors 3 --links 0", options)
    user, item, *_ = lines[0]
    write("history.csv", [(user, item, 2), (user, "i21", 5), (user, "i3", 1)])
    Path("users.txt").write_text(f"{user}\n")
    run("fold-in", "m.h5", "history.csv", "-o", "folded.h5")
    served = lists("m.h5", "--history history.csv --timeless")
    assert served == lists("folded.h5", "--users users.txt --timeless")


@pytest.mark.parametrize("model", ["als", "implicit", "hmf", "bayes"])
@pytest.mark.parametrize("item", ["described", "unheard-of"])
def test_an_item_is_fitted_as_if_its_ratings_came_at_once(model, item):
    items = [f"i{i},k{i % 3}" for i in range(20)] + ["described,k1"]
    Path("items.csv").write_text("\n".join(["item,kind", *items]))
    options = f"--model {model} --factors 3 --sweeps 10 --item-features items.csv"
    train(write("all.csv", day_of(0, lines=400, dated=False)), "m.h5", options)
    ten = [(f"u{i}", item, 1 + i % 5) for i in range(10)]
    run("fold-in", "m.h5", write("ten.csv", ten), "-o", "at-once.h5")
    run("fold-in", "m.h5", write("one.csv", ten[:1]), "-o", "first.h5")
    run("fold-in", "first.h5", write("nine.csv", ten[1:]), "-o", "second.h5", ranks=2)
    assert bits("second.h5") == bits("at-once.h5") != bits("first.h5")


def test_predictions_follow_a_scale_that_fold_in_widens():
    train(
        write("all.csv", [(u, i, max(r, 2)) for u, i, r in day_of(0, 500, False)]),
        "m.h5",
        "--lambda 0.1",
    )
    run("fold-in", "m.h5", write("low.csv", [("zoe", f"i{i}", 1) for i in range(20)]), "-o", "f.h5")
    with h5py.File("f.h5") as file:
        assert file.attrs["lowest"] == 1 <= predictions("f.h5", "low.csv").min() < 2


def test_a_user_known_only_from_features_is_in_no_split():
    Path("users.csv").write_text("user,kind\n" + "".join(f"u{i},k{i % 3}\n" for i in range(40)))
    train(write("all.csv", day_of(0, lines=400)), "m.h5", FAST, "--user-features users.csv")
    for ranks in (1, 3):
        run("split", "m.h5", "--protocol one-per-user", "-o", f"on{ranks}", ranks=ranks)
    tested = table(Path("on1/test.tsv"))
    assert sorted(line["user"] for line in tested) == sorted(f"u{i}" for i in range(30))
    assert tested == table(Path("on3/test.tsv"))
