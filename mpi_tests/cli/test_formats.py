"""Stored records: JSON, and the files that format version 1 left behind."""

import ctypes
import ctypes.util
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import bits, log_of, predictions, refusal, report, run, table, train, write_table

OLD = Path(__file__).parent / "version-1"
RATINGS = OLD / "ratings.tsv"
MODELS = ["als", "als-boost-1.91", "hmf", "mmmf", "implicit", "bayes"]


def record(path, name):
    with h5py.File(path, "r", locking=False) as file:
        return file[f"records/{name}"][:].tobytes().decode()


def replace_record(path, name, text):
    """Writes a record with the checksum that docs/formats.md describes."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
    xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    xxh3.restype = ctypes.c_uint64
    rows = text.encode()
    checksum = sum(
        xxh3(rows[r : r + 1], 1, r * 0x9E3779B97F4A7C15 % 2**64) for r in range(len(rows))
    )
    with h5py.File(path, "r+") as file:
        del file[f"records/{name}"]
        file[f"records/{name}"] = np.frombuffer(rows, np.uint8)
        file[f"records/{name}"].attrs["checksum"] = np.uint64(checksum % 2**64)


def old_checkpoints(name):
    shutil.copytree(OLD / f"{name}.h5.checkpoints", "model.h5.checkpoints")


@pytest.mark.parametrize("name", MODELS)
def test_version_1_models_are_whole(name):
    model = OLD / f"{name}.h5"
    stored = [float(line["prediction"]) for line in table(OLD / f"{name}.predictions.tsv")]
    # They were stored on another instruction set.
    assert predictions(model, RATINGS, ranks=2) == pytest.approx(stored, abs=2e-6, rel=2e-6)

    # Folding in writes the record anew. Version 1 also kept its contents as arrays and attributes.
    run("fold-in", model, write_table("new.tsv", [("new", "1", 5)]), "-o", "new.h5")
    migrated = json.loads(record("new.h5", "model"))
    with h5py.File(model, "r", locking=False) as file:
        for column, values in file["curve"].items():
            assert [sweep[column] for sweep in migrated["progress"]["curve"]] == list(values)
        assert len(migrated["settings"]) >= 6
        # A version 1 model has no interest part, and had no option for that.
        assert ("no-interest" in migrated["settings"]) == (name != "implicit")
        migrated["settings"].pop("no-interest", None)
        if name == "implicit":  # Nor had it other confidences than the published ones.
            exponents = [migrated["settings"].pop(f"{x}-exponent") for x in ("confidence", "value")]
            assert exponents == ["0", "1"]
        for option, value in migrated["settings"].items():
            assert file.attrs[option].decode() == value
        assert migrated["parts"] == file.attrs["part_count"]
        assert migrated["trained_on"]["mean"] == file.attrs["mean"]
    assert migrated["trained_on"]["fingerprint"] == report("info", RATINGS)["fingerprint"]

    shutil.copy(model, "model.h5")
    assert "nothing to do" in run("train", RATINGS, "-o", "model.h5").stderr


def test_version_1_prepared_data_is_whole():
    old, text = report("info", OLD / "prepared.h5"), report("info", RATINGS)
    assert old.pop("ledger_note").startswith("900 ratings from an earlier release")
    assert {**old, "kind": "text", "layout": text["layout"], "ledger": text["ledger"]} == text
    assert bits(train(OLD / "prepared.h5", "a.h5", "--factors 3", ranks=2)) == bits(
        train(RATINGS, "b.h5", "--factors 3")
    )


def test_version_1_from_a_program_with_another_locale():
    path = shutil.copy(OLD / "prepared.h5", "german.h5")
    text = record(path, "summary").replace(".", ",")
    replace_record(
        path, "summary", text.replace("11895490703495214821", "11.895.490.703.495.214.821")
    )
    assert report("info", path) == report("info", OLD / "prepared.h5")


def test_a_version_1_checkpoint_resumes():
    old_checkpoints("stopped")
    result = run("train", RATINGS, "-o", "model.h5", "--sweeps 10", ranks=2)
    assert "Resuming after sweep 4" in result.stderr
    # The stored model took its steps without a preconditioner.
    assert predictions("model.h5", RATINGS) == pytest.approx(
        predictions(OLD / "als.h5", RATINGS), abs=0.02
    )
    assert not Path("model.h5.checkpoints").exists()


def test_version_1_layers_resume():
    old_checkpoints("layers")
    with h5py.File(min(Path("model.h5.checkpoints").glob("part-*"))) as part:
        first_layer = part["parts/0/users/vectors"][:]
    assert "layer 1 ended after 4" in refusal("train", RATINGS, "-o", "model.h5", "--sweeps 3")
    result = run("train", RATINGS, "-o", "model.h5", "--sweeps 4 --log log.jsonl")
    assert "Resuming after sweep 6" in result.stderr
    assert all(0 < sweep["validation_error"] < 1 for sweep in log_of("log.jsonl"))
    with h5py.File("model.h5") as model:
        assert (model["parts/0/users/vectors"][:] == first_layer).all()


def test_a_version_1_search_resumes():
    old_checkpoints("search")
    assert "--sweeps was 4 and is now 5" in refusal("tune", RATINGS, "-o", "model.h5", "--sweeps 5")
    result = run("tune", RATINGS, "-o", "model.h5")
    assert "Resuming after 3 trials" in result.stderr and "Resuming after sweep 2" in result.stderr
    assert report("info", "model.h5")["sweeps"] == 4
    assert not Path("model.h5.checkpoints").exists()


def test_records_are_exact_json_that_may_gain_and_lack_fields():
    model = train(RATINGS, "model.h5", "--model hmf --factors 3 --sweeps 2")
    stored, about = json.loads(record(model, "model")), report("info", model)
    with h5py.File(model) as file:
        assert file.attrs["format_version"] == 3
        assert stored["trained_on"]["mean"] == file.attrs["mean"]
        assert [x["objective"] for x in stored["progress"]["curve"]] == list(
            file["curve/objective"]
        )
    assert stored["trained_on"]["fingerprint"] == about["fingerprint"]

    stored["later"] = stored["run"]["later"] = {"unknown": [1]}
    del stored["trained_on"]["cancelled"], stored["run"]["given"]
    extremes = ["inf", "-inf", "nan", 5e-324, 1.7976931348623157e308, 0.1 + 0.2]
    for sweep, value in zip(stored["progress"]["curve"], extremes, strict=False):
        sweep["objective"] = value
    stored["progress"]["parts"][0] = "ffffffffffffffff"
    replace_record(model, "model", json.dumps(stored))
    assert report("info", model) == about
    run("fold-in", model, write_table("new.tsv", [("new", "1", 5)]), "-o", "again.h5")
    assert json.loads(record("again.h5", "model"))["progress"] == stored["progress"]

    for text in ('{"parts": "many"}', "{", record(OLD / "als.h5", "model")[:300]):
        replace_record(model, "model", text)
        assert "cannot understand records/model" in refusal("info", model, ranks=2)
