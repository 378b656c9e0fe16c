"""als with a learned regularisation, against its equations in double precision."""

import re
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from support import (
    bits,
    items_and_values,
    log_of,
    predictions,
    refusal,
    report,
    run,
    table,
    train,
    write_table,
)

SIDES = ("users", "items")


def load(path):
    """Each side's rows with the bias last, its weights B, and the beliefs; and the ratings."""
    with h5py.File(path) as file:

        def rows(name):
            group = file[f"parts/0/{name}"]
            return np.c_[group["vectors"][:], group["extras"][:]].astype(float)

        numbers = file["parts/0/numbers"]
        sides = [
            SimpleNamespace(
                x=rows(name),
                weights=rows(f"{name[:-1]}_prior"),
                precision=numbers[f"{name[:-1]}_precision"][:],
                mean=numbers[f"{name[:-1]}_mean"][:],
                variance=numbers[f"{name[:-1]}_variance"][:],
            )
            for name in SIDES
        ]
        counts = file["users/counts"][:].astype(int)
        ratings = np.full((len(counts), len(sides[1].x)), np.nan)
        items, values = items_and_values(file)
        ratings[np.repeat(np.arange(len(counts)), counts), items] = values
        noise = numbers["noise_precision"][0]
        return sides, noise, (ratings - file.attrs["offset"]) / file.attrs["unit"]


def classed(counts):
    """Each count becomes the mean of those that share its leading four bits."""
    keys = np.array(
        [n >> max(0, int(n).bit_length() - 4) << max(0, int(n).bit_length() - 4) for n in counts]
    )
    return np.array([counts[keys == key].mean() for key in keys])


def preconditioned_steps(matrix, right, x, diagonal, steps, sampled=None):
    """The length of the last step comes from the `sampled` matrix."""
    residual, direction, previous = right - matrix @ x, 0, 1
    for step in range(1, steps + 1):
        size = residual @ (residual / diagonal)
        direction = residual / diagonal + size / previous * direction
        judge = matrix if step < steps or sampled is None else sampled
        alpha, previous = size / (direction @ judge @ direction), size
        x, residual = x + alpha * direction, residual - alpha * matrix @ direction
    return x


def half_sweep(own, fixed, tau, ratings, steps, has_turn):
    """Returns the scatter of the rows around their prior means."""
    rated = ~np.isnan(ratings)
    counts = rated.sum(1)
    features = rated / np.sqrt(counts)[:, None]
    neighbours = np.c_[fixed.x[:, :-1], np.ones(len(fixed.x))]
    doubt = np.r_[fixed.variance[:-1], 0]
    curvature = rated.sum(0) @ neighbours**2 / counts.sum() + doubt
    centres = own.mean + features @ own.weights
    for i, (mask, n) in enumerate(zip(rated, counts, strict=True)):
        z, weight = neighbours[mask], own.precision / tau
        matrix = z.T @ z + np.diag(weight + n * doubt)
        right = z.T @ (ratings[i, mask] - fixed.x[mask, -1]) + weight * centres[i]
        sampled = z[:128].T @ z[:128] * n / len(z[:128]) + np.diag(weight + n * doubt)
        if steps:
            goal = preconditioned_steps(
                matrix, right, own.x[i], weight + n * curvature, steps, sampled
            )
            own.x[i] += 1.35 * (goal - own.x[i])
        else:
            own.x[i] = np.linalg.solve(matrix, right)

    system = features.T @ features + 1.5 * np.eye(len(fixed.x))
    for d, right in enumerate((own.x - own.mean).T @ features if has_turn else ()):
        goal = preconditioned_steps(system, right, own.weights[:, d], np.diag(system), 1)
        own.weights[:, d] += 1.5 * (goal - own.weights[:, d])
    deviations = own.x - features @ own.weights
    own.mean = deviations.sum(0) / (len(own.x) + 1)
    variances = 1 / (own.precision + tau * classed(counts)[:, None] * curvature)
    own.variance = counts @ variances / counts.sum()
    scatter = deviations.T @ deviations - np.outer(deviations.sum(0), own.mean)
    return (scatter + np.diag(variances.sum(0))) / len(own.x)


def scores(users, items, which="x"):
    u, v = getattr(users, which), items.x
    return u[:, :-1] @ v[:, :-1].T + u[:, -1:] + v[:, -1]


@pytest.mark.parametrize(
    ("solver", "steps", "done"),
    [("", 1, 2), ("", 1, 4), ("", 1, 5), ("--cg-steps 2", 2, 4), ("--solver cholesky", 0, 4)],
)
def test_a_sweep_matches_the_equations(data, solver, steps, done):
    options = f"--factors 6 --tolerance 0 --no-interest {solver}"
    (users, items), tau, ratings = load(train(data.train, "before.h5", options, f"--sweeps {done}"))
    (new_users, new_items), new_tau, _ = load(
        train(data.train, "after.h5", options, f"--sweeps {done + 1}", ranks=2)
    )
    scatters = [
        half_sweep(users, items, tau, ratings, steps, done < 3 or done % 2 == 0),
        half_sweep(items, users, tau, ratings.T, steps, done < 3 or done % 2 == 1),
    ]

    # The sweep ends with a change of basis, which none of these depend on.
    assert scores(new_users, new_items) == pytest.approx(scores(users, items), abs=2e-4)
    assert scores(new_users, new_items, "weights") == pytest.approx(
        scores(users, items, "weights"), abs=2e-4
    )
    eigenvalues = np.linalg.eigvals(scatters[0][:-1, :-1] @ scatters[1][:-1, :-1])
    for side, scatter in zip((new_users, new_items), scatters, strict=True):
        expected = np.r_[np.sort(eigenvalues.real**-0.5), 1 / scatter[-1, -1]]
        assert side.precision == pytest.approx(expected, rel=1e-3)

    rated = ~np.isnan(ratings)
    user_squares = rated.sum(1) @ users.x[:, :-1] ** 2 / rated.sum()
    item_squares = rated.sum(0) @ items.x[:, :-1] ** 2 / rated.sum()
    s, t = users.variance, items.variance
    spread = user_squares @ t[:-1] + item_squares @ s[:-1] + s[:-1] @ t[:-1] + s[-1] + t[-1]
    assert 1 / new_tau == pytest.approx(
        np.nanmean((ratings - scores(users, items)) ** 2) + spread, rel=1e-4
    )


def test_it_finds_how_many_factors_there_are_and_stops():
    random = np.random.default_rng(1)
    planted = random.normal(size=(400, 3)) @ random.normal(size=(3, 150))
    noisy = planted + random.normal(size=planted.shape)
    seen = random.random(planted.shape) < 0.4
    write_table("seen.tsv", [(u, i, noisy[u, i]) for u, i in np.argwhere(seen)])
    write_table("rest.tsv", [(u, i, planted[u, i]) for u, i in np.argwhere(~seen)])
    errors = []
    for k in (8, 100):
        summary = run("train", "seen.tsv", "-o", f"{k}.h5", f"--factors {k} --sweeps 200").stderr
        assert re.search(rf"\b[34] of {k} factors are in use", summary)
        assert report("info", f"{k}.h5")["sweeps_done"] < 60
        errors.append(report("evaluate", f"{k}.h5", "rest.tsv")["rmse"])
    # Fitting the 3 (400 + 150) numbers to 24,000 ratings leaves about √(1650 / 24000) of the noise.
    assert errors[0] < 0.33 and errors[1] < 1.03 * errors[0]


def planted_table(name, users, items, rank, share, seed=1):
    """Writes noisy ratings, and as rest.tsv the truth about some other pairs."""
    random = np.random.default_rng(seed)
    truth = random.normal(size=(users, rank)) @ random.normal(size=(rank, items)) / rank**0.5
    lots = random.random(truth.shape)
    noisy = truth + 0.3 * random.normal(size=truth.shape)
    write_table("rest.tsv", [(u, i, truth[u, i]) for u, i in np.argwhere(lots > 0.99)])
    return write_table(name, [(u, i, round(noisy[u, i], 2)) for u, i in np.argwhere(lots < share)])


def test_sweeps_over_few_factors_resume_and_are_not_made_where_more_are_needed():
    options = "--sweeps 12 --tolerance 0 --no-interest"
    simple = planted_table("simple.tsv", 400, 200, 3, 0.5)
    whole = train(simple, "whole.h5", options)
    vectors = load(whole)[0][1].x[:, :-1]
    assert 0 < np.abs(vectors[:, 16:]).max() < 0.02 * np.abs(vectors[:, :3]).max()
    exact = train(simple, "exact.h5", options, "--solver cholesky")
    errors = [report("evaluate", model, "rest.tsv")["rmse"] for model in (whole, exact)]
    assert errors[0] < 1.03 * errors[1] < 0.1

    run("train", simple, "-o", "parts.h5", options, "--stop-after 9", code=75)
    assert bits(train(simple, "parts.h5", options, ranks=3)) == bits(whole)

    rich = planted_table("rich.tsv", 400, 200, 20, 0.7)
    summary = run("train", rich, "-o", "rich.h5", options).stderr
    assert re.search(r"\b2[01] of 32 factors are in use", summary)


@pytest.mark.parametrize(
    "options", ["--factors 40", "--factors 40 --lambda 0.3", "--model implicit"]
)
def test_halved_rows_cost_no_accuracy_and_give_the_same_bits_on_any_ranks(options):
    ratings = planted_table("tall.tsv", 6000, 150, 4, 0.2)
    options += " --sweeps 30 --tolerance 0"
    if "implicit" in options:
        options += " --factors 48 --columns 1,2"
    halved = train(ratings, "halved.h5", options)
    assert bits(train(ratings, "spread.h5", options, "--memory 256k", ranks=3)) == bits(halved)
    exact = train(ratings, "exact.h5", options, "--solver cholesky")
    ours, best = (report("info", model)["objective"] for model in (halved, exact))
    assert ours == pytest.approx(best, rel=0.02)


def test_the_warm_up_is_not_taken_for_settling(data):
    """Its objective is another, and may equal the next sweep's by chance."""
    cases = {"--lambda auto": 3, "--holdout 0.2 --patience 1": 3, "--lambda 1": 2}
    for options, least in cases.items():
        train(data.train, "model.h5", "--tolerance 0.9 --log log.jsonl", options)
        Path("model.h5").unlink()
        assert len(log_of("log.jsonl")) == least


def test_what_selects_a_fixed_penalty(data):
    def lambda_of(options):
        return report("info", train(data.train, "model.h5", f"--sweeps 1 --no-interest {options}"))[
            "lambda"
        ]

    for options, expected in [
        ("", "auto"),
        ("--lambda auto", "auto"),
        ("--lambda 2", 2),
        ("--weighting sqrt", 1.1),
        ("--nonnegative", 1.1),
    ]:
        assert lambda_of(options) == expected
        Path("model.h5").unlink()
    for option in ("--weighting count", "--nonnegative"):
        assert "need a fixed penalty" in refusal(
            "train", data.train, "-o", "x.h5", "--lambda auto", option
        )


def test_tune_counts_it_among_its_candidates(data):
    options = "--factors 4 --sweeps 6"
    trials = table(run("tune", data.train, "-o", "tuned.h5", options, "--holdout 0.2"))
    assert [line["lambda"] for line in trials].count("auto") == 1 and len(trials) > 3
    best = min(trials, key=lambda line: float(line["validation_error"]))["lambda"]
    assert bits("tuned.h5") == bits(train(data.train, "best.h5", options, "--lambda", best))


def test_a_warm_start_may_change_between_learned_and_fixed(data):
    fixed = train(data.train, "fixed.h5", "--factors 6 --lambda 1.1")
    learned = train(data.train, "learned.h5", "--lambda auto --sweeps 4 --init", fixed)
    again = train(data.train, "again.h5", "--lambda 1.1 --sweeps 4 --init", learned)
    for model in (learned, again):
        assert (
            np.corrcoef(predictions(model, data.test), predictions(fixed, data.test))[0, 1] > 0.97
        )


def test_a_handful_of_ratings_keeps_its_pattern():
    """Users 0 to 2 like items 0 to 2, and the others like the others."""
    pairs = [(user, item) for user in range(6) for item in range(6)]
    stars = {(user, item): 5 if user // 3 == item // 3 else 1 for user, item in pairs}
    hidden = [(user, item) for user, item in pairs if (user + item) % 3 == 0]
    known = write_table("few.tsv", [(*pair, stars[pair]) for pair in pairs if pair not in hidden])
    asked = write_table("asked.tsv", [(*pair, stars[pair]) for pair in hidden])
    found = predictions(train(known, "model.h5"), asked)
    assert found == pytest.approx([stars[pair] for pair in hidden], abs=1.7)
