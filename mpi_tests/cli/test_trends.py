"""Lists for the time after training: trends, recent popularity and repeats."""

from pathlib import Path

import numpy as np
import pytest
from list_oracle import DAY, Counted, Scores, assert_is_top, lists_in, shop_log, unit, write_log
from support import bits, exported, refusal, run, table, train, write_table

SMALL = "--model implicit --factors 16 --sweeps 3 --link-weight 0.2"
LINES = shop_log(3)
CUT = DAY * 19050


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trends")
    return train(write_log(folder / "log.tsv", LINES), folder / "model.h5", SMALL)


def strangers_list(model, *options):
    Path("stranger.txt").write_text("stranger\n")
    return lists_in(run("recommend", model, "--users stranger.txt --top 9999", *options))[
        "stranger"
    ]


def recent_picks(lines):
    counted = Counted(lines, {item for _, item, _ in lines})
    return pytest.approx(
        dict(zip(counted.items, counted.of_light_users, strict=True)), rel=1e-4, abs=1e-4
    )


@pytest.mark.parametrize("repeats", [False, True])
def test_lists_weigh_the_trend_and_stay_exact(model, repeats):
    scores, asking = Scores(model, LINES), ["recommend", model, ["--include-seen"] * repeats]
    result = run(asking)
    assert "for the time after 2022-03-08" in result.stderr
    for user, found in lists_in(result).items():
        seen = {item for name, item, _ in LINES if name == user and not repeats}
        every = scores.of(user, trend=True, repeats=repeats)
        assert_is_top(found, {i: x for i, x in every.items() if i not in seen}, 10)
    assert run(asking, "--memory 1K", ranks=3).stdout == result.stdout


@pytest.mark.parametrize("kind", ["als", "hmf", "bayes"])
def test_a_blend_takes_the_interest_with_its_trend(kind):
    rows = [(user, item, 1 + len(user + item) % 5, time) for user, item, time in LINES]
    log = write_table("log.tsv", rows, ("user", "item", "rating", "timestamp"))
    model = train(log, "model.h5", f"--model {kind} --factors 4 --sweeps 4")
    Path("users.txt").write_text("u7\n")
    asking = ["recommend", model, "--users users.txt --include-seen --min-ratings 1"]
    rating, old_interest, old_blend, interest, blend = (
        lists_in(run(asking, "--top 9999", f"--rank-by {order}"))["u7"]
        for order in ("rating", "interest --timeless", "blend --timeless", "interest", "blend")
    )
    counted = Counted(LINES, interest)
    old, new = (np.array([own[item] for item in interest]) for own in (old_interest, interest))
    rest = new - old * counted.trend
    np.testing.assert_allclose(unit(rest), unit(counted.recent), atol=1e-4)
    # The rating puts the same factor on both.
    item = max(old_interest, key=old_interest.get)
    assert blend[item] / interest[item] == pytest.approx(old_blend[item] / old_interest[item], 1e-4)
    assert list(lists_in(run(asking, "--top 5"))["u7"].items()) == list(blend.items())[:5]
    assert lists_in(run(asking, "--top 9999 --rank-by rating --timeless"))["u7"] == rating


def test_an_unknown_user_gets_what_is_popular_now(model):
    assert strangers_list(model) == recent_picks(LINES)
    counted = Counted(LINES, {item for _, item, _ in LINES})
    assert strangers_list(model, "--timeless") == dict(
        zip(counted.items, counted.picks, strict=True)
    )


def test_timeless_lists_are_those_of_a_model_without_times():
    options = "--model implicit --factors 8 --sweeps 2 --links 0"
    timed, untimed = (
        train(write_log(f"{t}x.tsv", LINES, t), f"{t}x.h5", options) for t in ("timestamp", "")
    )
    result = run("recommend", untimed, "--include-seen")
    assert "timeless" in result.stderr
    assert run("recommend", timed, "--include-seen --timeless").stdout == result.stdout
    never = train("timestampx.tsv", "never.h5", options, "--timeless")
    assert bits(never) == bits(untimed) != bits(timed)


@pytest.mark.parametrize(
    ("name", "number", "is_clock"),
    [
        ("position", lambda day, step: day, False),
        ("time", lambda day, step: step, False),
        ("time", lambda day, step: day, True),
    ],
)
def test_positions_have_no_trend_but_numbered_days_do(name, number, is_clock):
    steps, lines = {}, []
    for user, item, time in LINES:
        steps[user] = steps.get(user, 0) + 1
        lines.append((user, item, number(time // DAY - 19000, steps[user])))
    model = train(write_log("log.tsv", lines, name), "model.h5", SMALL)
    assert ("with the trend" in run("recommend", model).stderr) == is_clock


def test_a_bot_and_a_mistyped_year_do_not_decide_the_trend(model):
    before = list(strangers_list(model))[:10]
    last = max(time for _, _, time in LINES)
    bot = [("bot", f"junk{n}", last + DAY) for n in range(40_000)] + [("bot", "i1", last)]
    for name, more in (("bot", bot), ("year", [("u1", "i1", last + 4000 * DAY)])):
        run("fold-in", model, write_log(f"{name}.tsv", more), "-o", f"{name}.h5")
        assert len(set(before) & set(list(strangers_list(f"{name}.h5"))[:10])) >= 8


def test_fold_in_and_warm_starts_bring_the_trend_up_to_date():
    old = write_log("old.tsv", [line for line in LINES if line[2] < CUT])
    new = write_log("new.tsv", [line for line in LINES if line[2] >= CUT])
    model = train(old, "old.h5", SMALL)
    run("fold-in", model, new, "-o", "folded.h5", ranks=2)
    run("train", model, new, "-o", "warm.h5", "--init", model)
    assert strangers_list("folded.h5") == strangers_list("warm.h5") == recent_picks(LINES)
    # A few lines of known items take another way through fold-in where there is no trend.
    few = [(f"guest{n}", LINES[0][1], CUT) for n in range(50)]
    run("fold-in", model, write_log("few.tsv", few), "-o", "few.h5")
    assert next(iter(strangers_list("few.h5"))) == LINES[0][1]


def test_without_history_the_earlier_trend_fades():
    old, new = ([line for line in LINES if (line[2] < CUT) == is_old] for is_old in (True, False))
    new = [(f"new{user}", item, time) for user, item, time in new]
    bare = train(write_log("old.tsv", old), "bare.h5", SMALL, "--no-history")
    run("fold-in", bare, write_log("new.tsv", new), "-o", "folded.h5")
    found = strangers_list("folded.h5", "--include-seen")
    assert found == pytest.approx(recent_picks(old + new).expected, abs=0.1)
    # Ratings from long ago are no news.
    late = [(f"late{n}", LINES[0][1], DAY * 19001) for n in range(500)]
    run("fold-in", "folded.h5", write_log("late.tsv", late), "-o", "late.h5")
    assert strangers_list("late.h5", "--include-seen") == pytest.approx(found, abs=1e-3)


def test_without_history_late_picks_count_and_none_counts_twice():
    bare = train(write_log("log.tsv", LINES), "bare.h5", SMALL, "--no-history")
    before, last = strangers_list(bare, "--include-seen"), max(time for _, _, time in LINES)
    run("fold-in", bare, write_log("again.tsv", LINES[:2000]), "-o", "again.h5", "--refit")
    assert strangers_list("again.h5", "--include-seen") == before

    item = LINES[0][1]
    run("fold-in", bare, write_log("typo.tsv", [("x", item, last + 4000 * DAY)]), "-o", "typo.h5")
    for lateness in (0, 7200):
        late = [(f"late{n}", item, last - lateness) for n in range(100)]
        run("fold-in", "typo.h5", write_log("late.tsv", late), "-o", "late.h5", "--overwrite")
        assert 80 < strangers_list("late.h5", "--include-seen")[item] < 102 + before[item]
    assert "needs the users' items" in refusal("recommend", bare, "--include-seen --rank-by next")


def test_undated_lines_that_are_folded_in_are_the_latest(model):
    item = next(item for _, item, _ in LINES if ("u3", item) not in {line[:2] for line in LINES})
    undated = write_log("new.tsv", [("u3", item, 1)], "")
    Path("users.txt").write_text("u3\n")
    asking = "--users users.txt --rank-by next"
    run("fold-in", model, undated, "-o", "folded.h5")
    expected = lists_in(run("recommend", model, asking, "--history", undated))
    assert lists_in(run("recommend", "folded.h5", asking)) == expected
    numbered = write_log("numbered.tsv", [("u3", item, 1)], "position")
    assert "has positions" in refusal("fold-in", model, numbered, "-o", "other.h5")


def test_exported_vectors_give_the_scores_of_the_lists():
    model = train(
        write_log("log.tsv", LINES), "model.h5", "--model implicit --factors 16 --links 0"
    )
    exported(model)
    users, items = (
        {
            x.pop("id"): np.array(list(x.values()), float)
            for x in table(Path(f"{model}.export/lists-{side}.tsv"))
        }
        for side in ("users", "items")
    )
    for user, found in lists_in(run("recommend", model)).items():
        assert found == pytest.approx({item: users[user] @ items[item] for item in found}, rel=1e-4)


def test_explanations_leave_out_only_recent_popularity(model):
    Path("users.txt").write_text("u1\n")
    lines = table(run("recommend", model, "--users users.txt --include-seen --explain 64"))
    scores = Scores(model, LINES)
    size = np.sqrt(scores.squares @ scores.users["u1"] ** 2)
    for line in lines:
        recent = 0.4 * size * unit(scores.counted.recent)[scores.counted.place[line["item"]]]
        total = sum(float(line[f"contribution{n}"]) for n in range(1, 65))
        assert total + recent == pytest.approx(float(line["score"]), rel=1e-3)
