"""The installed package, used from outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    IN_CONDA,
    MPIEXEC,
    PROGRAM,
    REPOSITORY,
    bits,
    predictions,
    run,
    table,
    train,
    unsanitized,
    write_table,
)

pytestmark = unsanitized
BUILD = PROGRAM.parent
compiles_everything = pytest.mark.skipif(
    "RANKFOLD_PACKAGES" not in os.environ, reason="takes minutes; set RANKFOLD_PACKAGES"
)


def shell(*words):
    result = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=1800
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def check_program(program, mpirun=MPIEXEC):
    assert str(BUILD) not in shell("readelf", "-d", program).stdout
    shell(mpirun, "-n", 2, program, "train", REPOSITORY / "data/example.csv", "-o", "model.h5")
    lists = shell(mpirun, "-n", 2, program, "recommend", "model.h5", "--top", 1).stdout
    assert "ada\tPaper Moons\t" in lists


def check_python(python, root, packages=""):
    """Nothing that it loads may come from the build or the checkout."""
    script = f"""
import sys; sys.path.append({str(packages)!r})
import pandas, rankfold
model = rankfold.train(pandas.read_csv({str(REPOSITORY / "data/example.csv")!r}))
model.save("python.h5")
for path in "model.h5", "python.h5":
    assert model.recommend("ada").equals(rankfold.load(path).recommend("ada"))
print(model.recommend("ada", top=1).item[0], rankfold.__file__, open("/proc/self/maps").read())
"""
    said = shell(python, "-I", "-B", "-c", script).stdout
    assert said.startswith(f"Paper Moons {root}/")
    [module] = set(re.findall(r"\S+/(?:librankfold|rankfold/_core)\S+", said))
    assert Path(module).is_relative_to(root)
    assert str(BUILD) not in shell("readelf", "-d", module).stdout


def test_the_installed_program(prefix):
    check_program(prefix / "bin/rankfold")
    check_python(sys.executable, prefix, *prefix.glob("lib/python3*/site-packages"))


def test_no_library_is_taken_from_the_working_folder():
    for name in "libstdc++.so.6", "libgomp.so.1", "libz.so.1", "libmpi.so.40":
        Path(name).write_text("not a library")
    assert shell(PROGRAM, "--version").stdout.startswith("rankfold")
    script = f"import sys; sys.path.append({str(BUILD / 'python')!r}); import rankfold"
    shell(sys.executable, "-I", "-B", "-c", script)


def check_with_pip(*source):
    venv = Path("venv").absolute()
    shell(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    shell(venv / "bin/python", "-m", "pip", "install", "--no-index", "--no-cache-dir", *source)
    check_program(venv / "bin/rankfold")
    check_python(venv / "bin/python", venv)
    assert list(venv.glob("lib/*/site-packages/rankfold/py.typed"))


def test_the_wheel():
    reuse = f"--config-settings=build-dir={BUILD}"
    shell(sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", reuse, REPOSITORY)
    check_with_pip(*Path().glob("rankfold-*.whl"))


@pytest.mark.skipif(IN_CONDA, reason="its HDF5 needs MPI")
def test_only_pip_does_without_mpi_unasked():
    hidden = "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"
    configure = ["cmake", "-S", REPOSITORY, "-B", "cmake", hidden]
    assert "RANKFOLD_MPI=OFF" in subprocess.run(configure, capture_output=True, text=True).stderr
    # The stand-in lets CMake configure, and stops pip there.
    Path("bin").mkdir()
    Path("bin/cmake").write_text(
        f'#!/bin/sh\n{shutil.which("cmake")} "$@" >{Path.cwd()}/said\nfalse'
    )
    Path("bin/cmake").chmod(0o755)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", REPOSITORY],
        env={**os.environ, "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", "CMAKE_ARGS": hidden},
        capture_output=True,
    )
    assert re.search("MPI: left out.*Generating done", Path("said").read_text(), re.DOTALL)


@compiles_everything
def test_pip_with_a_git_url():
    check_with_pip(f"git+file://{REPOSITORY}")


@compiles_everything
def test_the_conda_recipe():
    def create(folder, *packages):
        shell("micromamba", "create", "-y", "-p", Path(folder).absolute(), *packages)
        return Path(folder).absolute()

    tool = create("tool", "-c", "conda-forge", "rattler-build") / "bin/rattler-build"
    channel = Path("channel").absolute()
    shell(tool, "build", "-r", REPOSITORY / "recipe", "-c", "conda-forge", "--output-dir", channel)
    shutil.rmtree(channel / "bld")
    root = create("environment", "-c", channel, "-c", "conda-forge", "rankfold")
    check_program(root / "bin/rankfold", root / "bin/mpirun")
    check_python(root / "bin/python", root)


def test_the_recipe_has_the_programs_version():
    version = run("--version").stdout.split()[1]
    assert f"\n  version: {version}\n" in (REPOSITORY / "recipe/recipe.yaml").read_text()


@pytest.mark.skipif(IN_CONDA, reason="a Debian package needs Debian's libraries")
def test_the_debian_package():
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd())
    [package] = Path().glob("rankfold_*.deb")
    needs = shell("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in needs for name in ("libhdf5-103", "libzstd", "python3-pandas"))
    shell("dpkg-deb", "--extract", package, "root")
    usr = Path("root/usr").absolute()
    check_program(usr / "bin/rankfold")
    check_python(sys.executable, usr, usr / "lib/python3/dist-packages")


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    source = prefix / "share/doc/rankfold/docs/example"
    shell("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", folder)
    return folder / "train_from_memory"


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_example_builds_against_the_package_and_does_what_the_commands_do(example, ranks):
    said = shell(MPIEXEC, "-n", ranks, example, "library.h5").stdout
    assert "4000 ratings" in said
    rows = [
        (f"user{u}", f"item{i}", 5 if u % 2 == i % 2 else 1)
        for u in range(200)
        for i in range(u % 3, 60, 3)
    ]
    assert bits("library.h5") == bits(
        train(write_table("same.tsv", rows), "command.h5", "--factors 8")
    )

    pairs = write_table("pairs.tsv", [("user0", "item0"), ("user0", "item3")], ("user", "item"))
    given = [float(value) for value in re.findall(r"would give \S+ (\S+)", said)]
    assert given == pytest.approx(predictions("command.h5", pairs), abs=1e-4)
    assert given[0] > 4 and given[1] < 2
    zoe = write_table("zoe.tsv", [("zoe", f"item{i}", 1 + 4 * (i % 2)) for i in range(4)])
    run("fold-in", "command.h5", zoe, "-o", "larger.h5")
    Path("users.txt").write_text("user0\nzoe\n")
    lists = table(run("recommend", "larger.h5", "--users users.txt --top 2"))
    assert re.findall(r"(\S+) might like (\S+)", said) == [(x["user"], x["item"]) for x in lists]
    assert {line["source"] for line in lists} == {"model"}

    failed = subprocess.run(
        [MPIEXEC, "-n", str(ranks), example, "same.tsv"], capture_output=True, text=True
    )
    assert failed.returncode == 2 and failed.stderr.count("same.tsv already exists") == 1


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
    assert complete("train", "--model", "b") == ["bayes", "biases"]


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
