"""Candidates, exclusions and explanations, against brute force."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from support import by_row, exported, ratings_in, refusal, run, table, train, write_table

PAIR = ("user", "item")


@pytest.fixture(scope="module")
def models(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    options = {"als": "--factors 5", "implicit": "--model implicit --factors 5 --sweeps 4"}
    return {name: train(data.train, folder / f"{name}.h5", options[name]) for name in options}


def lists_of(result):
    lists = {}
    for line in table(result):
        lists.setdefault(line["user"], []).append((line["item"], line["score"]))
    return lists


@pytest.mark.parametrize("name", ["als", "implicit"])
def test_rules_pick_from_the_whole_ranking(data, models, name):
    random = np.random.default_rng(1)
    users = ["9", "stranger", "250", "31"]
    Path("users.txt").write_text("\n".join([*users, *users]))
    asking = ["recommend", models[name], "--users users.txt"]
    ranking = lists_of(run(asking, "--top 1000"))
    assert list(ranking) == users

    def some_pairs(path, count):
        pairs = [(user, str(item)) for user in users for item in random.integers(1, 125, count)]
        write_table(path, [pairs[i] for i in random.permutation(len(pairs))], PAIR)
        return set(pairs)

    def first(keep, top=7):
        lists = {user: [x for x in ranking[user] if keep(user, x[0])][:top] for user in users}
        return {user: places for user, places in lists.items() if places}

    candidates, unwanted = some_pairs("candidates.tsv", 25), some_pairs("unwanted.tsv", 60)
    withdrawn = [str(item) for item in range(1, 121, 3)]
    Path("withdrawn.txt").write_text("\n".join(withdrawn))
    assert lists_of(run(asking, "--top 7 --exclude unwanted.tsv", ranks=3)) == first(
        lambda *pair: pair not in unwanted
    )
    ranked = run(
        "recommend",
        models[name],
        "--top 7 --candidates candidates.tsv --exclude withdrawn.txt --memory 1K",
        ranks=2,
    )
    assert lists_of(ranked) == first(lambda u, i: (u, i) in candidates and i not in withdrawn)
    assert list(lists_of(ranked)) == list(
        dict.fromkeys(line["user"] for line in table(Path("candidates.tsv")))
    )
    everyone = lists_of(run("recommend", models[name], "--top 7 --exclude unwanted.tsv", ranks=2))
    assert everyone["250"] == first(lambda *pair: pair not in unwanted)["250"]


def test_a_file_of_exclusions_is_taken_for_what_it_is():
    titles = ["Paris, Texas", "Night Ferry", "Paper Moons", "Solo"]
    rows = [("ada", "Solo", 1), *[("bo", title, 1) for title in titles]]
    model = train(write_table("r.tsv", rows), "model.h5", "--model implicit --factors 2")
    for text, left in {
        "Paris, Texas\n": {"Night Ferry", "Paper Moons"},
        "Night Ferry\nPaper Moons\n": {"Paris, Texas"},
        "item,reason\nNight Ferry,sold out\n": {"Paris, Texas", "Paper Moons"},
        "ada,Night Ferry\nbo,Paper Moons\n": {"Paris, Texas", "Paper Moons"},
        "item,user\nPaper Moons,ada\nNight Ferry,bo\n": {"Paris, Texas", "Night Ferry"},
        "": set(titles[:3]),
    }.items():
        Path("out.csv").write_text(text)
        listed = lists_of(run("recommend", model, "--exclude out.csv"))["ada"]
        assert {item for item, _ in listed} == left, text


def test_rules_that_match_nothing_are_refused(models):
    write_table("floats.tsv", [(1, f"{item}.0", 3) for item in range(1, 4)])
    for option in ("--history", "--candidates", "--exclude"):
        assert "none of the items" in refusal("recommend", models["als"], option, "floats.tsv")
    write_table("percent.tsv", [("new", 1, 80)])
    assert "same scale" in refusal("recommend", models["als"], "--history percent.tsv")
    assert "also an input" in refusal(
        "recommend", models["als"], "--history percent.tsv", "-o", "percent.tsv", "--overwrite"
    )


def test_of_a_repeated_rating_in_a_history_the_newest_stands(models):
    rows = [("new", 1, 5, "2020-05-01"), ("new", 2, 4, "2020-01-01"), ("new", 1, 1, "2019-01-01")]
    write_table("dated.tsv", rows, (*PAIR, "rating", "date"))
    write_table("plain.tsv", [row[:3] for row in rows[:2]])
    asking = ["recommend", models["als"], "--history"]
    assert run(asking, "dated.tsv", ranks=2).stdout == run(asking, "plain.tsv").stdout


def reasons_of(line):
    return [
        (line[f"because{n}"], float(line[f"contribution{n}"]))
        for n in range(1, 1 + sum(key.startswith("because") for key in line))
        if line[f"because{n}"]
    ]


@pytest.mark.parametrize("name", ["als", "implicit"])
def test_an_explanations_terms_add_up_to_the_score(data, models, name):
    rated = by_row(ratings_in(data.train), 0)
    asking = ["recommend", models[name], "--top 3"]
    whole = table(run(asking, "--explain 120", ranks=2))
    assert [line["score"] for line in whole] == [line["score"] for line in table(run(asking))]
    for line, short in zip(whole, table(run(asking, "--explain 2")), strict=True):
        items, terms = zip(*reasons_of(line), strict=True)
        assert sorted(items) == sorted(rated[line["user"]][0])
        assert list(terms) == sorted(terms, reverse=True)
        assert sum(terms) == pytest.approx(float(line["score"]), abs=1e-5)
        assert reasons_of(short) == reasons_of(line)[:2]


@pytest.mark.parametrize("source", ["stored", "history"])
@pytest.mark.parametrize("kind", ["implicit", "interest", "blend"])
def test_the_terms_are_those_of_the_users_own_system(data, kind, source):
    """Under the default weights. The terms are made to add up, so each is checked by itself."""
    ratings = ratings_in(data.train)
    rows = [by_row(ratings, side) for side in (0, 1)]
    lengths = [len(ratings) / len(side) for side in rows]
    is_implicit = kind == "implicit"
    options = "--model implicit --factors 6 --sweeps 40 --links 0" if is_implicit else "--factors 3"
    model = train(data.train, "model.h5", options)
    unit, penalty, vectors = stored_picks(model, "parts/0" if is_implicit else "interest")
    sparsity = (len(rows[0]) * len(rows[1]) / len(ratings)) ** 0.5
    mean, deviation = np.mean([r[2] for r in ratings]), np.std([r[2] for r in ratings])
    alpha = float(f"{0.6 * sparsity / (mean if is_implicit else 1):.3g}")

    rated, values = rows[0]["9"]
    popularity = np.array([len(rows[1][item][0]) for item in rated]) / lengths[1]
    own = len(rated) / lengths[0]
    weights = alpha * unit * (own * popularity) ** -0.25 * (values**0.25 if is_implicit else 1)
    every, picked = np.array(list(vectors.values())), np.array([vectors[item] for item in rated])
    ridge = penalty * lengths[0] ** 0.5 * own**0.25
    system = every.T @ every + picked.T * weights @ picked + ridge * np.eye(every.shape[1])

    Path("user.txt").write_text("9\n")
    write_table("new.tsv", zip(len(rated) * ["new"], rated, values, strict=True))
    asking = ["--users user.txt" if source == "stored" else "--history new.tsv", "--explain 120"]
    lines = table(run("recommend", model, asking, "--rank-by", "interest" if is_implicit else kind))
    for line in lines[:4]:
        terms = (1 + weights) * (picked @ np.linalg.solve(system, vectors[line["item"]]))
        if kind == "blend":
            assert 1 < float(line["prediction"]) < 5
            terms *= 1 + 0.3 * (float(line["prediction"]) - mean) / deviation
        # A stored row is only close to its system's solution.
        assert dict(reasons_of(line)) == pytest.approx(
            dict(zip(rated, terms, strict=True)), abs=1e-4 if source == "history" else 0.01
        )


def stored_picks(model, group):
    """What scales the confidences, λ, and the items' vectors by id."""
    ids = exported(model)[1]
    with h5py.File(model) as file:
        vectors = file[f"{group}/items/vectors"][:].astype(float)
        numbers = [file[f"{group}/numbers/{name}"][0] for name in ("confidence_unit", "lambda")]
        return *numbers, dict(zip(ids, vectors, strict=True))


@pytest.mark.parametrize("folded", [False, True])
def test_the_terms_of_implicit_are_the_published_ones(data, folded):
    options = "--model implicit --factors 20 --sweeps 3 --alpha 2 --lambda 3 --weighting none"
    model = train(data.train, "model.h5", options, "--links 0")
    if folded:  # New items leave a Gram matrix that is not diagonal.
        write_table("more.tsv", [(user, "novel", 9) for user in range(1, 90)])
        run("fold-in", model, "more.tsv", "-o", model, "--overwrite")
    items = exported(model)[1]
    counts = {"3": 1.0, "50": 7.0, "61": 2.0, "118": 4.0}
    write_table("new.tsv", [("new", *pair) for pair in counts.items()])
    every, rated = np.array(list(items.values())), np.array([items[item] for item in counts])
    weights = 2 * np.array(list(counts.values()))
    system = every.T @ every + rated.T * weights @ rated + 3 * np.eye(20)
    for line in table(run("recommend", model, "--history new.tsv --explain 5")):
        terms = (1 + weights) * (rated @ np.linalg.solve(system, items[line["item"]]))
        assert dict(reasons_of(line)) == pytest.approx(
            dict(zip(counts, terms, strict=True)), abs=1e-4
        )
        assert float(line["score"]) == pytest.approx(terms.sum(), abs=1e-4)


def test_a_model_of_format_version_1_serves_a_history():
    old = Path(__file__).parent / "version-1"
    items = list(dict.fromkeys(item for _, item, _ in ratings_in(old / "ratings.tsv")))[:4]
    write_table("new.tsv", [("new", item, 3) for item in items])
    run("fold-in", old / "implicit.h5", "new.tsv", "-o", "folded.h5")
    served = run("recommend", old / "implicit.h5", "--history new.tsv --explain 4", ranks=2)
    assert lists_of(served) == lists_of(run("recommend", "folded.h5", "--users new.tsv"))
    for line in table(served):
        assert sum(term for _, term in reasons_of(line)) == pytest.approx(
            float(line["score"]), abs=1e-5
        )


@pytest.mark.parametrize(
    ("name", "parts"), [("als", 1), ("mmmf", 1), ("hmf", 4), ("bayes --windows 2", 2)]
)
def test_lists_by_rating_are_explained_by_a_ridge_regression(data, name, parts):
    model = train(data.train, "model.h5", f"--model {name} --factors 5 --sweeps 10 --no-interest")
    ratings = ratings_in(data.train)
    rated, values = by_row(ratings, 0)["9"]
    ids = list(exported(model, "-layer1" if name == "hmf" else "")[1])
    shares = np.zeros((len(rated), len(ids)))
    with h5py.File(model) as file:
        for part in range(parts):
            items = file[f"parts/{part}/items/vectors"][:].astype(float)
            vectors = items[[ids.index(item) for item in rated]]
            system = vectors.T @ vectors + 3 * (vectors**2).sum(axis=1).mean() * np.eye(5)
            shares += vectors @ np.linalg.solve(system, items.T) / parts
    above = values - np.mean([rating for *_, rating in ratings])
    Path("user.txt").write_text("9\n")
    for line in table(run("recommend", model, "--users user.txt --rank-by rating --explain 120")):
        terms = above * shares[:, ids.index(line["item"])]
        assert dict(reasons_of(line)) == pytest.approx(
            dict(zip(rated, terms, strict=True)), abs=1e-5
        )


def test_an_unknown_item_is_marked_and_ranks_last(models):
    items = [*range(1, 121), "void"]
    write_table("pairs.tsv", [(user, item) for user in (1, 2, "ghost") for item in items], PAIR)
    lines = table(run("predict", models["implicit"], "pairs.tsv", ranks=2))
    assert [line["unknown"] for line in lines] == 2 * [*120 * ["none"], "item"] + [
        *120 * ["user"],
        "both",
    ]
    scores = np.array([float(line["prediction"]) for line in lines]).reshape(3, -1)
    assert (scores[:, -1] < scores[:, :-1].min(axis=1)).all()
