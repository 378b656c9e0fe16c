"""Runs the program as a user does, and reads what it writes."""

import csv
import functools
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("RANKFOLD", REPOSITORY / "build/rankfold"))
# Empty for a build without MPI, where one process stands in for any number of ranks.
MPIEXEC = os.environ.get("MPIEXEC", "mpirun")
SANITIZED = os.environ.get("RANKFOLD_SANITIZED") == "ON"
# Whether the program was built in the environment of environment.yml.
IN_CONDA = "CONDA_PREFIX" in os.environ and Path(MPIEXEC).is_relative_to(os.environ["CONDA_PREFIX"])

for _line in (REPOSITORY / "mpi_tests/support/environment").read_text().split():
    os.environ.setdefault(*_line.split("=", 1))

# For what takes long, or measures memory, and so tells little under a sanitizer.
unsanitized = pytest.mark.skipif(SANITIZED, reason="runs in the plain build only")
needs_mpi = pytest.mark.skipif(not MPIEXEC, reason="this build has no MPI")


def command(*arguments, ranks=1):
    """Arguments may be nested in lists; a string that starts with -- may hold several words."""
    words = [MPIEXEC, "-n", str(ranks), str(PROGRAM)] if ranks > 1 and MPIEXEC else [str(PROGRAM)]
    for argument in arguments:
        if isinstance(argument, list):
            words += command(*argument)[1:]
        elif isinstance(argument, str) and argument.startswith("--"):
            words += argument.split()
        else:
            words.append(str(argument))
    return words


def run(*arguments, ranks=1, code=0, env=None):
    result = subprocess.run(
        command(*arguments, ranks=ranks),
        capture_output=True,
        text=True,
        timeout=240,
        stdin=subprocess.DEVNULL,
        env={**os.environ, **(env or {})},
    )
    assert code is None or result.returncode == code, result.stderr
    return result


def report(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def nameless(info):
    """What `info` says, but for the names of the inputs, which a frame lacks."""
    return {**info, "ledger": [{**entry, "name": ""} for entry in info["ledger"]]}


def model_kinds():
    """Every model, as the program lists them."""
    return re.search(r"--model (\S+)", run("train", "--help").stdout)[1].split("|")


@functools.cache
def has_factors(model):
    """Whether the model that these options name takes a number of factors."""
    planned = run(
        "train", "--dry-run --users 9 --items 9 --ratings 9 --factors 2", model, code=None
    )
    return "--factors does not apply" not in planned.stderr


def with_factors(model, count):
    return f"{model} --factors {count}" if has_factors(model) else model


def refusal(*arguments, code=2, **options):
    """The message of a run that has to fail. There must be exactly one."""
    lines = run(*arguments, code=code, **options).stderr.splitlines()
    [message] = [line for line in lines if line.startswith("rankfold: ")]
    return message


def train(ratings, model, *options, **how):
    run("train", ratings, "-o", model, *options, **how)
    return model


def bits(model):
    """A digest of the ids and of every factor."""
    digest = hashlib.sha256()

    def add(name, array):
        if isinstance(array, h5py.Dataset) and name.startswith(
            ("parts/", "interest/", "trend/", "links/", "users/", "items/")
        ):
            digest.update(name.encode() + array[()].tobytes())

    with h5py.File(model, "r", locking=False) as file:
        assert "parts/0/users/vectors" in file
        file.visititems(add)
    return digest.hexdigest()


def stored_arrays(model):
    """A digest of the ratings in a file."""
    with h5py.File(model, "r", locking=False) as file:
        return {name: hashlib.sha256(array[()]).digest() for name, array in file["ratings"].items()}


def items_and_values(file):
    """Of each rating in an open file, read as the manual says."""
    if "items" in (stored := file["ratings"]):
        return stored["items"][:], stored["levels"][:][stored["codes"][:]]
    scope = {"np": np}
    exec(blocks("docs/formats.md", "python")[1], scope)
    return scope["ratings_of"](file)[1:]


def table(source):
    """The lines of a tab-separated file, or of a run's output, as dictionaries."""
    text = source.read_text() if isinstance(source, Path) else source.stdout
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def write_table(path, rows, header=("user", "item", "rating")):
    with open(path, "w", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header, *rows])
    return Path(path)


def ratings_in(path):
    return [(line["user"], line["item"], float(line["rating"])) for line in table(Path(path))]


def predictions(model, pairs, *options, **how):
    return np.array(
        [float(x["prediction"]) for x in table(run("predict", model, pairs, *options, **how))]
    )


def exported(model, suffix=""):
    """Each side's rows by id, in double precision."""
    folder = Path(f"{model}.export")
    run("export", model, "-o", folder, "--overwrite")
    return [
        {
            line.pop("id"): np.array(list(line.values()), float)
            for line in table(folder / f"{side}{suffix}.tsv")
        }
        for side in ("users", "items")
    ]


def by_row(ratings, side):
    """For each user (side 0) or item (side 1), its neighbours' ids and its ratings."""
    rows = {}
    for rating in ratings:
        neighbours, values = rows.setdefault(rating[side], ([], []))
        neighbours.append(rating[1 - side])
        values.append(rating[2])
    return {name: (neighbours, np.array(values)) for name, (neighbours, values) in rows.items()}


def log_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def blocks(page, language):
    """The examples in a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def real_data(name):
    if "RANKFOLD_DATA_DIR" not in os.environ:
        pytest.skip("RANKFOLD_DATA_DIR is not set")
    path = Path(os.environ["RANKFOLD_DATA_DIR"]) / name
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return path
