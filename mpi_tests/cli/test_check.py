"""`check` lets an ordinary day pass, and stops a spoiled one."""

import json

import numpy as np
import pandas as pd
import pytest
from support import run, train

DAY = 86400


def days_of_a_shop(count):
    """Customers with one of eight tastes, of whom more join every day."""
    rng = np.random.default_rng(1)
    days = []
    for day in range(count):
        lines = rng.integers(500, 1500)
        users = rng.integers(0, 400 + 5 * day, lines)
        items = np.where(rng.random(lines) < 0.8, users % 8, rng.integers(0, 8, lines))
        items = items * 40 + rng.integers(0, 40, lines)
        liking = np.clip(np.round(1.5 + items % 4 + rng.normal(0, 0.5, lines)), 1, 5)
        times = 1_700_006_400 + day * DAY + np.sort(rng.integers(0, DAY, lines))
        columns = {"user": users, "item": 1000 + items, "value": liking, "timestamp": times}
        days.append(pd.DataFrame(columns))
    return days


def with_bots(day):
    bots = day.sample(3000, replace=True, random_state=1)
    return pd.concat([day, bots.assign(user=[f"bot{i}" for i in range(3000)])])


SPOILED = {
    "days_after_latest": lambda day: day.assign(timestamp=day.timestamp + 365 * DAY),
    "typical_count|mean": lambda day: day.assign(value=day.value * 1000),
    "new_users": with_bots,
    "unknown_item_share": lambda day: day.assign(item="sku-" + day.item.astype(str)),
    "unknown_user_share": lambda day: day.assign(user=day.item, item=day.user),
    "own_item_preferred|rmse": lambda day: day.assign(item=np.roll(day.item, 7)),
    "ratings": lambda day: day.head(len(day) // 20),
    "dated_share": lambda day: day.drop(columns="timestamp"),
}


@pytest.mark.parametrize("model", ["implicit", "als"])
def test_only_a_spoiled_day_departs(model):
    def saved(lines, name):
        lines.rename(columns={"value": "rating"}).to_csv(name, index=False)
        return name

    days = days_of_a_shop(33)
    train(saved(pd.concat(days[:30]), "past.csv"), "m.h5", f"--model {model} --factors 8")
    for day in days[30:]:
        ordinary = run("check", "m.h5", saved(day, "day.csv"), "--json").stdout
    assert run("check", "m.h5", "day.csv", "--json", ranks=3).stdout == ordinary
    pairs = len(days[-1].drop_duplicates(["user", "item"]))
    assert json.loads(ordinary)["figures"]["ratings"]["new"] == pairs

    for figures, spoil in SPOILED.items():
        result = run("check", "m.h5", saved(spoil(days[30]), "day.csv"), code=3)
        departing = {line.split()[0] for line in result.stdout.splitlines() if "departs" in line}
        assert departing & set(figures.split("|")), result.stdout

    # A job that is run again finds its day in the model.
    assert json.loads(run("check", "m.h5", "past.csv", "--json").stdout)["already_added"] == 1
