"""Features of users and items: new rows, useless columns, and the equations."""

from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from support import (
    by_row,
    exported,
    predictions,
    ratings_in,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

MODELS = {
    "als": "--factors 6",
    "als-fixed": "--factors 6 --lambda 0.5",
    "bayes": "--model bayes --factors 6 --sweeps 30",
    "implicit": "--model implicit --factors 16",
    "hmf": "--model hmf --factors 4 --sweeps 4",
}
ITEM_COLUMNS, USER_COLUMNS = ("item", "genres", "price"), ("user", "club")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A user's club says which genres the user picks and likes, and cheap items please everyone.

    Items from 160 on, and users from 360 on, have no training ratings.
    """
    folder, random = tmp_path_factory.mktemp("shop"), np.random.default_rng(1)
    genres = [random.choice(8, 1 + item % 2, replace=False) for item in range(200)]
    prices = random.normal(size=200)
    rows = []
    for user in range(400):
        fits = np.array([user % 8 in own for own in genres])
        odds = 1 + 12 * fits
        for item in random.choice(200, 30, replace=False, p=odds / odds.sum()):
            score = 2.4 + 1.3 * fits[item] - 0.5 * prices[item] + random.normal(0, 0.5)
            rows.append((user, item, np.clip(round(score), 1, 5)))
    is_test = [u >= 360 or i >= 160 or random.random() < 0.1 for u, i, _ in rows]
    items = [(i, "|".join(f"g{g}" for g in own), prices[i]) for i, own in enumerate(genres)]
    noise = [
        (i, f"a{random.integers(9)}|b{random.integers(40)}", random.normal()) for i in range(200)
    ]
    return SimpleNamespace(
        folder=folder,
        train=write_table(
            folder / "train.tsv", [r for r, t in zip(rows, is_test, strict=True) if not t]
        ),
        test=write_table(folder / "test.tsv", [r for r, t in zip(rows, is_test, strict=True) if t]),
        item_rows=items,
        items=write_table(folder / "items.tsv", items, ITEM_COLUMNS),
        noise=write_table(folder / "noise.tsv", noise, ITEM_COLUMNS),
        users=write_table(
            folder / "users.tsv", [(u, f"c{u % 8}") for u in range(400)], USER_COLUMNS
        ),
    )


@pytest.fixture(scope="module")
def trained(shop):
    def model(name):
        path = shop.folder / f"{name}.h5"
        if not path.exists():
            tables = ["--user-features", shop.users, "--item-features", shop.items]
            train(shop.train, path, MODELS[name], tables)
        return path

    return model


@pytest.mark.parametrize("name", ["als", "als-fixed", "bayes"])
def test_features_predict_new_users_and_items_and_noise_does_no_harm(shop, trained, name):
    found = report("evaluate", trained(name), shop.test)
    # With fewer factors than clubs, chance decides how many of them `als` keeps.
    options = "--factors 12" if name == "als" else MODELS[name]
    plain = report("evaluate", train(shop.train, "plain.h5", options), shop.test)
    noisy = train(shop.train, "noisy.h5", options, "--item-features", shop.noise)
    noisy = report("evaluate", noisy, shop.test)
    for kind in ("new_users", "new_items"):
        assert found[kind]["rmse"] < 0.8 * plain[kind]["rmse"]
    for kind in ("known", "new_items"):
        assert noisy[kind]["rmse"] < 1.02 * plain[kind]["rmse"]

    rows = np.array(ratings_in(shop.test), float)
    errors = predictions(trained(name), shop.test) - rows[:, 2]
    new_user, new_item = rows[:, 0] >= 360, rows[:, 1] >= 160
    kinds = {"known": ~new_user & ~new_item, "new_users": new_user, "new_items": new_item}
    for kind, chosen in kinds.items():
        assert found[kind]["count"] == plain[kind]["count"] == chosen.sum()
        assert found[kind]["rmse"] == pytest.approx(np.sqrt(np.mean(errors[chosen] ** 2)))


@pytest.mark.parametrize("name", ["implicit", "als", "hmf"])
def test_rows_without_ratings_are_listed_and_found(shop, trained, name):
    model = trained(name)
    found = report("evaluate", model, shop.test, "--top 5", ranks=2)
    write_table("new.tsv", [(item,) for item in range(160, 200)], ("item",))
    lists = table(run("recommend", model, "--top 5 --items new.tsv"))
    assert {line["source"] for line in lists} == {"model"}
    wanted = by_row([row for row in ratings_in(shop.test) if int(row[1]) >= 160], 0)
    hits = [
        sum(line["user"] == user and line["item"] in items for line in lists) / len(items)
        for user, (items, _) in wanted.items()
    ]
    assert found["new_items"]["recall"] == pytest.approx(np.mean(hits)) and np.mean(hits) > 0.35
    assert found["new_users"]["precision"] > 0.4

    genres = {str(item): set(tags.split("|")) for item, tags, _ in shop.item_rows}
    near = table(run("similar", model, "--top 3"))
    pairs = [(x["item"], x["neighbour"]) for x in near if int(x["neighbour"]) >= 160]
    assert len(pairs) > 20 and np.mean([bool(genres[a] & genres[b]) for a, b in pairs]) > 0.9


def test_rows_solve_their_equations_around_the_features(shop):
    options = "--factors 5 --lambda 0.5 --solver cholesky --sweeps 60 --tolerance 0 --no-interest"
    model = train(shop.train, "model.h5", options, "--item-features", shop.items, ranks=3)
    with h5py.File(model) as file:

        def rows(name, ids):
            text, ends = file[f"{ids}/id_bytes"][:].tobytes().decode(), file[f"{ids}/id_offsets"][:]
            values = np.c_[file[f"parts/0/{name}/vectors"], file[f"parts/0/{name}/extras"]]
            return {
                text[a:b]: x for a, b, x in zip(ends, ends[1:], values.astype(float), strict=False)
            }

        users, items = rows("users", "users"), rows("items", "items")
        shifts, weights = rows("item_shifts", "items"), rows("item_features", "features/items")
        offset, unit = file.attrs["offset"], file.attrs["unit"]

    uses = {
        g: sum(g in tags.split("|") for _, tags, _ in shop.item_rows)
        for g in (f"g{n}" for n in range(8))
    }
    of_price = []
    for item, tags, price in shop.item_rows:
        rarity = np.log1p([200 / uses[tag] for tag in tags.split("|")])
        of_tags = rarity @ [weights[f"genres={tag}"] for tag in tags.split("|")]
        of_price.append((price, (shifts[str(item)] - of_tags / np.linalg.norm(rarity))[-1]))
    assert np.corrcoef(np.transpose(of_price))[0, 1] < -0.9999

    for item, (raters, values) in by_row(ratings_in(shop.train), 1).items():
        fixed = np.array([users[user] for user in raters])
        z, ridge = np.c_[fixed[:, :-1], np.ones(len(fixed))], 0.5 * np.sqrt(len(fixed))
        right = z.T @ ((values - offset) / unit - fixed[:, -1]) + ridge * shifts[item]
        assert items[item] == pytest.approx(
            np.linalg.solve(z.T @ z + ridge * np.eye(6), right), abs=5e-3
        )


@pytest.mark.parametrize("name", ["als", "bayes", "implicit", "hmf"])
def test_fold_in_and_history_take_features(shop, trained, name):
    model = trained(name)
    _, tags, price = shop.item_rows[170]
    write_table("items.tsv", [("twin", tags + "|unheard", price), (3, "g0", 9)], ITEM_COLUMNS)
    write_table("users.tsv", [("ann", "c2"), ("bob", "c5")], USER_COLUMNS)
    fresh = write_table("fresh.tsv", [("bob", 1, 5), ("bob", 2, 1)])
    run("fold-in", model, "-o", "items.h5", "--item-features items.tsv", ranks=2)
    run("fold-in", model, fresh, "-o", "users.h5", "--user-features users.tsv", ranks=3)

    # In bayes, a later row starts with the mean noise, and an earlier one with the prior's.
    slack = 0.06 if name == "bayes" else 1e-3

    def asked(source, pairs):
        return predictions(source, write_table("pairs.tsv", pairs, ("user", "item")))

    for new, old in (("twin", 170), (3, 3)):
        expected = asked(model, [(user, old) for user in range(50)])
        assert asked("items.h5", [(user, new) for user in range(50)]) == pytest.approx(
            expected, abs=slack
        )
    expected = asked(model, [(362, item) for item in range(200)])
    assert asked("users.h5", [("ann", item) for item in range(200)]) == pytest.approx(
        expected, abs=slack
    )

    write_table("both.tsv", [("bob",), ("ann",)], ("user",))
    served = table(
        run(
            "recommend",
            model,
            "--user-features users.tsv --history",
            fresh,
            ranks=2,
        )
    )
    folded = table(run("recommend", "users.h5", "--users both.tsv"))
    assert [line.pop("source") for line in served] == ["history"] * 10 + ["features"] * 10
    assert served == [{k: v for k, v in line.items() if k != "source"} for line in folded]


@pytest.mark.parametrize("name", ["als", "als-fixed", "implicit"])
def test_training_does_not_settle_before_the_features_act(shop, name):
    train(shop.train, "model.h5", MODELS[name], "--tolerance 0.9 --item-features", shop.items)
    assert report("info", "model.h5")["sweeps_done"] == 5


def test_warm_starts_keep_the_gain(shop, trained):
    model, tables = trained("als"), ["--user-features", shop.users, "--item-features", shop.items]
    first = report("evaluate", model, shop.test)["rmse"]
    for night in range(4):
        model = train(shop.train, f"{night}.h5", "--init", model, tables)
    assert report("evaluate", model, shop.test)["rmse"] < 1.003 * first


def test_an_item_gets_its_first_ratings(shop, trained):
    fresh = write_table("fresh.tsv", [(user, 170, 1) for user in range(100)])
    assert (
        "first ratings of 1 id" in run("fold-in", trained("als"), fresh, "-o", "folded.h5").stderr
    )
    assert predictions("folded.h5", fresh).mean() < predictions(trained("als"), fresh).mean() - 0.5
    assert report("info", "folded.h5")["items"] == 200
    again = train(trained("als"), "again.h5", MODELS["als"])
    assert [len(side) for side in exported(again)] == [360, 160]


def test_tables_that_cannot_be_meant_are_refused(shop, trained):
    def refused(rows, *options):
        write_table("items.tsv", rows, ITEM_COLUMNS)
        return refusal("train", shop.train, "-o", "x.h5", "--item-features items.tsv", *options)

    assert "more than one line" in refused(shop.item_rows + shop.item_rows[:1])
    assert "none of the 200 ids" in refused([(f"i{i}", *rest) for i, *rest in shop.item_rows])
    assert "--nonnegative" in refused(shop.item_rows, "--nonnegative")
    assert "--no-interest" in refused(shop.item_rows, "--model hmf --no-interest")
    assert "also an input" in refused(shop.item_rows, "--overwrite --log items.tsv")
    plain = train(shop.train, "plain.h5", "--sweeps 1")
    assert "knows no features" in refusal(
        "fold-in", plain, "-o", "x.h5", "--item-features", shop.items
    )
    assert "nothing to fold in" in refusal("fold-in", plain, "-o", "x.h5")
    other = ["train", shop.train, "-o", trained("als"), "--item-features", shop.noise]
    assert "--item-features was" in refusal(other)


@pytest.mark.parametrize("name", ["als", "bayes", "implicit", "hmf"])
def test_first_ratings_refine_what_features_say(shop, name):
    of_new = by_row([r for r in ratings_in(shop.test) if int(r[1]) >= 160 and int(r[0]) < 360], 1)
    first = [(users[0], item, values[0]) for item, (users, values) in of_new.items()]
    rest = [
        (user, item, value)
        for item, (users, values) in of_new.items()
        for user, value in zip(users[1:], values[1:], strict=True)
    ]
    write_table("first.tsv", first)
    write_table("rest.tsv", rest)
    options = [MODELS[name], "--item-features", shop.items]

    def measured(model):
        places = sum(
            int(line["item"]) >= 160 for line in table(run("recommend", model, "--top 30"))
        )
        return places, report("evaluate", model, "rest.tsv").get("rmse", 0)

    places, error = measured(train(shop.train, "cold.h5", options))
    assert places > 500
    run("fold-in", "cold.h5", "first.tsv", "-o", "folded.h5")
    for model in ("folded.h5", train([shop.train, "first.tsv"], "trained.h5", options)):
        now = measured(model)
        assert now[0] > places / 2 and now[1] < error + 0.01
