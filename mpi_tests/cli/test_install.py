"""The installed package, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import IN_CONDA, MPIEXEC, PROGRAM, REPOSITORY, bits, train, unsanitized, write_table

pytestmark = unsanitized
BUILD = PROGRAM.parent


def shell(*words):
    result = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def check_program(program):
    assert str(BUILD) not in shell("readelf", "-d", program).stdout
    shell(MPIEXEC, "-n", 2, program, "train", REPOSITORY / "data/example.csv", "-o", "model.h5")
    lists = shell(MPIEXEC, "-n", 2, program, "recommend", "model.h5", "--top", 1).stdout
    assert "ada\tPaper Moons\t" in lists


def test_the_installed_program(prefix):
    check_program(prefix / "bin/rankfold")


@pytest.mark.skipif(IN_CONDA, reason="a Debian package needs Debian's libraries")
def test_the_debian_package():
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd())
    [package] = Path().glob("rankfold_*.deb")
    assert "libhdf5-openmpi" in shell("dpkg-deb", "--field", package, "Depends").stdout
    shell("dpkg-deb", "--extract", package, "root")
    check_program(Path("root/usr/bin/rankfold").absolute())


def test_the_example_builds_against_the_package_and_trains_as_the_command_does(prefix):
    shell(
        "cmake",
        "-S",
        prefix / "share/doc/rankfold/docs/example",
        "-B",
        "example",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    shell("cmake", "--build", "example")
    assert (
        "4000 ratings" in shell(MPIEXEC, "-n", 3, "example/train_from_memory", "library.h5").stdout
    )
    rows = [
        (f"user{u}", f"item{i}", 5 if u % 2 == i % 2 else 1)
        for u in range(200)
        for i in range(u % 3, 60, 3)
    ]
    assert bits("library.h5") == bits(
        train(write_table("same.tsv", rows), "command.h5", "--factors 8")
    )

    failed = subprocess.run(
        [MPIEXEC, "-n", "2", "example/train_from_memory", "same.tsv"],
        capture_output=True,
        text=True,
    )
    assert failed.returncode == 1 and failed.stderr.count("same.tsv already exists") == 1


@pytest.mark.skipif(not shutil.which("man"), reason="man is missing")
def test_the_man_page_and_the_completion(prefix):
    page = shell("man", "--warnings", "-l", prefix / "share/man/man1/rankfold.1")
    assert "--checkpoint-every" in page.stdout and page.stderr == ""

    def complete(*words):
        script = """
            source "$0"; COMP_WORDS=(rankfold "$@"); COMP_CWORD=$#
            _rankfold rankfold "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
        """
        return shell(
            "bash", "-c", script, prefix / "share/bash-completion/completions/rankfold", *words
        ).stdout.split()

    assert complete("t") == ["train", "tune"]
    assert complete("train", "--checkpoint") == ["--checkpoint-every", "--checkpoint-dir"]
    assert complete("train", "--model", "b") == ["bayes"]


@pytest.mark.parametrize("options", ["--model als", "--model hmf --holdout 0.1"])
def test_the_plot(prefix, data, options):
    train(data.train, "model.h5", options, "--sweeps 3")
    plot = [sys.executable, prefix / "bin/rankfold-plot"]
    shell(*plot, "model.h5", "-o", "curve.svg")
    drawing = Path("curve.svg").read_text()
    assert (
        "exchange" in drawing
        and ("layer 4: validation zero-one error" if "hmf" in options else "training RMSE")
        in drawing
    )
    assert (
        subprocess.run([*plot, "model.h5", "-o", "curve.svg"], capture_output=True).returncode == 2
    )
    assert (
        subprocess.run([*plot, os.devnull, "-o", "none.png"], capture_output=True).returncode == 2
    )
