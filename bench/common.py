"""What the benchmarks share. They use rankfold only through its commands."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
BUILD = REPOSITORY / "build"
PROGRAM = Path(os.environ.get("RANKFOLD", BUILD / "rankfold"))
WORK = Path(os.environ.get("RANKFOLD_BENCH_DIR", BUILD / "bench-data"))
SEEDS = (1, 2, 3)

Words = Sequence[object]
Record = dict[str, Any]


@dataclass
class Run:
    output: str
    errors: str
    seconds: float
    peaks: list[int]  # Each rank's peak memory in bytes, as the kernel reports it.


def flatten(words: Words) -> list[str]:
    """A string may hold several words; a path is always one."""
    return [
        part for word in words for part in (word.split() if isinstance(word, str) else [str(word)])
    ]


def execute(
    *words: object, launcher: Words = (), code: int = 0, env: Mapping[str, str] | None = None
) -> Run:
    peaks = WORK / "peaks.txt"
    peaks.write_text("")
    command = flatten([*launcher, "/usr/bin/time -q -a -f %M -o", peaks, *words])
    start = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, text=True, env=env, stdin=subprocess.DEVNULL
    )
    seconds = time.perf_counter() - start
    if done.returncode != code:
        sys.exit(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr}")
    return Run(
        done.stdout, done.stderr, seconds, [1024 * int(kb) for kb in peaks.read_text().split()]
    )


def mpirun(ranks: int) -> Words:
    if ranks == 1:
        return ()
    as_root = "--allow-run-as-root" if os.geteuid() == 0 else ""
    shared_memory = "--mca pml ob1 --mca btl self,vader"
    return [f"mpirun {as_root} -n {ranks} --oversubscribe --bind-to none", shared_memory]


def rankfold(*words: object, ranks: int = 1, code: int = 0) -> Run:
    return execute(PROGRAM, *words, launcher=mpirun(ranks), code=code)


def report(*words: object) -> Record:
    result: Record = json.loads(rankfold(*words, "--json").output)
    return result


@dataclass
class Trained:
    model: Path
    run: Run
    log: list[Record]

    def sweep_seconds(self) -> float:
        return statistics.median(
            float(x["compute_seconds"] + x["exchange_seconds"]) for x in self.log
        )

    def evaluate(self, test: Path, *options: object) -> Record:
        return report("evaluate", self.model, test, *options)


def model_path(name: str) -> Path:
    """Clears what an earlier benchmark left, which would be resumed or taken as finished."""
    (WORK / f"{name}.h5").unlink(missing_ok=True)
    shutil.rmtree(WORK / f"{name}.h5.checkpoints", ignore_errors=True)
    return WORK / f"{name}.h5"


def train(
    ratings: Path,
    *options: object,
    launcher: Words = (),
    command: str = "train",
    name: str = "model",
    code: int = 0,
) -> Trained:
    model, log = model_path(name), WORK / "log.jsonl"
    run = execute(
        PROGRAM,
        command,
        ratings,
        "-o",
        model,
        "--overwrite --log",
        log,
        *options,
        launcher=launcher,
        code=code,
    )
    return Trained(model, run, [json.loads(line) for line in log.read_text().splitlines()])


def generated(name: str, options: str) -> Path:
    """Generated ratings, made once."""
    if not (WORK / name).exists():
        execute(PROGRAM, "generate", options, "-o", WORK / name)
    return WORK / name


def workload(suffix: str = "h5") -> Path:
    return generated(f"workload.{suffix}", "--users 70k --items 10k --ratings 10M")


def split(ratings: Path, name: str, options: str) -> Path:
    rankfold("split", ratings, "-o", WORK / name, "--overwrite", options)
    return WORK / name


def interleaved(repeats: int, cases: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Measures the cases in turn, so that a slow spell of the machine touches them all."""
    values: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(repeats):
        for name, measure in cases.items():
            values[name].append(measure())
    return values


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The median, and the least and the greatest."""
    median, least, greatest = statistics.median(values), min(values), max(values)
    return f"{median:.{digits}f} ({least:.{digits}f}–{greatest:.{digits}f})"


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    return f"{statistics.median(numerators) / statistics.median(denominators):.2f}"


def mean_and_deviation(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):.4f} ± {statistics.stdev(values):.4f}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f}"


def print_table(title: str, header: Words, rows: Iterable[Words]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def main(
    description: str | None,
    parts: Sequence[Callable[[argparse.Namespace], None]],
    needs_data: bool = False,
) -> None:
    """Builds rankfold, and runs the parts that the command line names, or else all."""
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with ml-100k and ml-1m")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--figures", type=Path, default=WORK, help="where charts go")
    arguments = parser.parse_args()
    if needs_data and not arguments.data:
        parser.error("name the folder with the MovieLens data; data/get-movielens downloads it")
    if "RANKFOLD" not in os.environ:
        for step in (
            "scripts/setup bench",
            "cmake --preset release -DRANKFOLD_BENCHMARKS=ON",
            f"cmake --build build -j {os.cpu_count()}",
        ):
            subprocess.run(step.split(), cwd=REPOSITORY, check=True, stdout=sys.stderr)
    WORK.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        by_name[name](arguments)
