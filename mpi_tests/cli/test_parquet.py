"""Parquet in and out, against text with the same ratings and against Arrow's own reader."""

import datetime
import decimal
import json
import os
import re
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from support import (
    PROGRAM,
    REPOSITORY,
    bits,
    ratings_in,
    real_data,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

QUICK = "--factors 3 --sweeps 2"
TIMED = ("user", "item", "rating", "timestamp")


@pytest.fixture(scope="module")
def has_parquet(tmp_path_factory):
    output = tmp_path_factory.mktemp("probe") / "probe.parquet"
    result = run("generate", "--users 2 --items 2 --ratings 3", "-o", output, code=None)
    return "has no Parquet" not in result.stderr


@pytest.fixture
def pa(has_parquet):
    if not has_parquet:
        pytest.skip("this build has no Arrow")
    pytest.importorskip("pyarrow.parquet")
    return pytest.importorskip("pyarrow")


def write(pa, path, columns, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pa.parquet.write_table(pa.table(columns), path, **options)
    return path


def read(pa, path):
    return pa.parquet.ParquetFile(path).read()


def prints(*arguments, **how):
    found = report("info", *arguments, **how)
    return found["fingerprint"], found.get("times_fingerprint"), found["missing_ratings"]


def test_a_build_without_arrow_says_how_to_get_one(has_parquet, data):
    if has_parquet:
        pytest.skip("this build has Arrow")
    Path("in.parquet").write_bytes(b"PAR1\x15\x04")
    assert "environment.yml" in refusal("train", "in.parquet", "-o", "m.h5", ranks=2)
    assert "environment.yml" in refusal("split", data.all, "-o", "parts.parquet")
    assert not Path("parts.parquet").exists()


def test_every_type_and_compression_reads_as_text_does(pa):
    random = np.random.default_rng(1)
    users, items = (random.integers(1, 60, 900).tolist() for _ in range(2))
    values = (random.integers(1, 11, 900) / 2).tolist()
    days = random.integers(19000, 19100, 900).tolist()
    users[3] = items[4] = values[5] = None
    seconds = [86400 * day for day in days]
    expected = prints(
        write_table("text.tsv", zip(users, items, values, seconds, strict=True), TIMED)
    )
    assert expected[2] == 3

    def texts(column):
        return [None if cell is None else str(cell) for cell in column]

    def decimals(column, kind):
        return pa.array([cell and decimal.Decimal(cell) for cell in texts(column)], kind)

    stamps = pa.array(seconds, pa.timestamp("s", "Europe/Paris"))
    dates = [str(datetime.date(1970, 1, 1) + datetime.timedelta(day)) for day in days]
    forms = [
        (users, pa.array(items, pa.int16()), values, seconds, {"compression": "snappy"}),
        (texts(users), pa.array(texts(items)).dictionary_encode(), pa.array(values, pa.float32()),
         stamps, {"compression": "zstd"}),
        (pa.array(users, pa.uint64()), pa.array(texts(items), pa.large_string()),
         decimals(values, pa.decimal128(4, 2)), stamps.cast(pa.timestamp("ns")),
         {"compression": "gzip", "use_deprecated_int96_timestamps": True}),
        (pa.array(users, pa.float64()), decimals(items, pa.decimal128(38, 0)), texts(values),
         pa.array(days, pa.date32()), {"compression": "lz4", "use_dictionary": False}),
        (pa.array(texts(users), pa.binary()), items, values, [1000 * x for x in seconds],
         {"compression": "brotli", "data_page_version": "2.0"}),
        (users, items, values, dates, {"compression": "none"}),
    ]  # fmt: skip
    for number, (*columns, options) in enumerate(forms):
        named = {"extra": [{"a": [1]}] * 900, **dict(zip(TIMED, columns, strict=True))}
        path = write(pa, f"{number}.parquet", named, row_group_size=170, **options)
        assert prints(path, ranks=1 + 2 * (number % 2)) == expected, options
    # Times decide among the repeated pairs of a job that keeps none, too.
    assert bits(train("1.parquet", "a.h5", QUICK, ranks=3)) == bits(
        train("text.tsv", "b.h5", QUICK)
    )


def test_partitioned_folders_beside_text(pa):
    rows = []
    for day in (1, 2):
        for user in ("a b", "c"):
            items = [uuid.UUID(int=day + i) for i in range(3)]
            folder = f"lake/date=2024-01-0{day}/user_id={user.replace(' ', '%20')}"
            ids = pa.array([item.bytes for item in items], pa.binary(16))
            write(pa, f"{folder}/part-0.snappy.parquet", {"item_id": ids, "stars": [day] * 3})
            rows += [(user, item, day, f"2024-01-0{day}") for item in items]
    Path("lake/_SUCCESS").touch()
    write_table("more.tsv", [("d", "x", 3, "2024-01-05")], TIMED)
    assert prints("lake", "more.tsv", ranks=3) == prints(
        write_table("text.tsv", rows, TIMED), "more.tsv"
    )


def test_files_from_warehouses(pa):
    for name in ("decimal-ids", "mixed-encodings"):
        path = REPOSITORY / f"mpi_tests/cli/cases/exports/{name}.parquet"
        lines = [
            [int(x) if isinstance(x, decimal.Decimal) else x for x in line.values()]
            for line in read(pa, path).to_pylist()
        ]
        assert prints(path) == prints(path, ranks=3) == prints(write_table("text.tsv", lines))
    Path("secret.parquet").write_bytes(b"PARE" + bytes(range(99)) + b"PARE")
    assert "encrypted" in refusal("info", "secret.parquet")


def test_a_long_row_group_is_decoded_in_pieces(pa):
    lines = np.arange(4_300_000, dtype=np.int32)
    columns = {"user": lines // 1000, "item": lines % 1000, "rating": 1 + lines % 5}
    whole = write(pa, "whole.parquet", columns, row_group_size=len(lines))
    assert prints(whole, "--threads 2") == prints(write(pa, "groups.parquet", columns))


def test_bad_parquet_is_refused(pa):
    stars = {"user": list(range(200)), "item": [1] * 200, "rating": [1, 2, 3, 4, 5] * 40}
    stars["rating"][170] = 9999
    write(pa, "odd.parquet", stars, row_group_size=50)
    assert "odd.parquet, row 171: rating 9999" in refusal("info", "odd.parquet", ranks=3)
    assert report("info", "odd.parquet", "--missing 9999")["ratings"] == 199
    Path("cut.parquet").write_bytes(Path("odd.parquet").read_bytes()[:-9])
    assert "cut off" in refusal("info", "cut.parquet", ranks=2)
    for columns, message in [
        ({"user": [1], "item": [[2]], "rating": [3]}, "cannot be the item"),
        ({"user": [1], "item": [2], "year": [3]}, '"user", "item", "year"'),
        ({"user": [1], "item": [1e17], "rating": [3]}, "has been rounded"),
        ({"user": np.float32([2**24 + 2]), "item": [2], "rating": [3]}, "rounded"),
        ({"user": [1], "item": [2], "rating": ["four"]}, 'row 1: rating "four"'),
    ]:
        assert message in refusal("train", write(pa, "in.parquet", columns), "-o", "m.h5")


def test_every_command_writes_what_it_would_as_text(pa, data):
    def lines(path):
        return [
            tuple(np.float32(x) if isinstance(x, float) else str(x) for x in line.values())
            for line in read(pa, path).to_pylist()
        ]

    run("split", data.all, "-o", "parts.parquet", "--protocol weak", ranks=2)
    assert lines("parts.parquet/test.parquet") == ratings_in(data.test)
    model = train("parts.parquet/train.parquet", "m.h5", QUICK)
    users = write(pa, "users.parquet", {"who": [7, 3, 250]})
    for words in (
        ["predict", model, "parts.parquet/test.parquet"],
        ["recommend", model, "--users", users],
    ):
        run(words, "-o", "one.parquet", "--overwrite")
        run(words, "-o", "three.parquet", "--overwrite", ranks=3)
        assert Path("one.parquet").read_bytes() == Path("three.parquet").read_bytes()
        expected = table(run(words))
        assert read(pa, "one.parquet").column_names == list(expected[0])
        for found, line in zip(lines("one.parquet"), expected, strict=True):
            assert found == tuple(
                type(x)(text) for x, text in zip(found, line.values(), strict=True)
            )
    run("export", model, "-o", "factors.parquet")
    assert read(pa, "factors.parquet/items.parquet").num_rows == 120

    Path("latin.csv").write_bytes(b"caf\xe9,1,3\n")
    assert "not UTF-8" in refusal("predict", model, "latin.csv", "-o", "none.parquet", ranks=2)
    assert not list(Path().glob("*none*"))


def test_the_guides_nightly_job(pa, data):
    [script] = re.findall(
        r"```bash\n(.*?)```", (REPOSITORY / "docs/guide.md").read_text(), re.DOTALL
    )
    ratings = ratings_in(data.all)
    days = [f"2024-03-{day:02}" for day in (1, 2, 3, 14, 15)]
    for number, day in enumerate(days):
        rows = ratings[number :: len(days)]
        if day == days[-1]:
            rows += [("newcomer", "1", 5), (*ratings[0][:2], ratings[0][2] % 5 + 1)]
        columns = dict(zip(("user_id", "item_id", "rating"), zip(*rows, strict=True), strict=True))
        write(pa, f"warehouse/ratings/date={day}/part-0.parquet", columns)
        for _ in range({days[-2]: 1, days[-1]: 2}.get(day, 0)):
            result = subprocess.run(
                ["bash", "-euc", script, "nightly", day],
                env={**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, result.stderr
    assert "nothing to do" in result.stderr
    assert prints("nightly.h5")[0] == prints("warehouse/ratings")[0]
    quality = json.loads(Path(f"quality-{day}.json").read_text())
    assert quality["rmse"] < 0.95 * quality["baseline_rmse"]
    lists = read(pa, f"warehouse/lists/date={day}/part-0.parquet")
    assert lists["user"].to_pylist().count("newcomer") == 10


def test_row_groups_do_not_depend_on_the_ranks(pa):
    size = "--users 9000 --items 2000 --ratings 800k"
    run("generate", size, "-o", "one.parquet")
    # The second of three ranks has no group of its own, and the third completes the first's.
    run("generate", size, "-o", "three.parquet", "--threads 2", ranks=3)
    assert Path("one.parquet").read_bytes() == Path("three.parquet").read_bytes()
    file = pa.parquet.ParquetFile("one.parquet", page_checksum_verification=True)
    assert file.num_row_groups == 2
    for group in range(2):
        for column, values in enumerate(file.read_row_group(group).to_pydict().values()):
            stated = file.metadata.row_group(group).column(column).statistics
            assert (stated.min, stated.max, stated.null_count) == (min(values), max(values), 0)
    # Text ids in many pieces, with a dictionary that holds and one that overflows.
    lines = read(pa, "one.parquet")
    small = write(pa, "small.parquet", lines, row_group_size=90_000, dictionary_pagesize_limit=9000)
    run("generate", size, "-o", "text.tsv")
    assert prints("one.parquet", "--threads 2") == prints(small, ranks=2) == prints("text.tsv")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("pandas-ml-latest-small-wide", 100_836),
        ("polars-zstd-ml-latest-small", 100_836),
        ("spark-ml-1m-pairs", 1_000_209),
    ],
)
def test_real_files(pa, name, count):
    assert report("info", real_data(f"parquet/{name}.parquet"))["ratings"] == count
