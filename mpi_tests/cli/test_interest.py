"""The interest part of rating models, and the lists that blend it with the predicted rating."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from faults import traced
from support import (
    bits,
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

OPTIONS = {"als": "", "hmf": "", "mmmf": "", "bayes": "--samples 3"}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {
        name: train(
            data.train,
            folder / f"{name}.h5",
            f"--model {name} --factors 6 --sweeps 8",
            *filter(None, [more]),
        )
        for name, more in OPTIONS.items()
    }


def vectors(model, group="interest"):
    with h5py.File(model) as file:
        return [file[f"{group}/{side}/vectors"][:] for side in ("users", "items")]


def distance_from_settled(data, model):
    """Of its interest's scores from those of an exact `implicit`, as a share of their size."""
    options = "--columns 1,2 --model implicit --factors 32 --sweeps 40 --tolerance 0 --overwrite"
    exact = vectors(train(data.train, "implicit.h5", options, "--solver cholesky"), "parts/0")
    ours, theirs = (users @ items.T for users, items in (vectors(model), exact))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def scores(model, *options):
    lines = table(run("recommend", model, "--top 1000 --include-seen --min-ratings 1", *options))
    lines.sort(key=lambda line: (int(line["user"]), int(line["item"])))
    return lines, np.array([float(line["score"]) for line in lines])


def test_it_is_an_implicit_model_of_who_rated_what(data, trained):
    first, *others = map(vectors, trained.values())
    assert all(np.array_equal(a, b) for other in others for a, b in zip(first, other, strict=True))
    assert distance_from_settled(data, trained["als"]) < 0.05


@pytest.mark.parametrize("name", OPTIONS)
def test_lists_blend_it_with_the_rating_and_show_the_prediction(trained, name):
    model = trained[name]
    about = report("info", model)
    (lines, blend), (_, interest), (_, rating) = (
        scores(model, f"--rank-by {by}") for by in ("blend", "interest", "rating")
    )
    users, items = vectors(model)
    assert np.sort(interest) == pytest.approx(np.sort((users @ items.T).ravel()), abs=1e-5)
    standardised = (rating - about["mean"]) / about["deviation"]
    assert blend == pytest.approx(interest + 0.3 * standardised * np.abs(interest), abs=1e-5)

    Path("users.txt").write_text("stranger\n")
    lines += table(run("recommend", model, "--users users.txt", ranks=2))
    pairs = write_table(
        "pairs.tsv", [(line["user"], line["item"]) for line in lines], ("user", "item")
    )
    assert [float(line["prediction"]) for line in lines] == pytest.approx(
        predictions(model, pairs), abs=1e-4
    )


def test_a_model_without_it_ranks_by_rating_and_says_so(data, trained):
    plain = train(data.train, "plain.h5", "--factors 6 --sweeps 8 --no-interest")
    assert plain_result(plain) == run("recommend", trained["als"], "--rank-by rating").stdout
    assert "no interest part" not in run("recommend", plain, "--rank-by rating").stderr
    assert "no interest part" in refusal("evaluate", plain, data.test, "--rank-by blend")
    assert (predictions(plain, data.test) == predictions(trained["als"], data.test)).all()


def plain_result(model):
    result = run("recommend", model)
    assert "has no interest part" in result.stderr
    return result.stdout


@pytest.mark.parametrize("by", ["blend", "rating", "interest"])
def test_similar_joins_the_vectors(trained, by):
    rows = exported(trained["als"])[1]
    rating, interest = (vectors(trained["als"], group)[1] for group in ("parts/0", "interest"))
    joined = {"blend": np.c_[rating, interest], "rating": rating, "interest": interest}[by]
    unit = dict(zip(rows, joined / np.linalg.norm(joined, axis=1)[:, None], strict=True))
    lines = table(run("similar", trained["als"], "--top 1 --min-ratings 1 --rank-by", by))
    for line in lines:
        best = max(unit[line["item"]] @ row for name, row in unit.items() if name != line["item"])
        assert float(line["score"]) == pytest.approx(best, abs=1e-5)
    assert len(lines) == len(rows)


def test_fold_in_fits_it(data, trained):
    copies = [(f"copy{user}", item, rating) for user, item, rating in ratings_in(data.train)]
    run("fold-in", trained["als"], write_table("fresh.tsv", copies), "-o", "folded.h5", ranks=2)
    lines = table(run("recommend", "folded.h5", "--rank-by interest --top 5"))
    lists = by_row([(line["user"], line["item"], 0) for line in lines], 0)
    shared = [
        len(set(items) & set(lists[f"copy{user}"][0])) / len(items)
        for user, (items, _) in lists.items()
        if user.isdigit()
    ]
    assert np.mean(shared) > 0.7


def test_a_warm_start_takes_it_over(data, trained):
    warm = train(data.train, "warm.h5", "--sweeps 1 --init", trained["als"])
    assert distance_from_settled(data, warm) < distance_from_settled(data, trained["als"]) / 2


@pytest.mark.parametrize("name", ["als", "hmf", "bayes"])
def test_its_sweeps_can_be_stopped_and_resumed(data, name):
    options = f"--model {name} --factors 4 --sweeps 1"
    stops = 0
    while (
        run(
            "train",
            data.train,
            "-o",
            "model.h5",
            options,
            "--time-limit 0s",
            code=None,
            ranks=1 + stops % 2,
        ).returncode
        == 75
    ):
        stops += 1
    assert stops == (7 if name == "hmf" else 4)
    assert bits("model.h5") == bits(train(data.train, "straight.h5", options))


def test_a_timed_checkpoint_that_falls_due_in_it_is_written_once(data):
    """The wait for a pipe makes one fall due before the first of its sweeps."""
    os.mkfifo("log")
    words = ["train", data.test, "-o", "model.h5", "--factors 2 --sweeps 1 --log log"]
    with subprocess.Popen(["sh", "-c", "sleep 4; cat log"], stdout=subprocess.DEVNULL):
        written = traced(
            "rename", words, "--checkpoint-every 3s", path="model.h5.checkpoints/sweep"
        )
    assert len(written) == 1


@pytest.mark.parametrize("options", ["", "--rank-by rating"])
def test_items_with_one_glowing_rating_stay_out(data, options):
    glowing = [(user, f"rare{user}", 5) for user in range(1, 200)]
    write_table("all.tsv", ratings_in(data.train) + glowing)
    model = train("all.tsv", "model.h5", "--bias none --weighting count --factors 4 --lambda 0.05")
    Path("items.txt").write_text(
        "\n".join([*map(str, range(1, 121, 2)), *(item for _, item, _ in glowing)])
    )

    def rare_share(*more):
        return np.mean(
            [
                line["item"].startswith("rare")
                for line in table(run("recommend", model, "--top 3", *more))
            ]
        )

    for items in ([], ["--items items.txt"]):
        assert rare_share(*filter(None, [options]), *items) <= (0 if options else 0.05)
    assert rare_share("--rank-by rating --min-ratings 1") > 0.5
