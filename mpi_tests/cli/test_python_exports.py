"""The exports of test_exports.py, and their like, as frames."""

import decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from python_support import python, rankfold

EXPORTS = Path(__file__).parent / "cases/exports"
RATINGS = pd.read_csv(EXPORTS / "ratings.csv")
QUICK = {"factors": 2, "sweeps": 1, "quiet": True}


def identity(ratings, **options):
    info = rankfold.train(ratings, **QUICK, **options).info()
    return info["fingerprint"], info.get("times_fingerprint")


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("dates-*")), ids=lambda path: path.stem)
def test_dates(path):
    assert identity(pd.read_csv(path)) == identity(path)


def test_ranks_agree_on_the_order_of_dates():
    script = """
import pandas as pd, rankfold
from mpi4py import MPI
comm = MPI.COMM_WORLD
frame = pd.read_csv(sys.argv[1])
share = [frame[:20], None, frame[20:]][comm.rank]
found = rankfold.train(share, comm=comm, sweeps=1, quiet=True).info()["times_fingerprint"]
assert found == sys.argv[2]
"""
    python(script, EXPORTS / "dates-dmy.csv", identity(RATINGS)[1], ranks=3)
    early = pd.read_csv(EXPORTS / "dates-dmy.csv")[:20]
    with pytest.raises(ValueError, match='`time_format="%d/%m/%Y"`'):
        identity(early)
    assert identity(early, time_format="%d/%m/%Y") == identity(RATINGS[:20])


@pytest.mark.parametrize(
    "name",
    [
        "transactions",
        "order-lines",
        "events-with-transaction-id",
        "web-analytics",
        "events-with-removals",
        "quantity-empty-for-views",
    ],
)
def test_logs(name):
    path = EXPORTS / f"{name}.csv"
    frame = pd.read_csv(path, dtype={"article_id": str, "user_pseudo_id": str})
    options = {"model": "implicit"}
    assert identity(frame, **options) == identity(path, **options)
    if "event_type" in frame:
        own = identity(frame.astype({"event_type": "category"}), **options, events={"view": 0.5})
        assert own == identity(path, **options, events="view=0.5") != identity(path, **options)


@pytest.mark.parametrize("name", ["total-row", "day-first-dates"])
def test_features(name):
    path = EXPORTS / f"features-{name}.csv"
    models = [rankfold.train(RATINGS, item_features=x, **QUICK) for x in (pd.read_csv(path), path)]
    assert "Total" not in models[0].item_ids
    np.testing.assert_array_equal(models[0].item_factors, models[1].item_factors)


@pytest.mark.parametrize(
    ("name", "message"),
    [("basket-in-one-cell.csv", "is a list"), ("zero-unrated.jsonl", "`missing=0`")],
)
def test_refusals(name, message):
    path = EXPORTS / name
    is_log = path.suffix == ".csv"
    frame = pd.read_csv(path) if is_log else pd.read_json(path, lines=True, convert_dates=False)
    with pytest.raises(ValueError, match=message):
        identity(frame, model="implicit" if is_log else "als")


def test_a_time_of_an_odd_type_stops_nothing():
    with pytest.warns(rankfold.RankfoldWarning, match="no time is kept"):
        assert identity(RATINGS.assign(date=object())) == identity(RATINGS.drop(columns="date"))


@pytest.mark.parametrize("zone", ["America/New_York", "+09:00"])
def test_a_cutoff_is_in_the_frames_zone(zone):
    hours = pd.date_range("2024-07-01", periods=300, freq=pd.Timedelta(hours=1), tz=zone)
    frame = RATINGS.drop_duplicates(["user", "item"])
    frame = frame.assign(date=hours[: len(frame)])
    for cutoff, meant in ("2024-07-05", zone), ("2024-07-05T00:00Z", "UTC"):
        test = rankfold.split(frame, protocol="time", cutoff=cutoff)["test"]
        assert test.timestamp.min() == pd.Timestamp("2024-07-05", tz=meant).timestamp()
    late = rankfold.train(frame, since="2024-07-05", **QUICK).info()["ratings"]
    assert late == len(frame) - 4 * 24


def test_ids_have_one_spelling():
    padded = RATINGS.assign(user=[f"{x} " if i % 2 else x for i, x in enumerate(RATINGS.user)])
    assert identity(padded) == identity(RATINGS)
    whole = RATINGS.assign(user=RATINGS.user.str[1:].astype(int))
    exact = whole.user.map(lambda x: decimal.Decimal(x).quantize(decimal.Decimal("1e-9")))
    assert identity(whole.assign(user=exact)) == identity(whole)


def test_arrow_decimals_null_structs_and_dictionaries():
    pa = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    decimals = parquet.read_table(EXPORTS / "decimal-ids.parquet")
    assert identity(decimals) == identity(decimals.to_pandas().astype(int))

    lines = pa.table(RATINGS).to_struct_array().combine_chunks()
    hidden = np.arange(len(lines)) % 7 == 0
    structs = pa.StructArray.from_arrays(lines.flatten(), RATINGS.columns, mask=pa.array(hidden))
    assert identity(pa.chunked_array([structs[:50], structs[50:]])) == identity(RATINGS[~hidden])

    # Going through the dictionary for each batch would take minutes, and 8 GB.
    names = [*RATINGS.item.unique(), *(f"other{i}" for i in range(1_000_000))]
    coded = pa.table(RATINGS.assign(item=pd.Categorical(RATINGS.item, names)))
    assert identity(coded.to_reader(1)) == identity(RATINGS)


def test_the_rows_of_a_sparse_history_belong_to_users():
    random = np.random.default_rng(1)
    plays = scipy.sparse.csr_matrix(random.zipf(1.8, (40, 30)) * (random.random((40, 30)) < 0.4))
    with pytest.raises(ValueError, match='`model="implicit"`'):
        identity(plays)
    model = rankfold.train(plays, model="implicit", **QUICK)
    row = plays[5]
    lines = {"user": ["new"] * row.nnz, "item": row.indices.astype(int), "count": row.data}
    assert model.recommend("new", history=row).equals(model.recommend("new", history=lines))
    for users in None, [1, 2]:
        with pytest.raises(ValueError, match="belong to `users`"):
            model.recommend(users, history=row)
