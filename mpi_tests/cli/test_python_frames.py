"""What the Python package takes as a table, and the types in which ids come back."""

import datetime
import decimal
import gc
import pickle
import uuid

import arrow_by_hand
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from python_support import rankfold

RANDOM = np.random.default_rng(1)
PLACES = RANDOM.choice(30 * 20, 300, replace=False)
BASE = pd.DataFrame(
    {"user": PLACES // 20, "item": PLACES % 20, "rating": RANDOM.integers(1, 6, 300) * 1.0}
)
LINES = list(BASE.itertuples(index=False, name=None))
COLUMNS = tuple(BASE[name].to_numpy() for name in BASE)


def fit(ratings, **options):
    return rankfold.train(ratings, **{"factors": 2, "sweeps": 1, "quiet": True} | options)


def identity(ratings, **options):
    """It is the same for the same ids and values."""
    return fit(ratings, **options).info()["fingerprint"]


def of_text(frame, **options):
    frame.to_csv("ratings.csv", index=False)
    return identity("ratings.csv", **options)


FORMS = {
    "other names and order": lambda: (
        BASE.set_axis(["userId", "movieId", "stars"], axis=1).iloc[:, ::-1].assign(title=object())
    ),
    "no header": lambda: BASE.set_axis(range(3), axis=1),
    "an index": lambda: BASE.set_index(["user", "item"]),
    "a series": lambda: BASE.set_index(["user", "item"]).rating,
    "text": lambda: BASE.astype(str),
    "strings": lambda: BASE.astype(str).astype("string"),
    "categories": lambda: BASE.astype({"item": str}).astype("category"),
    "nullable": lambda: BASE.astype({"user": "UInt8", "item": "Int64", "rating": "Float32"}),
    "objects": lambda: BASE.astype(object),
    "decimals": lambda: BASE.assign(rating=BASE.rating.map(decimal.Decimal)),
    "mixed": lambda: BASE.assign(
        user=[[x, str(x), float(x)][i % 3] for i, x in enumerate(BASE.user)]
    ),
    "a matrix": lambda: BASE.to_numpy(),
    "reversed and big-endian": lambda: BASE.to_numpy(">f4")[::-1],
    "records": lambda: BASE.to_records(index=False),
    "arrays": lambda: COLUMNS,
    "text arrays": lambda: (
        COLUMNS[0].astype("U"),
        COLUMNS[1].astype("S"),
        COLUMNS[2].astype("f2"),
    ),
    "lists": lambda: tuple(column.tolist() for column in COLUMNS),
    "a dictionary": lambda: BASE.to_dict("list"),
    "dictionaries": lambda: BASE.to_dict("records"),
    "lines": lambda: iter(LINES),
    "named tuples": lambda: BASE[["rating", "item", "user"]].itertuples(),
    "coo": lambda: scipy.sparse.coo_matrix((np.tile(COLUMNS[2] / 2, 2), np.tile(COLUMNS[:2], 2))),
    "csc": lambda: scipy.sparse.csc_array((COLUMNS[2], COLUMNS[:2])),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_the_file(form):
    assert identity(FORMS[form]()) == of_text(BASE)


@pytest.mark.parametrize("dtype", [float, object, "Int32", "category", "string"])
def test_missing_cells_are_skipped_and_counted(dtype):
    holes = BASE.astype(int).astype(dtype)
    for line, name in enumerate(holes):
        holes.loc[line, name] = None
    info = fit(holes).info()
    assert (info["fingerprint"], info["missing_ratings"]) == (of_text(BASE[3:]), 3)
    with pytest.raises(ValueError, match="an id is missing"):
        fit(BASE).predict(holes)


def test_columns_are_chosen_as_by_the_command():
    odd = BASE.set_axis(["a", "b,c", 7], axis=1)
    with pytest.raises(ValueError, match=r'which column is the user.*"a", "b,c", "7".*`columns='):
        fit(odd)
    assert identity(odd, columns=["a", "b,c", 7]) == identity(odd, columns="a,2,3") == of_text(BASE)
    assert identity(BASE.to_numpy()[:, ::-1], columns=[3, 2, 1]) == of_text(BASE)

    plays = pd.concat([BASE, BASE[:9]]).rename(columns={"rating": "plays"})
    with pytest.raises(ValueError, match='names counts, not ratings; use `model="implicit"`'):
        fit(plays)
    for counts in plays, plays[["user", "item"]]:
        assert identity(counts, model="implicit") == of_text(counts, model="implicit")
    with pytest.raises(ValueError, match="whether a column holds the counts"):
        fit(BASE.rename(columns={"rating": "amount"}), model="implicit")
    assert identity(BASE, missing=[1, 2], range=(3, 5)) == of_text(BASE[BASE.rating > 2])


@pytest.mark.parametrize(
    "restate",
    [
        lambda times: times,
        lambda times: times.dt.tz_localize("UTC").dt.tz_convert("+09:00"),
        lambda times: times.astype(str),
        lambda times: times.dt.date,
        lambda times: times.dt.to_period("D"),
        lambda times: (times - pd.Timestamp(0)) // pd.Timedelta("1ms"),
        lambda times: times.dt.strftime("%Y%m%d").astype(int),
    ],
)
def test_times(restate):
    days = pd.Series(pd.date_range("2020-01-01", periods=300))
    older = BASE[:50].assign(rating=3.0, date=pd.Timestamp("2001-01-01"))
    timed = pd.concat([BASE.assign(date=days), older], ignore_index=True)
    timed["date"] = restate(timed.date)
    assert identity(timed) == of_text(BASE)
    test = rankfold.split(timed, protocol="time", cutoff=datetime.date(2020, 10, 1))["test"]
    assert sorted(test.timestamp) == [day.timestamp() for day in days if day.month == 10]


@pytest.mark.parametrize(
    "ratings, error, message",
    [
        (BASE.assign(user=BASE.user + 2.0**53), ValueError, "too large for a 64-bit float"),
        (BASE.assign(item=(BASE.item + 2**24).astype("f4")), ValueError, "for a 32-bit float"),
        (BASE.assign(user=pd.to_datetime(BASE.user)), ValueError, "holds dates"),
        (BASE.assign(rating="four"), ValueError, 'rating "four" is not a number'),
        (BASE.assign(rating=np.inf), ValueError, "infinite"),
        (BASE.assign(item=[[1, 2]] * 300), TypeError, "lists cannot be the items"),
        (BASE.assign(item=object()), TypeError, "of type object"),
        (BASE[:0], ValueError, "holds no ratings"),
        ([], ValueError, "holds no ratings"),
        (COLUMNS[0], ValueError, "a user and an item are needed"),
        (COLUMNS[:2], ValueError, "no rating column"),
        ((*COLUMNS[:2], COLUMNS[2][1:]), ValueError, "equally long"),
        ([(1, 2, 3), (1, 2)], ValueError, "differ in length"),
        (RANDOM.integers(0, 6, (40, 30)), ValueError, "dense user-by-item"),
        (BASE.pivot(index="user", columns="item", values="rating"), ValueError, "which column"),
        (7, TypeError, "not int"),
        ("absent.csv", ValueError, "absent.csv: cannot read"),
    ],
)
def test_refusals(ratings, error, message):
    with pytest.raises(error, match=message):
        fit(ratings)


ID_TYPES = {
    "int8": lambda ids: (ids - 9).astype("int8"),
    "past 2^53": lambda ids: ids + 2**62,
    "past 2^63": lambda ids: ids.astype("uint64") + np.uint64(2**63 - 5),
    "past 2^64": lambda ids: ids.map(lambda x: int(x) + 2**70),
    "whole floats": lambda ids: ids * 1.0,
    "fractions": lambda ids: (ids / 10).astype("float32"),
    "nullable": lambda ids: ids.astype("Int32"),
    "digits": lambda ids: ids.astype(str),
    "padded": lambda ids: ids.map("{:03}".format),
    "strings": lambda ids: ids.map("é {}".format).astype("string"),
    "bytes": lambda ids: ids.map(lambda x: b"\xff%d" % x),
    "uuid": lambda ids: ids.map(lambda x: uuid.UUID(int=x)),
    "mixed": lambda ids: ids.map(lambda x: x if x % 2 else f"0{x}"),
}


@pytest.mark.parametrize("name", ID_TYPES)
def test_ids_come_back_in_their_own_type(name):
    ratings = BASE.assign(user=ID_TYPES[name](BASE.user), item=ID_TYPES[name](BASE.item))
    trained = fit(ratings, output="model.h5")
    for model in trained, rankfold.load("model.h5"), pickle.loads(pickle.dumps(fit(ratings))):
        assert set(model.item_ids) == set(ratings.item)
        lists = model.recommend(top=20, explain=1)
        assert (lists.user.dtype, lists.item.dtype) == (ratings.user.dtype, ratings.item.dtype)
        assert set(lists.user) == set(ratings.user) and set(lists.because1) <= set(ratings.item)
        near = model.similar(ratings.item[:1], min_ratings=1)
        assert near.item[0] == ratings.item[0] and set(near.neighbour) <= set(ratings.item)
        back = model.predict({"user": ratings.user, "item": ratings.item})
        assert back[["user", "item"]].equals(ratings[["user", "item"]])


def test_a_calls_own_ids_decide():
    model = fit(BASE.astype({"user": "int32", "item": "category"}))
    assert model.recommend("7").user[0] == "7" and model.recommend(7).user.dtype == "int32"
    assert model.recommend(["7"]).item.dtype == "int64"
    assert len(model.recommend([])) == len(model.predict(BASE[:0])) == 0
    assert set(model.fold_in([("zoe", 1, 5)]).user_ids) == {"zoe", *BASE.user}
    assert 2**40 in model.fold_in([(2**40, 1, 5)]).user_ids

    pairs = BASE[::-7].astype("category")
    assert model.predict(pairs)[["user", "item"]].equals(pairs[["user", "item"]])
    assert model.predict(BASE.set_index("user"))[["user", "item"]].equals(BASE[["user", "item"]])
    with pytest.warns(rankfold.RankfoldWarning, match="unknown") as caught:
        assert set(model.recommend("007").source) == {"popular"}
    assert caught[0].filename == __file__


def test_ids_from_files_are_text_unless_asked_for_with_integers():
    BASE.to_csv("whole.csv", index=False)
    model = fit("whole.csv")
    assert set(model.item_ids) == set(BASE.item.astype(str))
    assert isinstance(model.recommend("7").item[0], str)
    assert model.recommend(7).item.dtype == "int64"
    with open("whole.csv", "ab") as file:
        file.write(b"3,caf\xe9,4\n")
    model = fit("whole.csv")
    assert "caf\udce9" in set(model.recommend(7, top=99).item)
    assert isinstance(model.recommend(7, top=1).item[0], str)
    assert model.predict([(7, "caf\udce9")]).unknown[0] == "none"


def test_an_arrow_stream_needs_no_pyarrow():
    lines = [(user, f"film {item}", rating) for user, item, rating in LINES]
    holes = [(None, "a", 1), (1, None, 1), (1, "a", None)]
    stream = arrow_by_hand.Stream(lines[:11] + holes, [], lines[11:])
    assert identity(stream) == identity(lines)
    gc.collect()
    assert stream.released == 4


def test_the_types_of_pyarrow():
    pa = pytest.importorskip("pyarrow")
    lines = [(None, 1, 1), *LINES, (1, None, 1), (1, 1, None)]

    def table(convert, of_type, *names):
        columns = {}
        for place, name in enumerate(BASE):
            cells = [line[place] for line in lines]
            if name in names:
                cells = [None if cell is None else convert(cell) for cell in cells]
            kind = of_type if name in names else pa.float64()
            chunks = [pa.array(cells[:99], kind), pa.array(cells[:1] + cells[99:], kind)[1:]]
            columns[name] = pa.chunked_array(chunks)
        return pa.table(columns | {"other": [{"a": 1}] * len(lines)})

    whole = [pa.int8(), pa.uint32(), pa.uint64(), pa.decimal128(20), pa.decimal256(60, 30)]
    texts = [
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.dictionary(pa.int8(), pa.string()),
    ]
    for kind in [*whole, pa.decimal128(9, 2)]:
        names = ["rating"] if getattr(kind, "scale", 0) else BASE
        assert identity(table(int, kind, *names)) == of_text(BASE), kind
    spell = lambda x: f"{x:0{x}}"  # noqa: E731
    expected = of_text(BASE.assign(item=BASE.item.map(spell)))
    for kind in texts:
        given = table(spell, kind, "item")
        assert identity(given) == identity(given.to_reader(7)) == expected, kind
        assert identity(given.to_pandas(types_mapper=pd.ArrowDtype)) == expected, kind

    backed = BASE.astype({"user": "uint16[pyarrow]", "item": "string[pyarrow]"})
    lists = fit(backed).recommend(pa.chunked_array([[3], [4]]))
    assert lists.user.unique().tolist() == [3, 4] and lists.item.dtype == "string"
    assert fit(backed).recommend().user.dtype == backed.user.dtype
    for kind in pa.date32(), pa.timestamp("us", "UTC"):
        day = datetime.datetime(2020, 1, 1)
        timed = pa.table(BASE).append_column("date", pa.array([day] * 300, kind))
        assert set(rankfold.split(timed)["test"].timestamp) == {1577836800}

    def broken():
        yield pa.record_batch(BASE)
        raise OSError("the source went away")

    with pytest.raises(ValueError, match="the source went away"):
        fit(pa.RecordBatchReader.from_batches(pa.record_batch(BASE).schema, broken()))
