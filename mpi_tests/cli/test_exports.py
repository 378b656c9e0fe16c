"""Logs and tables as shops, warehouses and spreadsheets export them, on one rank and on three."""

import csv
import json
import re
import shlex
import subprocess
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from support import bits, command, real_data, refusal, report, run, table, train, write_table

EXPORTS = Path(__file__).parent / "cases/exports"
RATINGS = EXPORTS / "ratings.csv"
TIMED = ("user", "item", "rating", "date")
COUNTED = ("user", "item", "count", "date")
QUICK = "--factors 2 --sweeps 1"
USUAL = {"view": 1, "view_item": 1, "cart": 3, "addtocart": 3, "add_to_cart": 3}
USUAL |= {"remove_from_cart": -3, "purchase": 5, "transaction": 5}


def lines_of(name):
    with open(EXPORTS / name, newline="") as file:
        return list(csv.DictReader(file))


def prints(*arguments):
    found = [report("info", *arguments, ranks=ranks) for ranks in (1, 3)]
    assert found[0] == found[1]
    return found[0]["fingerprint"], found[0].get("times_fingerprint")


def refused(*arguments):
    messages = [refusal(*arguments, ranks=ranks) for ranks in (1, 3)]
    assert messages[0] == messages[1]
    return messages[0]


def remedy(option, message):
    """The words of a message that a user would paste."""
    return [option, shlex.split(re.search(rf"{option} (\S+?),? ", message + " ")[1])[0]]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("ampm", "%Y-%m-%d %I:%M:%S %p"),
        ("dd-Mon", "%d-%b-%Y"),
        ("dmy", "%d/%m/%Y"),
        ("dots", "%d.%m.%Y"),
        ("mdy-time", "%m/%d/%Y %H:%M"),
        ("month-name", "%b %d, %Y"),
        ("ymd-short", "%Y/%m/%d"),
        ("yyyymmddhhmmss", "%Y%m%d%H%M%S"),
    ],
)
def test_dates_read_as_strptime_reads_them(name, form):
    rows = [
        (*list(line.values())[:3], datetime.strptime(line["date"], form).isoformat())
        for line in lines_of(f"dates-{name}.csv")
    ]
    assert prints(EXPORTS / f"dates-{name}.csv") == prints(write_table("iso.tsv", rows, TIMED))


def days(form, first, count, each=1):
    dates = [date(2024, 2, 1) + timedelta(first + i // each) for i in range(count * each)]
    return [(i % 97, i // 97, 1 + i % 5, day.strftime(form)) for i, day in enumerate(dates)]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m-%d-%Y %H:%M", "%m/%d/%y"])
def test_one_late_date_or_another_file_settles_the_order(form):
    expected = prints(write_table("iso.tsv", days("%F", 0, 13, 90), TIMED))
    rows = days(form, 0, 13, 90)
    assert prints(write_table("long.tsv", rows, TIMED)) == expected
    Path("parts").mkdir()
    write_table("parts/a.tsv", rows[:500], TIMED)
    write_table("parts/b.tsv", rows[500:], TIMED)
    assert prints("parts") == expected


def test_dates_in_doubt_are_refused_with_the_option():
    unclear = write_table("unclear.tsv", days("%d/%m/%Y", 0, 12, 30), TIMED)
    message = refused("train", unclear, "-o", "m.h5")
    assert "--time-format %d/%m/%Y if it is 2024-02-01" in message and "%m/%d/%Y" in message
    expected = prints(write_table("iso.tsv", days("%F", 0, 12, 30), TIMED))
    assert prints(unclear, remedy("--time-format", message)) == expected
    assert prints(write_table("dots.tsv", days("%d.%m.%Y", 0, 12, 30), TIMED)) == expected
    digits = write_table("digits.tsv", days("%d%m%Y", 0, 12, 30), TIMED)
    assert prints(digits, "--time-format %d%m%Y") == expected
    assert "does not have --time-format" in refused("info", unclear, "--time-format %Y_%j")
    for count in (1, 300):
        mixed = days("%d/%m/%Y", 12, 1, count) + days("%m/%d/%Y", 13, 1)
        assert "in one form" in refusal("info", write_table("mixed.tsv", mixed, TIMED))


def test_a_column_that_only_looks_like_a_time_stops_nothing():
    rows = [(*row[:3], "evening") for row in days("", 0, 60)]
    result = run("train", write_table("in.tsv", rows, TIMED), "-o", "m.h5", QUICK)
    assert "no time is kept for 60 lines" in result.stderr


def schema_and_bits(features, ratings=RATINGS, *options, ranks=1):
    model = f"{Path(features).stem}-{ranks}.h5"
    arguments = ["train", ratings, "-o", model, QUICK, "--item-features", Path(features), *options]
    summary = run(arguments, ranks=ranks).stderr
    return re.findall(r"^ {12}(\S.*: .*)$", summary, re.MULTILINE), bits(model), summary


@pytest.mark.parametrize(
    "name", ["title-rows", "two-row-header", "total-row", "sep-line", "day-first-dates"]
)
def test_a_table_of_features_is_its_clean_twin(name):
    clean = (EXPORTS / "features-sep-line.csv").read_text().partition("\n")[2]
    Path("clean.csv").write_text(clean)
    expected = schema_and_bits("clean.csv")
    assert any(line.startswith("released: a number") for line in expected[0])
    for ranks in (1, 3):
        found = schema_and_bits(EXPORTS / f"features-{name}.csv", ranks=ranks)
        assert found[:2] == expected[:2]
        assert ("1 totals row" in found[2]) == (name == "total-row")


def test_later_features_have_the_order_of_the_dates_in_training():
    train(RATINGS, "m.h5", QUICK, "--item-features", EXPORTS / "features-day-first-dates.csv")
    header = "item,title,year,price,genres,brand,released\n"
    for name, day in ("a", "02/03/2024"), ("b", "2024-03-02"):
        Path(f"{name}.csv").write_text(f"{header}new,New,1999,9.5,War,Acme,{day}\n")
        run("fold-in", "m.h5", f"--item-features {name}.csv", "-o", f"{name}.h5")
    assert bits("a.h5") == bits("b.h5")
    write_table("unclear.tsv", [(f"i{i}", f"0{1 + i % 9}/02/2024") for i in range(40)], ("id", "d"))
    assert "--time-format" in refused("train", RATINGS, "-o", "n.h5", "--item-features unclear.tsv")
    lines = schema_and_bits("unclear.tsv", RATINGS, "--time-format %d/%m/%Y")[0]
    assert any(line.startswith("d: a number") for line in lines)


def test_words_as_tags_and_an_id_at_the_end():
    lines = schema_and_bits(EXPORTS / "features-token-seq.tsv", ranks=3)[0]
    with open(EXPORTS / "features-token-seq.tsv") as file:
        genres = {word for line in list(file)[1:] for word in line.split("\t")[3].split()}
    assert f"class:token_seq: categories or tags, {len(genres)} in use" in lines
    ratings = EXPORTS / "features-id-last.ratings.csv"
    lines, _, summary = schema_and_bits(EXPORTS / "features-id-last.jsonl", ratings, ranks=3)
    assert "main_category: categories or tags, 2 in use" in lines
    assert "of 40 of the 40 items" in summary


@pytest.mark.parametrize(
    "totals", ["Total,,1095,", "Grand Total,-,1095", "TOTAL,Total,3.5,\n,,,\n"]
)
def test_a_row_of_totals_is_no_rating(totals):
    Path("in.csv").write_text(f"{RATINGS.read_text()}{totals}\n")
    assert prints("in.csv") == prints(RATINGS)
    assert "1 totals row" in run("info", "in.csv").stderr
    Path("in.csv").write_text(f"{RATINGS.read_text()}Total,i1,4,2024-01-01\n")
    assert report("info", "in.csv")["users"] == report("info", RATINGS)["users"] + 1


def weighed(name, user, item, time=None, kind=None, quantity=None, weights=USUAL):
    """A log as the counts that it stands for."""
    return [
        (
            line[user],
            line[item],
            (weights[line[kind]] if kind else 1) * float(line.get(quantity) or 1),
            line.get(time, ""),
        )
        for line in lines_of(name)
        if line[item] != "(not set)"
    ]


LOGS = {
    "transactions.csv": ("customer_id", "article_id", "t_dat"),
    "order-lines.csv": ("user_id", "product_id"),
    "events-with-transaction-id.csv": ("visitorid", "itemid", "timestamp", "event"),
    "web-analytics.csv": ("user_pseudo_id", "item_id", "event_timestamp", "event_name", "quantity"),
    "events-with-removals.csv": ("user_id", "product_id", "event_time", "event_type"),
    "quantity-empty-for-views.csv": ("user_id", "item_id", "timestamp", "event_type", "quantity"),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_the_counts_of_its_events(name):
    rows = weighed(name, *LOGS[name])
    width = 4 if len(LOGS[name]) > 2 else 3
    clean = write_table("clean.tsv", [row[:width] for row in rows], COUNTED[:width])
    assert prints(EXPORTS / name, "--implicit") == prints(clean)
    train(EXPORTS / name, "m.h5", "--model implicit", QUICK)


def sums(*arguments):
    run("split", *arguments, "-o", "parts", "--overwrite")
    lines = table(Path("parts/train.tsv")) + table(Path("parts/test.tsv"))
    return {(line["user"], line["item"]): float(line["count"]) for line in lines}


def test_weights_are_shown_chosen_or_dropped():
    log = EXPORTS / "events-with-removals.csv"
    summary = run("prepare", log, "-o", "log.h5").stderr
    assert re.search(r"Events +cart=3, remove_from_cart=-3, view=1", summary)
    own = {"view": 0, "cart": 2, "remove_from_cart": -0.5}
    expected = Counter()
    for user, item, weight, _ in weighed(log.name, *LOGS[log.name], weights=own):
        if weight != 0:
            expected[user, item] += weight
    assert sums(log, "--events view=0,Cart=2,remove_from_cart=-0.5") == expected
    plain = Counter(row[:2] for row in weighed(log.name, *LOGS[log.name]))
    assert sums(log, "--columns user_id,product_id") == plain


def test_a_model_keeps_the_weights_of_unusual_kinds():
    kinds = ("view", "Quick Look", "share!")
    rows = [(i % 31, i % 23, kinds[i % 3]) for i in range(400)]
    header = ("user", "item", "action")
    first = write_table("first.tsv", rows, header)
    message = refused("train", first, "-o", "m.h5", "--model implicit")
    assert '"quick_look"' in message
    assert remedy("--events", message)[1] == "quick_look=1,share_=2,view=1"
    train(first, "m.h5", "--model implicit --events quick_look=7", QUICK)

    day = write_table("day.tsv", [("new", 1, "Quick Look"), ("new", 2, "view")], header)
    same = write_table("same.tsv", [("new", 1, 7), ("new", 2, 1)], COUNTED[:3])
    lists = [run("recommend", "m.h5", "--history", path).stdout for path in (day, same)]
    assert lists[0] == lists[1]
    for path in day, same:
        run("fold-in", "m.h5", path, "-o", f"{path}.h5", ranks=3)
        run("train", "m.h5", path, "-o", f"{path}.next.h5", "--init m.h5", "--sweeps 1")
    assert bits("day.tsv.h5") == bits("same.tsv.h5")
    assert bits("day.tsv.next.h5") == bits("same.tsv.next.h5")
    run("evaluate", "day.tsv.next.h5", write_table("test.tsv", [("new", 9, "Quick Look")], header))
    assert "quick_look=7" in report("info", "day.tsv.next.h5")["events"]


def test_a_log_without_a_header():
    log = EXPORTS / "events-without-header.csv"
    message = refused("train", log, "-o", "m.h5", "--model implicit")
    assert "--columns" in message and "--skip-bad-lines" not in message
    expected = Counter()
    for user, game, kind, *_ in csv.reader(log.read_text().splitlines()):
        expected[user, game] += {"purchase": 5, "play": 2}[kind]
    assert sums(log, "--columns 1,2,3 --events play=2") == expected
    words = write_table("words.tsv", [(i, 1, "good") for i in range(500)])
    assert "--skip-bad-lines" not in refusal("info", words, ranks=3)


def test_a_table_that_is_mostly_skipped_is_refused():
    rows = [(i % 31, i % 23, "" if i % 4 else 2) for i in range(400)]
    sparse = write_table("in.tsv", rows, COUNTED[:3])
    message = refused("info", sparse)
    assert "300 of 400 lines" in message
    assert report("info", sparse, remedy("--skip-bad-lines", message))["ratings"] == 100


def test_lists_in_one_cell_are_no_ids():
    baskets = EXPORTS / "basket-in-one-cell.csv"
    assert re.search(r'item "5\d\d,5.*" is a list', refused("info", baskets, "--implicit"))
    lines = lines_of(baskets.name)
    for spell in (" ".join, lambda items: str([f"sku{item}" for item in items])):
        rows = [(line["user_id"], spell(line["item_ids"].split(","))) for line in lines]
        assert "is a list" in refusal("info", write_table("in.tsv", rows, TIMED[:2]))
    keys = [(i % 31, f"{i % 7}|{i % 23}") for i in range(400)]
    assert report("info", write_table("in.tsv", keys, TIMED[:2]))["items"] == 7 * 23


def test_split_does_not_guess_what_repeated_values_are():
    values = EXPORTS / "counts-named-value.csv"
    message = refused("split", values, "-o", "parts")
    assert "--implicit" in message and "--range" in message
    run("split", values, "-o", "parts", "--implicit")
    both = [Path("parts/train.tsv"), Path("parts/test.tsv")]
    assert prints(both, "--implicit") == prints(values, "--implicit")


def test_numbers_that_mislead():
    assert '"1,204" is ambiguous' in refusal("info", EXPORTS / "semicolon-thousands.csv")
    Path("items.csv").write_text("item;pages\ni1;18\ni2;1,204\n")
    assert "ambiguous" in refused("train", RATINGS, "-o", "m.h5", "--item-features items.csv")

    shelves = EXPORTS / "zero-unrated.jsonl"
    message = refused("train", shelves, "-o", "m.h5")
    assert "--missing 0" in message and "--range 0,5" in message
    lines = [json.loads(line) for line in shelves.read_text().splitlines()]
    for line in lines:
        added = datetime.strptime(line["date_added"], "%a %b %d %H:%M:%S %z %Y")
        line["date_added"] = added.astimezone(UTC).isoformat()
    rows = [(x["user_id"], x["book_id"], x["rating"], x["date_added"]) for x in lines]
    rated = write_table("rated.tsv", [row for row in rows if row[2]], TIMED)
    assert prints(shelves, "--missing 0") == prints(rated)
    assert report("info", shelves, "--range 0,5")["lowest"] == 0
    for levels in ([0] * 9 + [1], [0] * 30 + [1] * 8 + [2] * 3 + [3]):
        labels = [(i % 31, i % 23, levels[i % len(levels)]) for i in range(700)]
        assert report("info", write_table("labels.tsv", labels))["lowest"] == 0


def test_a_rating_model_refuses_plain_counts():
    plays = write_table("plays.tsv", [(i % 31, i % 23, 700 // (i + 1)) for i in range(700)])
    message = refused("train", plays, "-o", "m.h5")
    assert "--model implicit" in message
    train(plays, "m.h5", QUICK, remedy("--range", message))
    run("prepare", plays, "-o", "plays.h5")
    assert "--model implicit" in refusal("train", "plays.h5", "-o", "n.h5")
    percent = [(i % 31, i % 23, 1 if i % 4 == 0 else 1 + i % 100) for i in range(700)]
    train(write_table("percent.tsv", percent), "o.h5", QUICK)


@pytest.mark.parametrize(
    ("mark", "part", "kind"),
    [
        ("metadata/00001-a.metadata.json", "data", "Iceberg"),
        ("metadata/v1.metadata.json", "data/day=1", "Iceberg"),
        ("_delta_log/0.json", "data/day=1", "Delta"),
        (".hoodie/hoodie.properties", "data/day=1/part-0.csv", "Hudi"),
    ],
)
def test_part_of_a_versioned_table_is_refused(mark, part, kind):
    for path in Path("t", mark), Path("t/data/day=1/part-0.csv"):
        path.parent.mkdir(parents=True)
        path.write_text("1,2,3\n")
    assert re.search(f"part of an? {kind} table", refused("info", Path("t", part)))


def test_output_piped_into_head_ends_quietly():
    run("generate", "--users 3000 --items 200 --ratings 40k", "-o", "all.tsv")
    model = train("all.tsv", "m.h5", QUICK)
    words = command("predict", model, "all.tsv", "--quiet")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"user\t")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_columns_of_probabilities_have_plain_names():
    halves = write_table("in.tsv", [(i % 31, i % 23, (i % 4 - 1) / 2) for i in range(400)])
    model = train(halves, "m.h5", "--model bayes --factors 2 --samples 2")
    names = list(table(run("predict", model, halves, "--probabilities"))[0])
    assert names[-5:-1] == ["p_minus_0_5", "p0", "p0_5", "p1"]


@pytest.mark.parametrize("name", ["online-retail/orders.csv.gz", "retailrocket/train.csv.gz"])
def test_real_logs_need_only_the_model(name):
    summary = run("train", real_data(name), "-o", "m.h5", "--model implicit", QUICK).stderr
    assert re.search(r'count "Quantity", time "InvoiceDate"|time "timestamp", event', summary)
