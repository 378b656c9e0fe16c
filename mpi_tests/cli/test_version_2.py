"""The files that format version 2 left behind."""

import pickle
import shutil
from pathlib import Path

import h5py
import pytest
from support import bits, predictions, report, run, table, train, write_table

OLD = Path(__file__).parent / "version-2"
RATINGS = OLD / "ratings.tsv"
MODELS = sorted(path.name.removesuffix(".lists.tsv") for path in OLD.glob("*.lists.tsv"))


def close_to(lines, column):
    """The figures were stored on another instruction set."""
    return pytest.approx([float(line[column]) for line in lines], abs=5e-6, rel=5e-6)


def assert_answers_of(name, model, ranks=1):
    stored = table(OLD / f"{name}.predictions.tsv")
    found = predictions(model, RATINGS, ranks=ranks)
    assert found[: len(stored)] == close_to(stored, "prediction")

    stored = table(OLD / f"{name}.lists.tsv")
    lists = table(run("recommend", model, "--top 2 --include-seen", ranks=ranks))
    assert [(x["user"], x["item"]) for x in lists] == [(x["user"], x["item"]) for x in stored]
    assert [float(x["score"]) for x in lists] == close_to(stored, "score")


def resume(name, *words):
    shutil.copytree(OLD / f"{name}.h5.checkpoints", "model.h5.checkpoints")
    result = run(*words, RATINGS, "-o", "model.h5", ranks=2)
    assert not Path("model.h5.checkpoints").exists()
    return result.stderr


def test_every_model_has_its_answers():
    assert {path.stem for path in OLD.glob("*.h5")} == {*MODELS, "prepared"}


@pytest.mark.parametrize("name", MODELS)
def test_models_give_their_stored_answers(name):
    assert_answers_of(name, OLD / f"{name}.h5", ranks=2)


@pytest.mark.parametrize("name", MODELS)
def test_models_keep_their_answers_when_they_are_written_anew(name):
    from python_support import rankfold

    rankfold.load(OLD / f"{name}.h5").save("again.h5")
    assert_answers_of(name, "again.h5")


@pytest.mark.parametrize("name", sorted({*MODELS} - {"no-history"}))
def test_models_take_a_new_user(name):
    model = OLD / f"{name}.h5"
    item = table(RATINGS)[0]["item"]
    run("fold-in", model, write_table("new.tsv", [("one more", item, 5)]), "-o", "new.h5")
    assert report("info", "new.h5")["users"] == report("info", model)["users"] + 1
    stored = table(OLD / f"{name}.predictions.tsv")
    assert predictions("new.h5", RATINGS)[: len(stored)] == close_to(stored, "prediction")


def test_the_pickle_loads():
    import python_support  # noqa: F401

    model = pickle.loads((OLD / "als.pickle").read_bytes())
    stored = table(OLD / "als.predictions.tsv")
    assert list(model.predict(RATINGS).prediction[: len(stored)]) == close_to(stored, "prediction")


def test_prepared_data_is_whole():
    old, text = report("info", OLD / "prepared.h5"), report("info", RATINGS)
    assert all(old[key] == text[key] for key in ("users", "items", "ratings", "fingerprint"))
    assert bits(train(OLD / "prepared.h5", "a.h5", "--factors 3", ranks=2)) == bits(
        train(RATINGS, "b.h5", "--factors 3")
    )


def test_a_checkpoint_resumes():
    assert "Resuming after sweep 4" in resume("stopped", "train")
    assert report("info", "model.h5")["sweeps_done"] == 10
    whole = train(RATINGS, "whole.h5", "--factors 5 --sweeps 10 --tolerance 0")
    assert predictions("model.h5", RATINGS) == pytest.approx(predictions(whole, RATINGS), abs=0.02)


def test_a_checkpoint_from_within_the_interest_resumes():
    assert "Resuming after sweep 1" in resume("interest", "train")
    whole = train(RATINGS, "whole.h5", "--factors 3 --sweeps 1 --timeless")
    found, expected = (table(run("recommend", model, "--top 1")) for model in ("model.h5", whole))
    scores = [float(line["score"]) for line in expected]
    assert [float(line["score"]) for line in found] == pytest.approx(scores, abs=0.02)


def test_layers_resume():
    assert "Resuming after sweep 6" in resume("layers", "train")
    with (
        h5py.File(min((OLD / "layers.h5.checkpoints").glob("part-*")), locking=False) as part,
        h5py.File("model.h5") as model,
    ):
        assert (model["parts/0/users/vectors"][:] == part["parts/0/users/vectors"][:]).all()
        assert model.attrs["part_count"] == 4


def test_a_search_resumes():
    said = resume("search", "tune")
    assert "Resuming after 1 trial" in said and "Resuming after sweep 4" in said
    assert report("info", "model.h5")["sweeps"] == 6
