"""The sampler, on data drawn from its own model."""

import re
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
@pytest.mark.parametrize(("ordinal", "parts"), [(True, []), (False, []), (True, "--samples 50")])
def test_intervals_cover_what_they_claim(ordinal, parts):
    draw_from_the_model(ordinal)
    model = train("train.tsv", "model.h5", "--model bayes --factors 4", parts)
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


@unsanitized
def test_windows_keep_the_uncertainty_of_short_rows():
    """With four ratings each, much of the users' error is their own uncertainty."""
    random = np.random.default_rng(3)
    users, items = random.normal(0, 0.8, (1800, 2)), random.normal(0, 0.8, (60, 2))

    def write(name, rows, count):
        pairs = [(u, i) for u in rows for i in random.choice(60, count, replace=False)]
        lines = [(u, i, users[u] @ items[i] + random.normal(0, 0.3)) for u, i in pairs]
        write_table(f"{name}.tsv", [line for n, line in enumerate(lines) if n % 2])
        write_table(f"{name}-test.tsv", [line for n, line in enumerate(lines) if not n % 2])

    write("old", range(300), 60)
    write("short", range(300, 1100), 8)
    write("new", range(1100, 1800), 8)
    options = "--model bayes --factors 2 --no-noise --no-rated-prior --no-interest"
    run("train", "old.tsv", "short.tsv", "--output model.h5", options)
    run("fold-in", "model.h5", "new.tsv", "--output folded.h5")
    variances = {}
    for name in ("old", "short", "new"):
        lines = table(run("predict", "folded.h5", f"{name}-test.tsv"))
        truth = np.array([rating[2] for rating in ratings_in(f"{name}-test.tsv")])
        errors = truth - [float(line["prediction"]) for line in lines]
        variances[name] = np.mean([float(line["sd"]) ** 2 for line in lines])
        assert np.mean(errors**2) == pytest.approx(variances[name], rel=0.15), name
    assert min(variances["short"], variances["new"]) > 1.4 * variances["old"]


def test_a_window_is_the_mean_of_its_sweeps(data):
    options = "--model bayes --factors 4 --sweeps 10 --no-interest"
    each = train(data.train, "each.h5", options, "--windows 8")
    two = train(data.train, "two.h5", options, "--windows 2")
    with h5py.File(each) as sweeps, h5py.File(two) as windows:
        for window in range(2):
            for name in ("users", "items", "user_prior", "item_prior"):
                for array in ("vectors", "extras"):
                    found = windows[f"parts/{window}/{name}/{array}"][:]
                    stack = np.array(
                        [sweeps[f"parts/{4 * window + n}/{name}/{array}"] for n in range(4)]
                    )
                    expected = stack.mean(axis=0)
                    if array == "extras" and name in ("users", "items"):
                        assert (1 / found[:, 1] > (1 / stack[:, :, 1]).mean(axis=0)).all()
                        expected[:, 1] = found[:, 1]
                    assert found == pytest.approx(expected, abs=1e-5)


def test_a_run_that_stops_within_a_window_gives_the_same_bits(data):
    options = "--model bayes --factors 4 --sweeps 15 --windows 3"
    for sweeps, ranks in [(5, 1), (2, 3), (2, 2)]:
        train(data.train, "model.h5", options, f"--stop-after {sweeps}", code=75, ranks=ranks)
    train(data.train, "model.h5", options)
    assert bits("model.h5") == bits(train(data.train, "straight.h5", options))


def test_a_run_without_a_checkpoint_writes_only_its_model(data):
    # A folder under the name of a part would be in the way.
    Path("model.h5.checkpoints/part-0000.rankfold-checkpoint.h5/taken").mkdir(parents=True)
    words = ["train", data.train, "--output model.h5 --model bayes --factors 4 --sweeps 10"]
    assert "part-0000" in run(words, "--checkpoint-every 5", code=None).stderr.splitlines()[-1]
    run(words)
    assert report("info", "model.h5")["parts"] == 8


@unsanitized
def test_memory_does_not_grow_with_the_samples_on_disk():
    run("generate", "--users 4000 --items 2000 --ratings 20k --output ratings.h5")
    options = "--model bayes --no-rated-prior --no-interest --sweeps 40 --checkpoint-every 1"
    peaks = []
    for samples in (4, 32):
        result = run("train", "ratings.h5", f"--output {samples}.h5 --samples {samples}", options)
        peaks.append(float(re.search(r"peak memory ([\d.]+) MiB", result.stderr)[1]))
    assert peaks[1] < peaks[0] + 8  # A sample takes 0.8 MiB.


@pytest.mark.parametrize(
    ("options", "parts"),
    [([], 8), ("--no-ordinal --no-noise --no-rated-prior --bias none", 50), ("--samples 5", 5)],
)
def test_the_default_is_windows_but_for_bpmf(data, options, parts):
    model = train(data.train, "model.h5", "--model bayes --factors 2 --no-interest", options)
    assert report("info", model)["parts"] == parts


def test_a_warm_start_may_change_the_kind_of_parts(data):
    first = train(data.train, "first.h5", "--model bayes --factors 4 --sweeps 40")
    second = train(data.train, "second.h5", "--init", first, "--samples 20")
    third = train(data.train, "third.h5", "--init", second, "--windows 3")
    assert [report("info", model)["parts"] for model in (second, third)] == [20, 3]
    cold, *warm = (report("evaluate", model, data.test)["rmse"] for model in (first, second, third))
    assert max(warm) < 1.02 * cold


def test_mean_median_and_deviation_follow_from_the_probabilities(data):
    model = train(data.train, "model.h5", "--model bayes --factors 4 --sweeps 20 --samples 5")
    lines = table(run("predict", model, data.test, "--probabilities"))
    column = {
        name: np.array([float(line[name]) for line in lines]) for name in list(lines[0])[2:-1]
    }
    levels = np.arange(1, 6)
    chances = np.array([column[f"p{level}".replace(".", "_")] for level in levels]).T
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
    both = "--model bayes --samples 2 --windows 2"
    assert "not both" in refusal("train", data.train, "-o", "model.h5", both)
    assert "nothing to tune" in refusal("tune", data.train, "-o", "model.h5", "--model bayes")
