"""The wheel of scripts/wheel, and with it the build without MPI. scripts/test-wheel runs these."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import support
from support import PROGRAM, bits, command, model_kinds, run, train

if "RANKFOLD_WHEEL" not in os.environ:
    pytest.skip("RANKFOLD_WHEEL is not set", allow_module_level=True)

WHEEL = Path(os.environ["RANKFOLD_WHEEL"])
TRAINING = "import rankfold, sys; rankfold.train(sys.argv[1], output='model.h5')"


def outcome(*words, env=None):
    return subprocess.run(
        [str(word) for word in words],
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        start_new_session=True,
    )


def succeeds(*words, **how):
    result = outcome(*words, **how)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(params=["command", "python"])
def job(request, data):
    if request.param == "command":
        return command("train", data.train, "-o", "model.h5")
    return [sys.executable, "-c", TRAINING, data.train]


def test_it_is_small_and_needs_only_the_systems_own_libraries():
    assert "manylinux_2_35" in WHEEL.name and WHEEL.stat().st_size <= 25_000_000
    zipfile.ZipFile(WHEEL).extractall()
    libraries = list(Path().rglob("*.so*"))
    needed = re.findall(r"Shared library: \[(.*)\]", succeeds("readelf", "-d", *libraries))
    foreign = {name.split(".")[0] for name in set(needed) - {x.name for x in libraries}}
    system = {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s", "libz"}
    assert {name for name in foreign - system if not name.startswith("ld-linux")} == set()
    assert list(Path().glob("*.dist-info/licenses/hdf5-static/COPYING"))


@pytest.mark.parametrize(
    "variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_TASKS"]
)
def test_one_of_several_ranks_is_refused(job, variable):
    said = outcome(*job, env={variable: "3"})
    assert said.returncode != 0 and list(Path().iterdir()) == []
    assert re.search(f"has no MPI.* 3 ranks.*unset {variable}", said.stderr)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is missing")
def test_mpirun_may_start_only_one_rank(job):
    said = outcome("mpirun", "-n", 2, *job)
    assert said.returncode != 0 and "has no MPI" in said.stderr
    assert list(Path().iterdir()) == []
    succeeds("mpirun", "-n", 1, *job, env={"SLURM_STEP_NUM_TASKS": "4"})
    assert Path("model.h5").exists()


def test_a_communicator_is_refused(data):
    import rankfold

    class World:
        def py2f(self):
            return 0

    with pytest.raises(rankfold.BadInput, match="has no MPI"):
        rankfold.train(data.train, comm=World())


def test_parquet_without_pyarrow_says_what_is_missing(data):
    run("generate", "--users 9 --items 9 --ratings 50", "-o", "in.parquet")
    Path("pyarrow.py").write_text("raise ImportError('absent')")
    for words in ["info", "in.parquet"], ["split", data.all, "-o", "parts.parquet"]:
        assert "needs pyarrow" in run(words, code=2, env={"PYTHONPATH": "."}).stderr
    assert not Path("parts.parquet").exists()


def test_python_reads_parquet(data):
    import rankfold

    run("split", data.all, "-o", "parts.parquet", "--protocol weak")
    rankfold.train("parts.parquet/train.parquet", output="parquet.h5", sweeps=2, threads=2)
    assert bits("parquet.h5") == bits(train(data.train, "text.h5", "--sweeps 2"))


def test_the_command_loads_no_pandas_and_keeps_its_signals(data):
    assert "pandas" not in run("--version", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    shape = "--users 999 --items 999 --ratings 99k"
    lines = f"{PROGRAM} generate {shape} --quiet -o /dev/stdout | head -1"
    assert outcome("sh", "-c", lines).stderr == ""
    endless = "--log log.jsonl --sweeps 10000000 --tolerance 0 --time-limit 100s"
    training = subprocess.Popen(command("train", data.train, "-o", "model.h5", endless))
    while not Path("log.jsonl").exists() or Path("log.jsonl").read_text().count("\n") < 3:
        assert training.poll() is None
        time.sleep(0.05)
    training.send_signal(signal.SIGTERM)
    assert training.wait() == 75 and list(Path("model.h5.checkpoints").iterdir())


GUESTS = {
    "h5py": "import h5py",
    "pyarrow": "import pyarrow.parquet",
    "torch": "import torch",
    # As PyTorch does with its own, which may be old.
    "libgomp": "ctypes.CDLL(os.environ.get('RANKFOLD_LIBGOMP', 'libgomp.so.1'), os.RTLD_GLOBAL)",
}
USES = {
    "h5py": "assert h5py.File('model.h5', locking=False)['parts/0/users/vectors'][:].any()",
    "pyarrow": "pyarrow.parquet.write_table(pyarrow.table(lists), 'lists.parquet')",
    "torch": "assert (torch.ones(700, 700) @ torch.ones(700, 700)).exp2().isinf().all()",
    "libgomp": "pass",
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("guest", GUESTS)
def test_it_shares_a_process(data, guest, order):
    if guest == "torch" and outcome(sys.executable, "-c", "import torch").returncode != 0:
        pytest.skip("PyTorch is missing")
    first, second = ["import rankfold", GUESTS[guest]][::order]
    script = f"""
import ctypes, os, signal, sys
{first}
{second}
def learn(path):
    rankfold.train(sys.argv[1], sweeps=2, threads=2, quiet=True).save(path)
    return rankfold.load(path).recommend(top=2)
lists = learn("model.h5")
{USES[guest]}
assert learn("again.h5").equals(lists)
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(not learn("child.h5").equals(lists))
assert os.waitpid(child, 0)[1] == 0
"""
    succeeds(sys.executable, "-c", script, data.train)
    assert bits("model.h5") == bits(train(data.train, "alone.h5", "--sweeps 2"))


@pytest.mark.skipif("RANKFOLD_TWIN" not in os.environ, reason="RANKFOLD_TWIN is not set")
@pytest.mark.skipif(os.geteuid() != 0, reason="a root of its own needs root")
def test_in_a_bare_root_it_has_the_bits_of_its_twin_with_mpi(data, monkeypatch):
    """RANKFOLD_TWIN is the program with MPI from the wheel's compiler. It needs Python 3.11."""
    root = Path("root").absolute()
    succeeds(support.REPOSITORY / "scripts/setup", "root", env={"CONDA_PREFIX": ""})
    needs = "--include=python3-numpy,python3-pandas,python3-pip"
    succeeds("mmdebstrap", "--variant=essential", needs, "bookworm", root)
    assert not [x for name in ("mpi", "hdf5", "gomp") for x in root.glob(f"usr/lib/*/lib{name}*")]
    for path in WHEEL, data.train:
        shutil.copy(path, root)
    inside = ["unshare", "--pid", "--fork", "--mount-proc", f"--root={root}"]
    inside += ["/usr/bin/env", "-i", "PATH=/usr/local/bin:/usr/bin"]
    succeeds(*inside, "pip", "install", "--no-index", "--break-system-packages", WHEEL.name)
    script = """
import sys, pandas, rankfold
frame = pandas.read_csv("train.tsv", sep="\\t")
rankfold.train(frame, model=sys.argv[1], sweeps=3).save("python.h5", overwrite=True)
print(*rankfold.load("python.h5").recommend(7, top=3).item)
"""
    kinds = model_kinds()
    monkeypatch.setattr(support, "PROGRAM", os.environ["RANKFOLD_TWIN"])
    monkeypatch.setattr(support, "MPIEXEC", "mpirun")
    Path("users.txt").write_text("7\n")
    for kind in kinds:
        options = f"--model {kind} --sweeps 3 --overwrite"
        train(data.train, "twin.h5", options, ranks=2)
        succeeds(*inside, "rankfold", "train", "train.tsv", "-o", "command.h5", *options.split())
        listed = succeeds(*inside, "python3", "-c", script, kind).split()
        assert bits(root / "command.h5") == bits(root / "python.h5") == bits("twin.h5")
        expected = support.table(run("recommend", "twin.h5", "--users users.txt --top 3"))
        assert listed == [line["item"] for line in expected]
