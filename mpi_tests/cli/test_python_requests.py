"""What a web shop asks of a model in Python."""

import uuid

import numpy as np
import pandas as pd
import pytest
from python_support import rankfold, same

pytestmark = pytest.mark.filterwarnings("ignore::rankfold.RankfoldWarning")

LOG = rankfold.generate(users=300, items=80, ratings=6000, days=30)
NEW = [f"new {n}" for n in range(30)]


@pytest.fixture(scope="module", params=["implicit", "als"])
def model(request):
    return rankfold.train(LOG, model=request.param, factors=6, sweeps=3, links=10, quiet=True)


def ranked(lists):
    return lists[["item", "score"]].astype({"item": str})


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, iter])
def test_a_list_of_items_is_a_cart_in_order(model, kind):
    cart = ["7", "3", "12"]
    lines = pd.DataFrame({"user": "guest", "item": cart})
    if model.info()["model"] == "als":
        lines["rating"] = model.info()["mean"]
    expected = model.recommend(history=lines, rank_by="next")
    same(model.recommend("guest", history=kind(cart), rank_by="next"), expected)
    same(ranked(model.recommend(history=kind(cart), rank_by="next")), ranked(expected))
    assert not ranked(model.recommend(history=cart[::-1], rank_by="next")).equals(ranked(expected))
    assert not set(model.recommend(history=kind([7, 3, 12])).item.astype(str)) & set(cart)


@pytest.mark.parametrize(
    "history",
    [
        [],
        NEW,
        ["log.csv"],
        [uuid.UUID(int=1), None, "", "x" * 2000, "\ud800"],
        pd.DataFrame(),
        LOG[:0],
    ],
)
def test_a_history_without_known_items_gets_the_list_of_an_unknown_user(model, history):
    expected = model.recommend("guest")
    same(ranked(model.recommend("guest", history=history)), ranked(expected))
    same(ranked(model.recommend(history=history, rank_by="next")), ranked(expected))


def test_unknown_items_in_a_request_do_no_harm(model):
    same(model.recommend(5, exclude=NEW), model.recommend(5))
    same(model.recommend(5, exclude=["", None]), model.recommend(5))
    same(model.recommend(5, exclude=[(5, item) for item in NEW]), model.recommend(5))
    for ids in (NEW, []):
        assert model.recommend(5, items=ids).empty and model.similar(7, among=ids).empty
        assert model.recommend(candidates=[(5, item) for item in ids]).empty
        assert model.similar(ids).empty and model.audience(ids).empty
    with pytest.raises(rankfold.BadInput, match="none of the items"):
        model.recommend(history=[(user, item, 4) for user, item in enumerate(NEW)])
    with pytest.raises(rankfold.BadInput, match="one user's"):
        model.recommend([1, 2], history=[7])


def test_a_cart_may_have_a_value_for_each_item(model):
    expected = model.recommend(history=[("guest", "7", 2), ("guest", "31", 5)])
    for kind in (dict, pd.Series):
        same(model.recommend("guest", history=kind({"7": 2, "31": 5})), expected)


def test_audiences_look_alikes_and_groups(model):
    best = model.audience(7, top=3, exclude=[1])
    scores = model.recommend(items=[7]).query("user != 1").nlargest(3, "score")
    same(best[["user", "score"]], scores[["user", "score"]])
    alike = model.similar(users=5, top=4, among=range(1, 9))
    assert set(alike.neighbour) < set(range(1, 9)) - {5} and list(alike.user) == [5] * 4
    groups = {item: item % 4 for item in range(1, 81)}
    capped = model.recommend(5, groups=groups, max_per_group=1)
    assert sorted(capped.item % 4) == [0, 1, 2, 3]
    same(model.recommend(5, groups=pd.Series(groups), max_per_group=1), capped)


def test_the_factors_stand_apart_from_what_lists_add(model):
    tables = model.factors()
    assert model.item_factors.shape == (80, 6) and model.user_factors.shape == (300, 6)
    assert tables["links"].id.dtype == tables["links"].neighbour.dtype == tables["items"].id.dtype
