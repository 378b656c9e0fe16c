"""A call reads, and verifies, only what it needs of a model."""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from support import bits, command, refusal, report, run, table, train, unsanitized, write_table

# A process's count of bytes takes in those of the children that it has waited for.
COUNTING = """
import subprocess, sys
def read(): return int(open("/proc/self/io").readline().split()[1])
before = read()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(read() - before)
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    run("generate", "--users 30000 --items 300 --ratings 70000", "-o", folder / "all.tsv")
    options = "--factors 48 --sweeps 1 --lambda 2 --cg-steps 1"
    train(folder / "all.tsv", folder / "model.h5", options, ranks=3)
    return folder


def bytes_read(*words):
    def count(*arguments):
        counting = [sys.executable, "-c", COUNTING, *command(*arguments)]
        return int(subprocess.run(counting, check=True, capture_output=True).stdout)

    write_table("nothing.tsv", [(1, 1, 1)])
    return count(*words) - count("info", "nothing.tsv")


def test_a_few_answers_are_those_of_the_whole_model(large):
    model = large / "model.h5"
    everyone = table(run("recommend", model, "--top 2"))
    users = [everyone[at]["user"] for at in (0, -1, *range(100, len(everyone), 1999))]
    Path("users.txt").write_text("\n".join([*users, "0", "stranger"]))
    few = table(run("recommend", model, "--top 2 --users users.txt", ranks=2))
    assert few[:-4] == [line for user in users for line in everyone if line["user"] == user]
    assert [line["source"] for line in few[-4:]] == 4 * ["popular"]

    write_table("pairs.tsv", [(x["user"], x["item"]) for x in few], ("user", "item"))
    predicted = table(run("predict", model, "pairs.tsv"))
    assert [float(x["prediction"]) for x in predicted] == pytest.approx(
        [float(x["prediction"]) for x in few], abs=1e-5
    )


@unsanitized
def test_small_questions_read_little(large):
    model = large / "model.h5"
    write_table("pairs.tsv", [(1, 1, 3), (20000, 5, 4), ("new", 9, 2)])
    for words in (
        ["predict", model, "pairs.tsv"],
        ["evaluate", model, "pairs.tsv", "--include-seen"],
        ["recommend", model, "--users pairs.tsv"],
        ["recommend", model, "--history pairs.tsv"],
    ):
        assert bytes_read(words) < model.stat().st_size / 10, words
    assert bytes_read("info", model) > model.stat().st_size * 0.9


def test_a_block_is_verified_when_it_is_read(large):
    model = shutil.copy(large / "model.h5", "model.h5")
    with h5py.File(model, "r+") as file:
        offsets, names = file["users/id_offsets"], file["users/id_bytes"]
        near, far = (names[offsets[i] : offsets[i + 1]].tobytes().decode() for i in (1001, 2000))
        file["parts/0/users/vectors"][1000, 3] += 1
    write_table("near.tsv", [(near, 1, 1)])
    write_table("far.tsv", [(far, 1, 1)])
    assert "is damaged" in refusal("predict", model, "near.tsv", ranks=2)
    assert "is damaged" in refusal("info", model)
    assert "is damaged" in refusal("fold-in", model, "far.tsv", "-o", "new.h5")
    whole = run("predict", large / "model.h5", "far.tsv")
    assert run("predict", model, "far.tsv").stdout == whole.stdout


def test_arrays_that_another_program_has_compressed(large):
    model = shutil.copy(large / "model.h5", "model.h5")
    with h5py.File(model, "r+") as file:
        for name in ("parts/0/users/vectors", "users/id_bytes"):
            values, checksum = file[name][:], file[name].attrs["checksum"]
            del file[name]
            file.create_dataset(name, data=values, compression="gzip").attrs["checksum"] = checksum
    write_table("pairs.tsv", [(1, 1, 3), (20000, 5, 4)])
    whole = run("predict", large / "model.h5", "pairs.tsv")
    assert run("predict", model, "pairs.tsv").stdout == whole.stdout
    assert report("info", model, ranks=2) == report("info", large / "model.h5")


def test_a_streamed_fold_in_is_the_same_on_any_ranks(large):
    write_table("new.tsv", [("new", 1, 5), (77, 2, 1), ("newer", 3, 2)])
    for ranks in (1, 3):
        run("fold-in", large / "model.h5", "new.tsv", "-o", f"{ranks}.h5", ranks=ranks)
    assert bits("1.h5") == bits("3.h5")
    joined = report("info", large / "all.tsv", "new.tsv")
    assert report("info", "1.h5")["fingerprint"] == joined["fingerprint"]
    run("prepare", "3.h5", "-o", "kept.h5")
    run("prepare", large / "all.tsv", "new.tsv", "-o", "joined.h5")
    with h5py.File("kept.h5") as kept, h5py.File("joined.h5") as expected:
        for group in ("users", "items", "ratings"):
            for name, array in expected[group].items():
                assert kept[group][name][:].tolist() == array[:].tolist(), name
    with h5py.File("1.h5") as one, h5py.File("3.h5") as three:
        name = "checksums/parts/0/users/vectors"
        assert one[name][:].tolist() == three[name][:].tolist()
        assert one[name][:].sum() == one["parts/0/users/vectors"].attrs["checksum"]
