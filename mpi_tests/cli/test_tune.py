"""tune's search, and compare."""

import json
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import REPOSITORY, bits, refusal, report, run, table, train, with_factors, write_table


@pytest.fixture(scope="module")
def tastes(tmp_path_factory):
    """Users pick from three of 300 groups of items, which is more than the default factors hold."""
    random = np.random.default_rng(1)
    pairs = [
        (user, 6 * group + item)
        for user in range(2000)
        for group in random.choice(300, 3, replace=False)
        for item in random.choice(6, 4, replace=False)
    ]
    return write_table(tmp_path_factory.mktemp("tastes") / "picks.tsv", pairs, ("user", "item"))


def test_the_search_adds_factors_and_wastes_no_trial(tastes):
    result = run("tune", tastes, "-o", "model.h5", "--model implicit --holdout 0.2")
    trials = table(result)
    assert trials[0]["lambda"] == "auto" and len(trials) <= 20
    numbered = [[float(x[name]) for name in ("factors", "lambda", "alpha")] for x in trials[1:]]
    assert all(np.abs(np.log(np.divide(a, b))).max() > 0.1 for a, b in combinations(numbered, 2))

    about = report("info", "model.h5")
    ndcg = [float(line["validation_ndcg"]) for line in trials]
    assert about["factors"] > int(trials[0]["factors"]) and max(ndcg) > 1.02 * ndcg[0]
    assert "1 - NDCG" not in result.stderr
    with h5py.File("model.h5") as model:
        kept = json.loads(model["records/model"][()].tobytes())["trials"]
    assert [1 - trial["errors"][0] for trial in kept] == pytest.approx(ndcg)

    names = ("factors", "lambda", "alpha", "sweeps", "cg-steps", "confidence-exponent")
    names += ("value-exponent", "penalty-exponent")
    chosen = [f"--{name} {about[name.replace('-', '_')]}" for name in names]
    assert bits(train(tastes, "again.h5", "--model implicit", *chosen)) == bits("model.h5")


@pytest.mark.parametrize("model", ["als", "hmf", "implicit", "biases"])
def test_the_budget_holds(data, model):
    options = f"--model {model} --trials 4 --sweeps 2 --holdout 0.2"
    trials = table(run("tune", data.train, "-o", "model.h5", options))
    assert 2 <= sum(line.get("layer", "1") == "1" for line in trials) <= 4


def test_the_plot_overlays_models_and_draws_their_trials(data):
    run("tune", data.train, "-o", "tuned.h5", "--model implicit --trials 3 --holdout 0.2")
    train(data.train, "plain.h5", "--model implicit --holdout 0.2")
    old = Path(__file__).parent / "version-1/als.h5"
    plot = [sys.executable, REPOSITORY / "scripts/rankfold-plot", "tuned.h5", "plain.h5", old]
    subprocess.run([*plot, "-o", "all.svg"], check=True)
    for text in ("Trials by alpha", "plain.h5: validation NDCG@10", "als.h5: training RMSE"):
        assert text in Path("all.svg").read_text()


def test_each_number_of_factors_gets_a_trial(data):
    options = "--model mmmf --trials 1 --sweeps 1 --holdout 0.2 --try-factors 2,3,5"
    trials = table(run("tune", data.train, "-o", "model.h5", options))
    assert [line["factors"] for line in trials] == ["2", "3", "5"]
    assert "512" in refusal("tune", data.train, "-o", "x.h5", "--try-factors 8,600")


def test_compare_is_split_train_and_evaluate(data):
    common = "--folds 3 --seed 4"
    options = "--models als,biases,implicit --factors 5 --sweeps 3 --top 7"
    found = report("compare", data.all, common, options, ranks=2)
    run("split", data.all, "-o", "folds", "--protocol folds", common)
    for line in found["models"]:
        name = line["model"]
        measures = []
        for fold in (1, 2, 3):
            own = with_factors(f"--model {name} --sweeps 3 --seed 4", 5)
            model = train(f"folds/train-{fold}.tsv", f"{name}{fold}.h5", own)
            measures.append(report("evaluate", model, f"folds/test-{fold}.tsv", "--top 7"))
        assert ("rmse" in line) == (name != "implicit") and line["seconds"]["mean"] > 0
        for measure in line.keys() - {"model", "seconds"}:
            values = [fold[measure] for fold in measures]
            assert line[measure]["folds"] == values
            assert line[measure]["mean"] == pytest.approx(np.mean(values))
            assert line[measure]["sd"] == pytest.approx(np.std(values, ddof=1), abs=1e-12)

    lines = table(run("compare", data.all, common, options))
    assert float(lines[0]["rmse"]) == pytest.approx(found["models"][0]["rmse"]["mean"], abs=1e-4)
    assert lines[2]["rmse"] == ""
    assert "any of these" in refusal("compare", data.all, "--models als,hmf --alpha 2")
    assert "among als" in refusal("compare", data.all, "--models als,svd")
