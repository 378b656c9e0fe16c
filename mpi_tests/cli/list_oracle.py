"""Trends, links and list scores by brute force, from the formulas of docs/methods.md."""

from pathlib import Path

import numpy as np
from support import exported, run, table, write_table

DAY = 86400


def shop_log(seed, users=250, items=700, days=60):
    """Lines of a user, an item and a time. Users have tastes, items have seasons, and some recur.

    No user has two pairs at one time, or more than a basket's 64."""
    random = np.random.default_rng(seed)
    season, kind = random.uniform(0, days, items), random.integers(0, 8, items)
    appeal = random.pareto(1.5, items) + 0.2
    lines = []
    for user in range(users):
        taste, own = np.where(kind == user % 8, 12, 1) * appeal, []
        for day in np.sort(random.choice(days, random.integers(1, 55), replace=False)):
            chances = taste * np.exp(-0.5 * ((season - day) / 8) ** 2)
            again = own and random.random() < 0.2
            own.append(
                random.choice(own) if again else random.choice(items, p=chances / sum(chances))
            )
            lines.append((f"u{user}", f"i{own[-1]}", DAY * (19000 + day)))
    return lines


def write_log(path, lines, time="timestamp"):
    return write_table(
        path,
        [line[: 3 if time else 2] for line in lines],
        ["user", "item", time][: 3 if time else 2],
    )


def unit(vector):
    return vector / max(np.linalg.norm(vector), 1e-300)


class Counted:
    """What a model counts. `histories` has each user's items, the latest first, with their counts
    and times."""

    def __init__(self, lines, items):
        self.items = list(items)
        self.place = {item: i for i, item in enumerate(self.items)}
        pairs = {}
        for user, item, time in lines:
            count, latest = pairs.get((user, self.place[item]), (0, time))
            pairs[user, self.place[item]] = count + 1, max(latest, time)
        self.histories = {}
        for (user, item), (count, time) in sorted(pairs.items(), key=lambda pair: -pair[1][1]):
            self.histories.setdefault(user, []).append((item, count, time))
        item, count, time = np.array([p for own in self.histories.values() for p in own]).T
        size = len(self.items)
        self.picks = np.bincount(item, minlength=size)
        age = (time[None, :] > np.unique(time)[:, None]).mean(axis=1)[
            np.searchsorted(np.unique(time), time)
        ]
        self.recent = np.bincount(item, 2 ** (-age / 0.03), size)
        length = np.array([len(own) for own in self.histories.values() for _ in own])
        self.of_light_users = np.bincount(
            item, 2 ** (-age / 0.03) * np.minimum(1, 16 / length), size
        )
        share = self.recent.sum() / len(item)
        self.trend = ((self.recent / share + 5) / (self.picks + 5)) ** 0.75
        self.least = np.array([count[item == i].min() for i in range(size)])
        recurs = count > self.least[item]
        self.recurring_share = recurs.mean()
        self.recurrence = (np.bincount(item, recurs, size) + 5 * recurs.mean()) / (self.picks + 5)

    def links(self, is_in_order):
        """All of them, from each row to each column."""
        sums, greatest = np.zeros((2, len(self.items), len(self.items)))
        for history in self.histories.values():
            own = [item for item, _, _ in reversed(history)]
            steps = np.arange(len(own))[None, :] - np.arange(len(own))[:, None]
            fading = 0.7 ** (abs(steps) - 1.0) * np.where(steps > 0, 1, 0.3) * (abs(steps) <= 8)
            terms = (steps != 0) * (fading if is_in_order else len(own) ** -0.75)
            places = np.ix_(own, own)
            sums[places] += terms
            greatest[places] = np.maximum(greatest[places], terms)
        sums -= 0.8 * greatest * is_in_order
        source, target = self.picks[:, None] + 5, self.picks[None, :] + 5
        return sums / (source**0.5 * target**0.4 if is_in_order else source**0.65 * target**0.35)


def exported_links(model, place):
    run("export", model, "-o", f"{model}.links", "--overwrite")
    links = np.zeros((len(place),) * 2)
    for line in table(Path(f"{model}.links/links.tsv")):
        links[place[line["id"]], place[line["neighbour"]]] = float(line["strength"])
    return links


class Scores:
    """Those of an `implicit` model that was trained on `lines` with the link weight 0.2."""

    def __init__(self, model, lines):
        self.users, items = exported(model)
        self.vectors = np.array(list(items.values()))
        self.squares = (self.vectors**2).sum(axis=0)
        self.counted = Counted(lines, items)
        self.links = exported_links(model, self.counted.place)

    def of(self, user, history=None, trend=False, is_next=False, repeats=False):
        """By item. A `history` is as in Counted."""
        counted = self.counted
        own, counts, _ = np.array(history or counted.histories[user]).T
        back = np.arange(len(own))
        is_late = back < 32
        if is_next:
            vector = (is_late / (1 + back)) @ self.vectors[own]
            linked = 0.3 * unit(((is_late * 0.6**back) @ np.sqrt(self.links[own])) ** 2)
        else:
            vector = self.users[user]
            weights = is_late * 0.8**back if trend else np.ones(len(own))
            count = np.count_nonzero(weights)
            linked = 0.2 * count / (count + 10) * unit(weights @ self.links[own])
        again = np.zeros(len(counted.items))
        if repeats:
            lately = is_late / (1 + back) if is_next else 2.0 ** (-2 * back / len(own))
            times = np.maximum(counts / counted.least[own], 1)
            again[own] = lately * (times**0.8 - 1 + 2 * counted.recurrence[own])
            again = 0.8 * min(1, 2.5 * counted.recurring_share**0.5) * unit(again)
        size = np.sqrt(self.squares @ vector**2)
        scores = self.vectors @ vector + size * (linked + again)
        if trend:
            scores = scores * counted.trend + 0.4 * size * unit(counted.recent)
        return dict(zip(counted.items, scores, strict=True))


def lists_in(result, owner="user", listed="item"):
    """Each list as its items' scores, in order."""
    lists = {}
    for line in table(result):
        lists.setdefault(line[owner], {})[line[listed]] = float(line["score"])
    return lists


def assert_is_top(found, scores, top):
    """`found` is the best of `scores`, but for rounding."""
    best = sorted(scores.values(), reverse=True)[:top]
    slack = 2e-4 * best[0]
    np.testing.assert_allclose(list(found.values()), best, rtol=1e-3, atol=slack)
    np.testing.assert_allclose([scores[item] for item in found], best, rtol=2e-3, atol=2 * slack)
