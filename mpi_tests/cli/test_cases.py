"""Files as users have them. Each is compared with a clean copy that Python's own readers make."""

import csv
import re
from collections import Counter
from pathlib import Path

import pytest
from support import refusal, report, run, table, train, write_table

CASES = Path(__file__).parent / "cases"
QUICK = "--model biases --no-interest --sweeps 1"


def rows(name, columns, skip=1, **dialect):
    with open(CASES / name, newline="") as file:
        return [[row[i] for i in columns] for row in list(csv.reader(file, **dialect))[skip:]]


def by_user(folder, skip):
    return [
        [path.parent.name.split("=")[1], *row]
        for path in (CASES / folder).glob("*/part*")
        for row in rows(path, (0, 1), skip)
    ]


def netted(lines):
    totals = Counter()
    for user, item, count in lines:
        totals[user, item] += float(count)
    return [(*pair, count) for pair, count in totals.items() if pair[0]]


def newest(lines):
    return {(u, i): (u, i, r) for u, i, r, _ in sorted(lines, key=lambda x: int(x[3]))}.values()


def without(mark, lines):
    return [line for line in lines if line[2] != mark]


THREE = (0, 1, 2)
READ = {
    "unrated-99.csv --missing 99": lambda name: without("99", rows(name, THREE)),
    "unrated-minus-one.csv --range 1,10 --skip-bad-lines 110": lambda name: without(
        "-1", rows(name, THREE)
    ),
    "rated-again.csv": lambda name: newest(rows(name, (0, 1, 2, 3))),
    "spark-by-user-clicks --implicit": lambda name: by_user(name, 0),
    "spark-by-user-extra": lambda name: by_user(name, 1),
    "hive": lambda name: rows(f"{name}/000000_0", THREE, 0, delimiter="\1"),
    "line-break-in-text.csv": lambda name: rows(name, (1, 2, 3)),
    "backslash-in-text.csv": lambda name: rows(name, THREE, escapechar="\\", doublequote=False),
    "backslash-in-id.csv --range 0,10": lambda name: rows(
        name, THREE, delimiter=";", escapechar="\\", doublequote=False
    ),
    "stray-quote.tsv --implicit --columns 1,2,4": lambda name: netted(
        rows(name, (0, 1, 3), 0, delimiter="\t", quoting=csv.QUOTE_NONE)
    ),
    "retail-returns.csv --implicit --columns CustomerID,StockCode,Quantity": lambda name: netted(
        rows(name, (6, 1, 3))
    ),
    "percent-comments.txt": lambda name: rows(name, THREE, 2, delimiter=" "),
    "adjacency-lists.txt --format adjacency": lambda name: [
        (line.split()[0], item, 1)
        for line in (CASES / name).read_text().splitlines()
        for item in line.split()[1:]
    ],
}


@pytest.mark.parametrize("case", READ)
def test_a_case_gives_what_its_clean_copy_does(case):
    name, *options = case.split()
    clean = write_table("clean.tsv", READ[case](name))
    meaning = [words for words in ("--implicit", "--range 0,10") if words in case]
    expected = report("info", clean, meaning)
    for ranks in (1, 3):
        assert (
            report("info", CASES / name, options, ranks=ranks)["fingerprint"]
            == expected["fingerprint"]
        )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unrated-99.csv", r"csv:2: rating 99 .*--missing 99.*--range .*--skip-bad-lines 1804"),
        ("unrated-minus-one.csv", r"csv:2: rating -1 .*--missing -1"),
        ("one-class.csv", r"all 596 ratings .* are 1.*--model implicit"),
        (
            "missing-item-column.csv",
            r'which column is the item.*"user", "rating", "date", "review"',
        ),
        ("ids-mixed", r'part-1.csv:\d+: user "\d+\.0" is also written'),
        ("rounded-ids.csv", r'csv:2: the item id "9.78033E\+12" has been rounded'),
        ("adjacency-lists.txt", "--format adjacency"),
        ("ratings.libfm", "libFM.*awk"),
    ],
)
def test_a_case_is_refused(name, message):
    for ranks in (1, 3):
        assert re.search(message, refusal("train", CASES / name, "-o", "m.h5", ranks=ranks))


def test_zero_may_be_a_rating():
    message = refusal("train", CASES / "unrated-zero.csv", "-o", "m.h5")
    assert re.search("0 is 61%.*--missing 0.*--range 0,10", message)
    result = run("train", CASES / "unrated-zero.csv", "-o", "m.h5", QUICK, "--range 0,10")
    assert 'user "100", item "0031374218", rating 0' in result.stderr
    # The options hold for ratings in HDF5 too.
    result = run("prepare", "m.h5", "-o", "rated.h5", "--missing 0", ranks=2)
    assert "366 lines with a missing rating" in result.stderr
    assert report("info", "rated.h5")["levels"] == [2, 4, 6, 8, 10]


def test_counts_keep_their_name_and_are_no_ratings():
    plays = write_table(
        "plays.tsv", [("a", "x", 2), ("a", "x", 3), ("b", "x", 1)], ("user", "item", "plays")
    )
    run("split", plays, "-o", "parts", "--protocol one-per-user")
    assert sorted(line["plays"] for line in table(Path("parts/train.tsv"))) == ["1", "5"]
    run("prepare", plays, "-o", "plays.h5")
    assert report("info", "plays.h5")["highest"] == 5
    for ratings in ("parts/train.tsv", "plays.h5"):
        assert "--model implicit" in refusal("train", ratings, "-o", "m.h5")
    train(plays, "m.h5", QUICK, "--columns user,item,plays")


def test_a_split_at_a_folders_date():
    folder = CASES / "spark-by-date"
    result = run("split", folder, "-o", "parts", "--protocol time --cutoff 2024-01-03", ranks=3)
    assert "from 2024-01-01 to 2024-01-03" in result.stderr
    last_day = rows(next(folder.glob("date=2024-01-03/part*")), THREE)
    tested = [list(line.values()) for line in table(Path("parts/test.tsv"))]
    assert sorted(tested) == sorted([*row, "1704240000"] for row in last_day)
    assert report("info", "parts/train.tsv")["latest_time"] == "2024-01-02"
    assert "2024-01-01 to 2024-01-03" in refusal(
        "split", folder, "-o", "none", "--protocol time --cutoff 2025-01-01"
    )


def test_dates_that_cannot_be_read_are_named():
    header = ("user", "item", "rating", "date")
    weeks = write_table("weeks.tsv", [(1, 1, 2, "week 2"), (1, 1, 5, "week 1")], header)
    assert "no time is kept for 2 lines" in run("info", weeks).stderr
    assert "weeks.tsv:2: time" in refusal("split", weeks, "-o", "parts", "--protocol latest")
    serial = write_table("days.tsv", [(1, 1, 2, 45308)], header)
    assert "perhaps of days" in run("info", serial).stderr


def test_names_that_would_mislead_are_refused(data):
    assert "--validation takes one" in refusal(
        "train", data.train, "-o", "m.h5", "--validation", data.test, data.all
    )
    run("train", "-o", "m.h5", QUICK, "--validation", data.test, data.train)
    assert ".jsonl" in refusal("predict", "m.h5", data.test, "-o", "lists.json")
    assert "HDF5" in refusal("prepare", data.all, "-o", "all.parquet")
    assert "HDF5" in refusal("train", data.all, "-o", "model.csv")
    assert [path.name for path in Path().iterdir()] == ["m.h5"]
