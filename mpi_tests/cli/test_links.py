"""Links between items, and the lists of what comes next."""

from pathlib import Path

import numpy as np
import pytest
from list_oracle import (
    DAY,
    Counted,
    Scores,
    assert_is_top,
    exported_links,
    lists_in,
    shop_log,
    write_log,
)
from support import bits, exported, refusal, run, table, train, write_table

SMALL = "--model implicit --factors 12 --sweeps 3 --link-weight 0.2"
LINES = shop_log(1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """By the name of the column that gives the order, if any."""
    folder = tmp_path_factory.mktemp("links")
    numbered = [(user, item, time // DAY) for user, item, time in LINES]
    return {
        time: train(write_log(folder / f"{time}.tsv", lines, time), folder / f"{time}.h5", SMALL)
        for time, lines in [("timestamp", LINES), ("position", numbered), ("", LINES)]
    }


def assert_are_strongest(found, every, count):
    assert ((found > 0).sum(axis=1) == np.minimum((every > 0).sum(axis=1), count)).all()
    np.testing.assert_allclose(found[found > 0], every[found > 0], rtol=1e-3)
    strongest = [np.sort(links)[:, -count:] for links in (found, every)]
    np.testing.assert_allclose(*strongest, rtol=1e-3)


@pytest.mark.parametrize("time", ["timestamp", "position", ""])
def test_links_are_the_strongest_by_brute_force(models, time):
    counted = Counted(LINES, exported(models[time])[1])
    every = counted.links(is_in_order=time != "")
    assert (every > 0).sum(axis=1).max() > 100
    assert_are_strongest(exported_links(models[time], counted.place), every, 100)
    few = train(write_log("log.tsv", LINES, time), "few.h5", SMALL, "--links 3", ranks=3)
    assert_are_strongest(exported_links(few, counted.place), every, 3)


def test_picks_at_one_time_are_linked_alike_both_ways():
    lines = [(user, item, time) for user in "uvw" for item, time in [("a", 1e9), ("b", 1e9)]]
    lines += [(user, item, time) for user in "xyz" for item, time in [("c", 1e9), ("d", 2e9)]]
    model = train(write_log("log.tsv", lines), "model.h5", "--model implicit")
    links = exported_links(model, {item: i for i, item in enumerate("abcd")}) * 8**0.9 / 2.2
    expected = [[0, 0.65, 0, 0], [0.65, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0.3, 0]]
    np.testing.assert_allclose(links, expected, rtol=1e-4)


@pytest.mark.parametrize("time", ["timestamp", ""])
def test_busy_users_and_items_give_the_same_bits_on_any_ranks_and_in_any_memory(time):
    """Item 0 has more picks than get a window, and the bot more than anyone has a say with."""
    random = np.random.default_rng(2)
    lines = [("bot", item, 1e9 + item % 50) for item in range(5000)]
    for user in range(9000):
        items = [0, 1 + user % 2, *random.integers(3, 5000, 100 if user < 200 else 4)]
        lines += [(user, item, 1e9 + step // 2) for step, item in enumerate(items)]
    log, options = write_log("log.tsv", lines, time), "--model implicit --factors 2 --sweeps 1"
    expected = bits(train(log, "one.h5", options, "--threads 1 --links 4"))
    for ranks, resources in [(1, "--memory 1K"), (2, "--threads 2"), (5, "--memory 1K")]:
        assert (
            bits(train(log, f"{ranks}.h5", options, resources, "--links 4", ranks=ranks))
            == expected
        )
    # The picks that are left stand for all.
    links = exported_links("one.h5", {str(item): item for item in range(5000)})
    each = 0.65 / 9005**0.5 / 4505**0.4 if time else 6**-0.75 / 9005**0.65 / 4505**0.35
    assert links[0, 1:3] == pytest.approx(4500 * each, rel=0.1)


@pytest.mark.parametrize("time", ["timestamp", ""])
def test_lists_add_the_links_and_stay_exact(models, time):
    scores = Scores(models[time], LINES)
    asking = ["recommend", models[time], "--timeless --top 7"]
    result = run(asking)
    assert "timeless; with links" in result.stderr
    for user, found in lists_in(result).items():
        seen = {item for name, item, _ in LINES if name == user}
        assert_is_top(found, {i: x for i, x in scores.of(user).items() if i not in seen}, 7)
    # The items then pass by in several blocks, and the users in several batches.
    assert run(asking, "--memory 1K", ranks=3).stdout == result.stdout


@pytest.mark.parametrize(
    "options", ["--rank-by next", "--include-seen", "--rank-by next --include-seen"]
)
def test_any_choice_of_items_is_ranked_as_in_the_whole_list(models, options):
    users = [f"u{user}" for user in range(20)]
    Path("users.txt").write_text("\n".join(users))
    asking = ["recommend", models["timestamp"], "--users users.txt", options]
    whole = lists_in(run(asking, "--top 1000"))
    items = sorted(exported(models["timestamp"])[1])
    for step in (3, 40):
        chosen = items[::step]
        Path("items.txt").write_text("\n".join(chosen))
        write_table("pairs.tsv", [(u, i) for u in users for i in chosen], ("user", "item"))
        expected = {u: [x for x in own.items() if x[0] in chosen][:5] for u, own in whole.items()}
        for choice in ("--items items.txt", "--candidates pairs.tsv --memory 1K"):
            found = lists_in(run(asking, choice, "--top 5"))
            assert {user: list(own.items()) for user, own in found.items()} == expected


@pytest.mark.parametrize("time", ["timestamp", "position"])
@pytest.mark.parametrize("repeats", [False, True])
def test_what_comes_next_for_stored_users(models, time, repeats):
    scores = Scores(models[time], LINES)
    result = run("recommend", models[time], "--rank-by next", ["--include-seen"] * repeats)
    for user, found in lists_in(result).items():
        seen = {item for name, item, _ in LINES if name == user and not repeats}
        every = scores.of(user, trend=time == "timestamp", is_next=True, repeats=repeats)
        assert_is_top(found, {i: x for i, x in every.items() if i not in seen}, 10)


@pytest.mark.parametrize("time", ["timestamp", "position", ""])
def test_a_session_is_in_the_order_of_its_lines_or_of_its_positions(models, time):
    scores = Scores(models[time], LINES)
    counted, asking = scores.counted, ["recommend", models[time], "--rank-by next --timeless"]
    session = [item for item in counted.items if ("u3", item) not in {x[:2] for x in LINES}][:5]
    users = ["guest", "u3"] if time else ["guest"]
    lines = [(user, item, n + 1) for n, item in enumerate(session) for user in users]
    result = run(asking, "--history", write_log("lines.tsv", lines, ""), ranks=2)
    by_position = run(asking, "--history", write_log("numbered.tsv", lines[::-1], "position"))
    assert lists_in(by_position) == lists_in(result)
    for user in users:
        history = [(counted.place[item], 1, 0) for item in reversed(session)]
        history += counted.histories.get(user, [])
        every = scores.of(user, history, is_next=True)
        for item, _, _ in history:
            del every[counted.items[item]]
        assert_is_top(lists_in(result)[user], every, 10)


def test_what_follows_an_item_is_the_list_of_a_session_of_that_item(models):
    model = models["timestamp"]
    follows = lists_in(run("similar", model, "--rank-by next", ranks=2), "item", "neighbour")
    sessions = write_table("sessions.tsv", [(item, item) for item in follows], ("user", "item"))
    assert follows == lists_in(
        run("recommend", model, "--rank-by next --timeless --history", sessions)
    )


@pytest.mark.parametrize("kind", ["implicit", "als --links 5", "bayes --links 5 --sweeps 6"])
def test_any_model_learns_a_chain_of_items(kind):
    lines = [(u, (7 * u + n) % 60, 1 + (u + n) % 5, n + 1) for u in range(200) for n in range(8)]
    log = write_table("log.tsv", lines, ("user", "item", "rating", "step"))
    result = run("train", log, "-o", "model.h5", f"--model {kind} --factors 4")
    assert "what follows each item" in result.stderr
    lists = lists_in(run("recommend", "model.h5", "--rank-by next --top 1"))
    assert all(list(own) == [str((7 * int(user) + 8) % 60)] for user, own in lists.items())


@pytest.mark.parametrize("options", ["--timeless", "--rank-by next --timeless --include-seen"])
def test_explanations_add_up_to_the_score_with_the_links(models, options):
    Path("users.txt").write_text("u1\nu2\nu3\n")
    asking = ["recommend", models["timestamp"], "--users users.txt", options]
    lines = table(run(asking, "--explain 64", ranks=2))
    assert [x["score"] for x in lines] == [x["score"] for x in table(run(asking))]
    for line in lines:
        total = sum(float(line[f"contribution{n}"]) for n in range(1, 65))
        assert total == pytest.approx(float(line["score"]), rel=1e-3)


def test_fold_in_links_new_items_and_leaves_the_links_alone_for_new_users(models):
    model = models[""]
    place = {item: i for i, item in enumerate(exported(model)[1])}
    guests = [(f"new{user}", item, 0) for user, item, _ in LINES[:300]]
    run("fold-in", model, write_log("guests.tsv", guests, ""), "-o", "guests.h5")
    assert (exported_links("guests.h5", place) == exported_links(model, place)).all()

    fresh = [(user, f"new{item}", 0) for user, item, _ in LINES[::40]]
    run("fold-in", model, write_log("fresh.tsv", fresh, ""), "-o", "folded.h5", ranks=3)
    counted = Counted(LINES + fresh, exported("folded.h5")[1])
    assert_are_strongest(exported_links("folded.h5", counted.place), counted.links(False), 100)


def test_without_history_the_links_stay_with_their_items_among_new_ones(models):
    bare = train(write_log("log.tsv", LINES, ""), "bare.h5", SMALL, "--no-history")
    fresh = [(f"guest{n}", item, 0) for n in range(40) for item in (LINES[0][1], f"new{n}")]
    run("fold-in", bare, write_log("fresh.tsv", fresh, ""), "-o", "folded.h5", ranks=2)
    place = {item: i for i, item in enumerate(exported("folded.h5")[1])}
    found, new = exported_links("folded.h5", place), [place[f"new{n}"] for n in range(40)]
    assert (found[new].argmax(axis=1) == place[LINES[0][1]]).all()
    found[new] = 0
    assert (found == exported_links(models[""], place)).all()


def test_a_forgotten_user_leaves_no_links(models):
    Path("users.txt").write_text("u5\n")
    run("fold-in", models[""], "--forget users.txt -o", "model.h5")
    place = {item: i for i, item in enumerate(exported("model.h5")[1])}
    rest = [line for line in LINES if line[0] != "u5"]
    retrained = train(write_log("rest.tsv", rest, ""), "rest.h5", SMALL)
    assert (exported_links("model.h5", place) == exported_links(retrained, place)).all()


def test_links_are_off_for_rating_models_and_need_the_interest(data):
    run("export", train(data.train, "model.h5", "--sweeps 1"), "-o", "tables")
    assert sorted(path.name for path in Path("tables").glob("*.tsv")) == ["items.tsv", "users.tsv"]
    assert "leave out --no-interest" in refusal(
        "train", data.train, "-o", "x.h5", "--links 5 --no-interest"
    )
