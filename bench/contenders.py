"""Installs the peers, and runs any tool from a text file to a test RMSE on two cores."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, REPOSITORY, WORK, execute, train

PEERS = Path(os.environ.get("RANKFOLD_PEERS", BUILD / "peers"))
PEER_MODEL = WORK / "peer-model"


def peer_environment(blas_threads: int = 1) -> dict[str, str]:
    if not (PEERS / "bin/Rscript").exists():
        installer = (
            shutil.which("micromamba")
            or shutil.which("conda")
            or sys.exit("the peers need micromamba or conda")
        )
        packages = [
            "r-rsparse",
            "r-recosystem",
            "r-data.table",
            "pyspark>=4",
            "openjdk=17",
            "numpy",
        ]
        subprocess.run(
            [installer, "create", "-y", "-q", "-p", PEERS, "-c", "conda-forge", *packages],
            check=True,
        )
    # Without these overrides, OpenBLAS picks its best kernels for the processor.
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")
    }
    return inherited | {
        "PATH": f"{PEERS}/bin:{os.environ['PATH']}",
        "JAVA_HOME": str(PEERS / "lib/jvm"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(WORK),
        "OMP_NUM_THREADS": "2",
        "OPENBLAS_NUM_THREADS": str(blas_threads),
    }


@dataclass
class Data:
    """A split as lines of "user item rating", which every tool reads."""

    train: Path
    test: Path

    @staticmethod
    def of(folder: Path) -> "Data":
        for name in ("train", "test"):
            lines = (folder / f"{name}.tsv").read_bytes().split(b"\n", 1)[1]
            (folder / f"{name}.txt").write_bytes(lines.replace(b"\t", b" "))
        return Data(folder / "train.txt", folder / "test.txt")


@dataclass
class Result:
    seconds: float  # From text to model, without starting R or the JVM.
    fitting: float
    rmse: float
    peak: float


def run_rankfold(data: Data, options: str) -> Result:
    trained = train(data.train, "--threads 2 --tolerance 0", "--no-interest", options)
    fitting = sum(line["seconds"] for line in trained.log)
    return Result(
        trained.run.seconds, fitting, trained.evaluate(data.test)["rmse"], trained.run.peaks[0]
    )


def run_r(tool: str, data: Data, options: str) -> Result:
    run = execute(
        PEERS / "bin/Rscript",
        REPOSITORY / "bench/peers.R",
        tool,
        data.train,
        data.test,
        PEER_MODEL,
        options,
        env=peer_environment(),
    )
    seconds, fitting, rmse = map(float, run.output.split()[-3:])
    return Result(seconds, fitting, rmse, run.peaks[0])


def run_spark(data: Data, k: int, penalty: float, sweeps: int) -> Result:
    run = execute(
        PEERS / "bin/python",
        REPOSITORY / "bench/spark_als.py",
        data.train,
        data.test,
        k,
        penalty,
        sweeps,
        env=peer_environment(),
    )
    return Result(*map(float, run.output.split()[-4:]))
