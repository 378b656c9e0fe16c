"""The library, in memory and in a hostile locale, against the command on files."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    MPIEXEC,
    PROGRAM,
    bits,
    model_kinds,
    nameless,
    report,
    run,
    train,
    with_factors,
    write_table,
)

CLIENT = PROGRAM.parent / "mpi_tests/library_client"


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    """The environment of a C locale whose decimal point is a comma."""
    if not shutil.which("localedef"):
        pytest.skip("localedef is missing")
    folder = tmp_path_factory.mktemp("locale")
    (folder / "ascii").write_text(
        "<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n"
        + "".join(f"<U{byte:04X}> /x{byte:02x}\n" for byte in range(128))
        + "END CHARMAP\n"
    )
    (folder / "source").write_text(
        'LC_NUMERIC\ndecimal_point "<U002C>"\nthousands_sep "<U002E>"\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It complains of the other categories, and writes this one all the same.
    subprocess.run(
        ["localedef", "-c", "-f", folder / "ascii", "-i", folder / "source", folder / "comma"],
        capture_output=True,
    )
    return {"LOCPATH": str(folder), "LC_ALL": "", "LC_NUMERIC": "comma"}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", model_kinds())
def test_results_in_memory_are_the_commands(data, comma_locale, kind, ranks):
    rows = [("new", "1", 5), ("new", "2", 1), ("3", "novel", 4), ("4", "1", 2)]
    fresh = write_table("fresh.tsv", rows).absolute()
    out = Path("library")
    out.mkdir()
    start = [CLIENT, "alone"] if ranks == 1 else [MPIEXEC, "-n", str(ranks), CLIENT, "world"]
    options = with_factors(f"--model {kind}", 5) + " --sweeps 4 --holdout 0.15"
    result = subprocess.run(
        [*start, data.train, data.test, fresh, *options.replace("--", "").split()],
        cwd=out,
        env={**os.environ, **comma_locale},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == 0 and "HDF5" not in result.stderr, result.stderr
    said = dict(line.split() for line in result.stdout.splitlines())
    assert (said.pop("files"), said.pop("point")) == ("none", ",")

    model = train(data.train, "model.h5", options)
    run("fold-in", model, fresh, "-o", "folded.h5")
    assert bits(out / "model.h5") == bits(model)
    assert bits(out / "folded.h5") == bits("folded.h5")
    assert nameless(report("info", out / "model.h5")) == nameless(report("info", model))
    errors = report("evaluate", model, data.test, "--top 5")
    assert "ndcg" in said and all(float(said[name]) == errors[name] for name in said)
    for name, words in {
        "predictions": ["predict", model, data.test],
        "some-lists": ["recommend", model, "--users", fresh],
        "lists": ["recommend", "folded.h5", "--top 3"],
        "neighbours": ["similar", model],
    }.items():
        assert (out / f"{name}.tsv").read_text() == run(words).stdout
    run("export", model, "-o", "factors")
    tables = {path.name: path.read_text() for path in Path("factors").iterdir()}
    assert tables and tables == {p.name: p.read_text() for p in (out / "factors").iterdir()}
