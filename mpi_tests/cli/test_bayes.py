"""The sampler, on data drawn from its own model."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    bits,
    exported,
    predictions,
    ratings_in,
    refusal,
    report,
    run,
    table,
    train,
    unsanitized,
    write_table,
)


def draw_from_the_model(ordinal):
    random = np.random.default_rng(7)
    users, items, k = 500, 200, 3
    rated = random.random((users, items)) < 0.25
    scores = random.normal(0, 0.6, (users, k)) @ random.normal(0, 0.6, (k, items))
    scores += random.normal(0, 0.3, (users, 1)) + random.normal(0, 0.3, items)
    precision = 3 * random.gamma(5, 1 / 5, (users, 1)) * random.gamma(20, 1 / 20, items)
    values = scores + random.normal(size=scores.shape) / np.sqrt(precision)
    if ordinal:
        thresholds = np.sort([-1.3, -0.5, 0.3, 1.1] + random.normal(0, 0.2, (users, 4)))
        values = 1 + (values[:, :, None] > thresholds[:, None, :]).sum(axis=2)
    write_table("all.tsv", [(u, i, values[u, i]) for u, i in zip(*np.nonzero(rated), strict=True)])
    run("split", "all.tsv", "-o", ".")


@unsanitized
@pytest.mark.parametrize("ordinal", [True, False])
def test_intervals_cover_what_they_claim(ordinal):
    draw_from_the_model(ordinal)
    model = train("train.tsv", "model.h5", "--model bayes --factors 4")
    calibration = report("evaluate", model, "test.tsv")["calibration"]
    for percent in (50, 80, 90, 95):
        assert calibration[f"coverage_{percent}"] == pytest.approx(percent / 100, abs=0.02)

    lines = table(run("predict", model, "test.tsv"))
    truth = np.array([rating[2] for rating in ratings_in("test.tsv")])
    mean, deviation = (
        np.array([float(line[name]) for line in lines]) for name in ("prediction", "sd")
    )
    assert np.mean((truth - mean) ** 2) == pytest.approx(np.mean(deviation**2), rel=0.08)
    if not ordinal:
        assert np.mean(np.abs(truth - mean) < 1.645 * deviation) == pytest.approx(0.9, abs=0.02)


def test_mean_median_and_deviation_follow_from_the_probabilities(data):
    model = train(data.train, "model.h5", "--model bayes --factors 4 --sweeps 20 --samples 5")
    lines = table(run("predict", model, data.test, "--probabilities"))
    column = {name: np.array([float(line[name]) for line in lines]) for name in list(lines[0])[2:]}
    levels = np.arange(1, 6)
    chances = np.array([column[f"p{level}"] for level in levels]).T
    assert chances.min() >= 0 and chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert column["prediction"] == pytest.approx(chances @ levels, abs=1e-5)
    assert column["sd"] ** 2 == pytest.approx(
        chances @ levels**2 - column["prediction"] ** 2, abs=1e-4
    )
    assert (column["median"] == 1 + (chances.cumsum(axis=1) < 0.5).sum(axis=1)).all()

    truth = np.array([rating[2] for rating in ratings_in(data.test)])
    errors = report("evaluate", model, data.test)
    assert errors["mae"] == pytest.approx(np.abs(column["median"] - truth).mean())
    assert (errors["rmse_uses"], errors["mae_uses"]) == ("posterior mean", "posterior median")


def test_a_prediction_is_the_mean_over_the_exported_samples(data):
    model = train(
        data.train,
        "model.h5",
        "--model bayes --factors 4 --sweeps 20 --samples 3 --no-ordinal --no-noise",
    )
    run("export", model, "-o", "each", "--each-sample")
    scores, biases = [], []
    for sample in (1, 2, 3):
        users, items = (
            {
                line.pop("id"): np.array(list(line.values()), float)
                for line in table(Path(f"each/{side}-sample{sample}.tsv"))
            }
            for side in ("users", "items")
        )
        scores.append(
            [
                users[u][:4] @ items[i][:4] + users[u][4] + items[i][4]
                for u, i, _ in ratings_in(data.test)
            ]
        )
        biases.append(users["1"][4])
    expected = np.clip(report("info", model)["offset"] + np.mean(scores, axis=0), 1, 5)
    assert predictions(model, data.test) == pytest.approx(expected, abs=1e-4)
    assert exported(model)[0]["1"][4] == pytest.approx(np.mean(biases), abs=1e-5)


def test_samples_are_written_once(data):
    options = "--model bayes --factors 4 --samples 8 --checkpoint-every 1"

    def samples():
        return {path: path.stat().st_ino for path in Path("model.h5.checkpoints").glob("part-*")}

    train(data.train, "model.h5", options, "--sweeps 20 --stop-after 10", code=75)
    early = samples()
    train(data.train, "model.h5", options, "--sweeps 20 --stop-after 5", code=75)
    assert len(early) == 3 and early.items() < samples().items()
    with h5py.File(max(Path("model.h5.checkpoints").glob("sweep-*"))) as state:
        assert "parts" not in state
    train(data.train, "model.h5", options, "--sweeps 100")
    assert bits("model.h5") == bits(train(data.train, "straight.h5", options, "--sweeps 100"))
    assert report("info", "model.h5")["parts"] == 8


def test_options_that_do_not_apply_are_refused(data):
    for option in ("--lambda 1", "--tolerance 0.1", "--solver cg", "--weighting none"):
        assert "does not apply" in refusal(
            "train", data.train, "-o", "model.h5", "--model bayes", option
        )
    assert "nothing to tune" in refusal("tune", data.train, "-o", "model.h5", "--model bayes")
