"""Default settings on real ratings."""

import numpy as np
import pytest
from support import real_data, report, run, train, unsanitized

pytestmark = unsanitized


@pytest.mark.parametrize(("model", "limit"), [("als", 0.900), ("bayes", 0.886)])
def test_movielens_100k(model, limit):
    train(real_data("ml-100k/u1.base"), "model.h5", "--model", model)
    assert report("evaluate", "model.h5", real_data("ml-100k/u1.test"))["rmse"] <= limit


@pytest.mark.parametrize("model", ["als", "hmf", "mmmf"])
def test_lists_beat_the_most_popular(model):
    train(real_data("ml-100k/u1.base"), "model.h5", "--model", model)
    lists = report("evaluate", "model.h5", real_data("ml-100k/u1.test"), "--relevant-from 4")
    assert lists["ndcg"] >= 0.43 > 1.5 * lists["most_popular"]["ndcg"]


def test_movielens_1m():
    errors = []
    for seed in (1, 2, 3):
        run("split", real_data("ml-1m/ratings.dat"), "-o", seed, f"--test 0.1 --seed {seed}")
        errors.append(
            report("evaluate", train(f"{seed}/train.tsv", f"{seed}.h5"), f"{seed}/test.tsv")["rmse"]
        )
    assert np.mean(errors) <= 0.826


@pytest.mark.parametrize("name", ["filmtrust", "ml-latest-small/ratings.csv", "ml-100k/u.data"])
@pytest.mark.parametrize("model", ["als", "hmf", "mmmf"])
def test_other_scales_beat_the_mean(name, model):
    run("split", real_data(name), "-o", ".")
    errors = report("evaluate", train("train.tsv", "model.h5", "--model", model), "test.tsv")
    assert errors["rmse"] < (0.9 if model == "als" else 0.99) * errors["baseline_rmse"]
