"""Launchers and their environments, without a cluster. test_slurm.py has the real one."""

import os
import pty
import re
import subprocess
import time
from pathlib import Path

import pytest
from support import MPIEXEC, PROGRAM, REPOSITORY, command, run

STEP = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
ALLOCATION = {"SLURM_JOBID": "7", "SLURM_NODELIST": "node1"}
BINDINGS = [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}]


def in_step(words, env=None, **how):
    """Like a task of srun, it has no terminal, even if the tests do."""
    return subprocess.run(
        words,
        env={**os.environ, **STEP, **(env or {})},
        **{"stdin": subprocess.DEVNULL, **how},
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,
    )


def test_an_unconnected_task_is_refused_before_it_writes(data):
    # A step that was started from an interactive one inherits its variables.
    result = in_step(command("train", data.train, "-o", "model.h5"), {"SLURM_PTY_PORT": "1"})
    assert result.returncode == 2 and "srun started 4 tasks" in result.stderr
    assert list(Path().iterdir()) == []


def test_one_task_and_mpirun_are_not_refused(data):
    info = [PROGRAM, "info", data.train]
    assert in_step(info, {"SLURM_STEP_NUM_TASKS": "1"}).returncode == 0
    for ranks in "12":
        assert in_step([MPIEXEC, "-n", ranks, *info]).returncode == 0


def test_an_interactive_step_is_not_refused(data):
    ours, theirs = pty.openpty()
    words = ["setsid", "--ctty", "--wait", PROGRAM, "info", data.train]
    result = in_step(words, ALLOCATION, stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("binding", BINDINGS)
def test_binding_does_not_hide_cores(data, binding, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def threads(env):
        result = run("train", data.train, "-o", "model.h5", "--overwrite --sweeps 1", env=env)
        os.remove("model.h5")
        return int(re.search(r"with (\d+) thread", result.stderr)[1])

    if (unbound := threads({})) == 1:
        pytest.skip("needs two cores")
    assert threads(binding) == unbound


@pytest.mark.parametrize("ranks", [1, 2])
def test_threads_stay_bound_unless_ranks_share_cores(data, ranks):
    cores = os.sched_getaffinity(0)
    if len(cores) == 1:
        pytest.skip("needs two cores")
    words = command("train", data.train, "-o", "model.h5", "--log log.jsonl --threads 2")
    endless = ["--sweeps", "10000000", "--tolerance", "0", "--time-limit", "100s"]
    noting_pid = ["sh", "-c", 'echo $$ >>pids; exec "$@"', "sh"]
    job = subprocess.Popen(
        [MPIEXEC, "-n", str(ranks), *noting_pid, *words, *endless],
        env={**os.environ, **BINDINGS[1]},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        log = Path("log.jsonl")
        while not log.exists() or log.read_text().count("\n") < 20:
            assert job.poll() is None
            time.sleep(0.05)
        pids = Path("pids").read_text().split()
        main_threads = [os.sched_getaffinity(int(pid)) for pid in pids]
        assert main_threads == ([{min(cores)}] if ranks == 1 else [cores, cores])
    finally:
        job.terminate()
        job.wait()


def run_script(script, tools, **env):
    """Runs a job script with stand-ins, each a line of shell, and returns what they were asked."""
    for name, body in {"srun": "", "mpirun": "", "scontrol": "", "sleep": "", **tools}.items():
        Path(name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{body}\n')
        Path(name).chmod(0o755)
    result = subprocess.run(
        ["bash", REPOSITORY / f"slurm/{script}.sbatch", "ratings", "model"],
        env={
            "PATH": f"{Path.cwd()}:{os.environ['PATH']}",
            "SLURM_JOB_ID": "7",
            "SLURM_ARRAY_TASK_ID": "0",
            **env,
        },
        capture_output=True,
        text=True,
    )
    return result, Path("calls").read_text().splitlines()


@pytest.mark.parametrize("script", ["array", "cores", "hybrid", "requeue"])
def test_scripts_take_the_sites_mpi_type_and_pass_mpirun_only_common_options(script):
    run_script(script, {})
    run_script(script, {}, SLURM_MPI_TYPE="pmi2")
    result, [default, chosen, mpirun] = run_script(script, {}, LAUNCHER="mpirun")
    assert result.returncode == 0
    assert default.startswith("srun --mpi=pmix ") and chosen.startswith("srun --mpi=pmi2 ")
    assert re.match("mpirun (--bind-to none )?rankfold train ", mpirun)


FAILING_ONCE = '[ -e "$0.failed" ] || { touch "$0.failed"; exit 1; }'


@pytest.mark.parametrize(
    ("tools", "requests"),
    [
        ({"squeue": f"{FAILING_ONCE}; echo RUNNING"}, 1),
        ({"squeue": "echo RUNNING", "scontrol": FAILING_ONCE}, 2),
        ({"squeue": f"{FAILING_ONCE}; echo COMPLETING"}, 0),
    ],
)
def test_requeueing_survives_a_dropped_request(tools, requests):
    result, calls = run_script("requeue", {"srun": "exit 75", **tools})
    assert (result.returncode, result.stderr) == (75, "")
    assert calls.count("scontrol requeue 7") == requests


def test_a_job_that_cannot_be_requeued_says_so():
    result, calls = run_script("requeue", {"srun": "exit 75", "squeue": "exit 1"})
    assert result.returncode == 75 and "submit it again" in result.stderr
    assert "scontrol requeue 7" not in calls
