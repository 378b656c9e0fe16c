"""A shop's other questions: audiences, look-alikes, caps per group, and requests from the web."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from list_oracle import assert_is_top, lists_in, shop_log, unit
from support import exported, refusal, run, table, train, write_table

LINES = shop_log(5, users=120)
SEEN = {line[:2] for line in LINES}
ITEMS = sorted({item for _, item in SEEN})
KINDS = {
    "implicit": "--model implicit",
    "als": "--model als --links 20",
    "hmf": "--model hmf",
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    rows = [(user, item, 1 + sum((user + item).encode()) % 5, time) for user, item, time in LINES]
    log = write_table(folder / "log.tsv", rows, ("user", "item", "rating", "timestamp"))
    return {
        name: train(log, folder / f"{name}.h5", options, "--factors 8 --sweeps 3")
        for name, options in KINDS.items()
    }


def id_file(name, ids):
    Path(name).write_text("".join(f"{one}\n" for one in ids))
    return name


ORDERS = [
    ("implicit", "--top 9"),
    ("implicit", "--top 9 --include-seen"),
    ("implicit", "--top 9 --rank-by next --timeless"),
    ("als", "--top 9"),
    ("hmf", "--top 9 --rank-by rating"),
]


def whole_lists(model, options):
    return lists_in(run("recommend", model, options.replace("9", "9999"), "--min-ratings 1"))


@pytest.mark.parametrize(("name", "options"), ORDERS)
def test_an_audience_is_the_users_whose_lists_score_the_item_highest(models, name, options):
    whole, wanted = whole_lists(models[name], options), ITEMS[::-25]
    asking = ["audience", models[name], options, "--items", id_file("items.txt", [*wanted, "new"])]
    result = run(asking)
    assert list(table(result)[0]) == ["item", "user", "score", "position"]
    found = lists_in(result, "item", "user")
    assert list(found) == wanted and "1 of" in result.stderr
    for item, users in found.items():
        assert_is_top(users, {user: own[item] for user, own in whole.items() if item in own}, 9)
    assert run(asking, "--memory 1K", ranks=3).stdout == result.stdout


def test_an_audience_keeps_to_the_chosen_users(models):
    users = [f"u{n}" for n in range(12)]
    filters = ["--among", id_file("in.txt", users), "--exclude", id_file("out.txt", users[6:])]
    found = lists_in(run("audience", models["implicit"], filters, "--top 50"), "item", "user")
    assert {(user, item) for item, own in found.items() for user in own} == {
        (user, item) for user in users[:6] for item in ITEMS
    } - SEEN


@pytest.mark.parametrize(("side", "word"), [(0, "user"), (1, "item")])
def test_neighbours_on_either_side_keep_to_their_filters(models, side, word):
    rows = {name: unit(row) for name, row in exported(models["implicit"])[side].items()}
    names = sorted(rows)
    among, out = names[::2], [*names[::6], "unknown"]
    asking = ["similar", models["implicit"], f"--{word}s", id_file("asked.txt", names[:9])]
    asking += ["--among", id_file("in.txt", among), "--exclude", id_file("out.txt", out)]
    result = run(asking)
    for name, found in lists_in(result, word, "neighbour").items():
        assert_is_top(found, {x: rows[name] @ rows[x] for x in set(among) - {name, *out}}, 10)
    assert len(table(result)) == 90 and run(asking, ranks=2).stdout == result.stdout


def test_similar_takes_one_side(models):
    users = ["--users", id_file("users.txt", ["u1"])]
    assert "not both" in refusal("similar", models["als"], users, "--items users.txt")
    assert "is for items" in refusal("similar", models["als"], users, "--rank-by next")


@pytest.mark.parametrize(("name", "options"), ORDERS)
@pytest.mark.parametrize(("groups", "most"), [(12, 1), (3, 2)])
def test_a_capped_list_is_the_whole_one_without_what_exceeds_a_cap(
    models, name, options, groups, most
):
    random = np.random.default_rng(groups)
    group_of = {item: f"brand {random.integers(groups)}" for item in ITEMS[groups > 3 and 40 :]}
    write_table("groups.tsv", group_of.items(), ("item", "brand"))
    caps = f"--groups groups.tsv --max-per-group {most} --min-ratings 1"
    result = run("recommend", models[name], options, caps)
    found = lists_in(result)
    for user, whole in whole_lists(models[name], options).items():
        taken, expected = Counter(), []
        for item, score in whole.items():
            taken[group_of.get(item, item)] += 1
            expected += [(item, score)] * (taken[group_of.get(item, item)] <= most)
        assert list(found[user].items()) == expected[:9]
    assert (
        run("recommend", models[name], options, caps, "--memory 1K", ranks=2).stdout
        == result.stdout
    )


def test_caps_hold_for_unknown_users_and_bad_groups_are_refused(models):
    asking = ["recommend", models["als"], "--users", id_file("users.txt", ["stranger"])]
    write_table("groups.tsv", [(item, len(item)) for item in ITEMS], ("item", "group"))
    lines = table(run(asking, "--groups groups.tsv --max-per-group 1"))
    assert sorted(len(line["item"]) for line in lines) == [2, 3, 4]
    assert "go together" in refusal(asking, "--groups groups.tsv")
    for rows, cause in [
        ([(ITEMS[0], "a"), (ITEMS[0], "b")], "two groups"),
        ([("x", "a")], "none of"),
    ]:
        write_table("bad.tsv", rows, ("item", "group"))
        assert cause in refusal(asking, "--groups bad.tsv --max-per-group 1")


@pytest.mark.parametrize("text", ["", "user,item,rating\n", "user,item,rating\nguest,new,5\n"])
@pytest.mark.parametrize("name", ["implicit", "als"])
def test_an_empty_history_or_one_of_new_items_gets_the_list_of_an_unknown_user(models, name, text):
    asking = ["recommend", models[name], "--users", id_file("users.txt", ["guest"])]
    expected = run(asking)
    Path("history.csv").write_text(text)
    assert run(asking, "--history history.csv", ranks=2).stdout == expected.stdout
    unnamed = lists_in(run("recommend", models[name], "--history history.csv"))
    assert list(unnamed.values()) == [lists_in(expected)["guest"]]


def test_a_whole_file_whose_ids_match_nothing_is_refused(models):
    write_table("history.tsv", [(n % 3, f"sku{n}", 5) for n in range(30)])
    assert "none of the items" in refusal("recommend", models["als"], "--history history.tsv")
