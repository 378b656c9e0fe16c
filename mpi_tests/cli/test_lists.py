"""recommend and similar, against brute force."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import by_row, exported, ratings_in, refusal, report, run, table, train, write_table


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """More items and users than a tile holds, and an implicit model of them without links."""
    folder = tmp_path_factory.mktemp("wide")
    run("generate", "--users 250 --items 700 --ratings 9000", "-o", folder / "all.tsv")
    run("split", folder / "all.tsv", "-o", folder, "--protocol weak")
    train(
        folder / "train.tsv",
        folder / "model.h5",
        "--model implicit --factors 19 --sweeps 4 --links 0",
    )
    return folder


def best_unseen(scores, seen, top):
    return sorted((item for item in scores if item not in seen), key=lambda item: -scores[item])[
        :top
    ]


def lists_in(result, key, value):
    lists = {}
    for line in table(result):
        lists.setdefault(line[key], []).append(line[value])
    return lists


def test_lists_match_brute_force(wide):
    users, items = exported(wide / "model.h5")
    seen = by_row(ratings_in(wide / "train.tsv"), 0)
    lists = lists_in(run("recommend", wide / "model.h5", "--memory 1K", ranks=2), "user", "item")
    assert lists.keys() == users.keys()
    for user, row in users.items():
        scores = {item: row @ other for item, other in items.items()}
        expected = best_unseen(scores, seen[user][0], 10)
        assert [scores[item] for item in lists[user]] == pytest.approx(
            [scores[item] for item in expected], abs=1e-6
        )


def test_similar_is_by_cosine(wide):
    items = {
        item: row / np.linalg.norm(row) for item, row in exported(wide / "model.h5")[1].items()
    }
    Path("items.txt").write_text("9\nunheard of\n2\n")
    result = run("similar", wide / "model.h5", "--top 4 --items items.txt", ranks=3)
    assert "1 of 3 items were unknown" in result.stderr
    lists = lists_in(result, "item", "neighbour")
    assert list(lists) == ["9", "2"]
    for item, neighbours in lists.items():
        assert neighbours == best_unseen(
            {name: items[item] @ row for name, row in items.items()}, [item], 4
        )
    first = table(result)[0]
    assert float(first["score"]) == pytest.approx(items["9"] @ items[first["neighbour"]], abs=1e-5)


def test_listed_users_and_items(wide):
    Path("users.txt").write_text("200\nstranger\n3\n")
    Path("items.txt").write_text("".join(f"{item}\n" for item in range(1, 700, 7)))
    result = run(
        "recommend", wide / "model.h5", "--users users.txt --items items.txt --top 3", ranks=3
    )
    assert lists_in(result, "user", "source") == {
        "200": ["model"] * 3,
        "stranger": ["popular"] * 3,
        "3": ["model"] * 3,
    }
    assert list(lists_in(result, "user", "item")) == ["200", "stranger", "3"]
    assert all(int(line["item"]) % 7 == 1 for line in table(result))
    counts = Counter(item for _, item, _ in ratings_in(wide / "train.tsv") if int(item) % 7 == 1)
    assert [counts[item] for item in lists_in(result, "user", "item")["stranger"]] == [
        n for _, n in counts.most_common(3)
    ]


def test_ties_break_the_same_way_everywhere():
    rows = [(user, f"twin{item}", 1) for user in "abc" for item in range(300)] + [("d", "other", 1)]
    model = train(
        write_table("twins.tsv", rows), "model.h5", "--model implicit --factors 2 --solver cholesky"
    )
    order = [item for item in exported(model)[1] if item != "other"]
    for ranks in (1, 3):
        assert (
            lists_in(run("recommend", model, "--memory 1K", ranks=ranks), "user", "item")["d"]
            == order[:10]
        )


def test_a_model_without_history_says_what_it_cannot_do(data):
    model = train(data.train, "model.h5", "--no-history --factors 4")
    assert "--include-seen" in refusal("recommend", model)
    assert len(table(run("recommend", model, "--include-seen"))) == 3000
    assert "--refit" in refusal("fold-in", model, data.test, "-o", "folded.h5")
    run("fold-in", model, write_table("new.tsv", [("new", "1", 4)]), "-o", "folded.h5", ranks=2)
    folded, before = report("info", "folded.h5"), report("info", model)
    assert (folded["users"], folded["ratings"]) == (301, before["ratings"] + 1)
    old = table(run("recommend", model, "--include-seen"))
    assert [
        line
        for line in table(run("recommend", "folded.h5", "--include-seen"))
        if line["user"] != "new"
    ] == old
