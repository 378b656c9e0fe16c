"""The job scripts in slurm/, submitted to a real Slurm of two nodes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import IN_CONDA, PROGRAM, REPOSITORY, bits, run, train

SCRIPTS = REPOSITORY / "slurm"
LAUNCHERS = ["srun", "mpirun"]
MODEL_OPTIONS = ["--factors", "4", "--tolerance", "0"]
ENDLESS = "10000000"

with_each_launcher = pytest.mark.parametrize("launcher", LAUNCHERS)


def output_of(*words, **how):
    result = subprocess.run(
        words, capture_output=True, text=True, timeout=90, stdin=subprocess.DEVNULL, **how
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class Job:
    """A shipped script, submitted from a folder of its own with one rank on each node."""

    def __init__(self, head, folder, script, launcher, arguments, sbatch=(), delay=0):
        self.head = head
        self.folder = folder
        self.model = folder / "model.h5"
        program = folder / "rankfold"
        program.write_text(
            "#!/bin/sh\nhostname >>hosts\necho $$ >>pids\n"
            'echo "$OMPI_MCA_orte_top_session_dir" >>sessions\n'
            f'sleep {delay}\nexec {shlex.quote(str(PROGRAM))} "$@"\n'
        )
        program.chmod(0o755)
        self.id = head(
            *("sbatch", "--parsable", "--ntasks-per-node=1", *sbatch),
            *(SCRIPTS / f"{script}.sbatch", *arguments, *MODEL_OPTIONS),
            cwd=folder,
            env={**os.environ, "RANKFOLD": str(program), "LAUNCHER": launcher},
        ).strip()

    def output(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("slurm-*.out")))

    def hosts(self):
        """Where each rank of each turn ran."""
        return sorted((self.folder / "hosts").read_text().split())

    def has_ended(self):
        return self.id not in self.head("squeue", "-h", "-o", "%F").split()

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.output()
            time.sleep(0.3)

    def wait_for_output(self, pattern):
        self.wait_until(lambda: re.search(pattern, self.output()) or self.has_ended())
        match = re.search(pattern, self.output())
        assert match, self.output()
        return match

    def wait_for_training(self):
        self.wait_for_output("Loaded in")

    def wait_for_stop(self, reason):
        """The sweep after which it stopped."""
        pattern = rf"stopped after sweep (\d+) with a checkpoint \({reason}\)"
        return int(self.wait_for_output(pattern)[1])

    def expect_end(self, state, code=None, restarts=0):
        """Returns Slurm's record of the job, or one for each task of an array."""
        self.wait_until(self.has_ended)
        lines = self.head("scontrol", "--oneliner", "show", "job", self.id).strip().splitlines()
        records = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]
        assert records
        for record in records:
            assert (record["JobState"], int(record["Restarts"])) == (state, restarts), self.output()
            assert code is None or record["ExitCode"] == f"{code}:0", self.output()
        return records


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    """Runs a command on the cluster's head, which sets Open MPI up for its network."""
    if IN_CONDA:
        pytest.skip("the test cluster is set up for the system's Open MPI")
    if os.geteuid() != 0:
        pytest.skip("the test cluster needs root")
    for tool in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"):
        if not shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin"):
            pytest.skip(f"{tool} is missing; scripts/setup slurm installs it")
    probe = subprocess.run(
        ["unshare", "--net", "--uts", "--mount", "true"], capture_output=True, text=True
    )
    if probe.returncode != 0:
        pytest.skip(f"namespaces are unavailable: {probe.stderr.strip()}")

    cluster = (SCRIPTS / "test-cluster", tmp_path_factory.mktemp("slurm"))
    try:
        output_of(*cluster, "start")
        yield lambda *words, **how: output_of(*cluster, "run", *words, **how)
    finally:
        output_of(*cluster, "stop")


@pytest.fixture(scope="module")
def submit(head, tmp_path_factory):
    return lambda *job, **how: Job(head, tmp_path_factory.mktemp("job"), *job, **how)


@pytest.fixture(scope="module", autouse=True)
def one_minute_jobs(submit, data):
    """Slurm's shortest limit. They sleep through most of it, while the other tests run."""
    arguments = [data.all, "model.h5", "--sweeps", ENDLESS]
    return {
        launcher: submit("cores", launcher, arguments, sbatch=["--time=1"], delay=42)
        for launcher in LAUNCHERS
    }


def local_bits(data, sweeps, *options):
    return bits(
        train(data.all, "local.h5", "--overwrite --sweeps", sweeps, MODEL_OPTIONS, *options)
    )


@with_each_launcher
@pytest.mark.parametrize(("script", "threads"), [("cores", 1), ("hybrid", 3), ("requeue", 3)])
def test_script_gives_the_bits_of_a_local_run(submit, data, launcher, script, threads):
    sbatch = ["--ntasks-per-node=2", f"--cpus-per-task={threads}"]
    job = submit(script, launcher, [data.all, "model.h5", "--sweeps", "5"], sbatch=sbatch)
    job.expect_end("COMPLETED", 0)
    assert job.hosts() == ["node1", "node1", "node2", "node2"]
    assert f"4 ranks with {threads} thread" in job.output()
    assert bits(job.model) == local_bits(data, 5)


@with_each_launcher
def test_each_array_task_trains_its_own_lambda(submit, data, launcher):
    job = submit("array", launcher, [data.all, "my models", "--sweeps", "5"], sbatch=["--nodes=2"])
    assert len(job.expect_end("COMPLETED", 0)) == 4
    found = {path.name: bits(path) for path in (job.folder / "my models").iterdir()}
    assert found == {
        f"lambda-{value}.h5": local_bits(data, 5, "--lambda", value) for value in (0.5, 0.8, 1.2, 2)
    }
    assert len(set(found.values())) == 4
    if launcher == "mpirun":
        folders = (job.folder / "sessions").read_text().split()
        assert len({Path(folder).parent for folder in folders}) == 4


@with_each_launcher
def test_signalled_job_requeues_itself_and_resumes(head, submit, data, launcher):
    # The first turn cannot finish before the signal. While the job waits in the queue, it is
    # given an end a few sweeps on.
    config = Path("options").resolve()
    config.write_text(f"sweeps = {ENDLESS}\n")
    arguments = [data.all, "model.h5", "--config", config]
    job = submit("requeue", launcher, arguments, sbatch=["--cpus-per-task=1"])
    job.wait_for_training()
    head("scancel", "--batch", "--signal=USR1", job.id)
    stopped_at = job.wait_for_stop("signal USR1")
    config.write_text(f"sweeps = {stopped_at + 5}\n")

    job.expect_end("COMPLETED", 0, restarts=1)
    assert job.hosts() == ["node1", "node1", "node2", "node2"]
    assert re.findall(r"Resuming after sweep (\d+),", job.output()) == [str(stopped_at)]
    assert bits(job.model) == local_bits(data, stopped_at + 5)


@with_each_launcher
def test_failed_job_is_not_requeued(submit, launcher):
    job = submit("requeue", launcher, ["missing.tsv", "model.h5"])
    job.expect_end("FAILED", 2)
    assert "rankfold: missing.tsv" in job.output()


@with_each_launcher
def test_job_that_loses_a_rank_ends_and_is_not_requeued(submit, data, launcher):
    arguments = [data.all, "model.h5", "--sweeps", ENDLESS]
    job = submit("requeue", launcher, arguments, sbatch=["--cpus-per-task=1"])
    job.wait_for_training()
    os.kill(int((job.folder / "pids").read_text().split()[0]), signal.SIGKILL)
    job.expect_end("FAILED")


@with_each_launcher
def test_cancelled_job_is_not_requeued(head, submit, data, launcher):
    arguments = [data.all, "model.h5", "--sweeps", ENDLESS]
    job = submit("requeue", launcher, arguments, sbatch=["--cpus-per-task=1"])
    job.wait_for_training()
    head("scancel", job.id)
    job.expect_end("CANCELLED")


def test_unconnected_tasks_are_refused_and_other_lone_ranks_are_not(head, data):
    def status_of(line):
        return head("sh", "-c", f"{line} >out 2>&1; echo $?").strip(), Path("out").read_text()

    info = shlex.join([str(PROGRAM), "info", str(data.all)])
    status, output = status_of(f"srun --mpi=none -N 2 -n 2 {info}")
    assert status == "2" and output.count("srun started 2 tasks") == 2, output

    Path("job").write_text(
        f"#!/bin/sh -e\n{info}\nsrun --mpi=none -N 1 -n 1 {info}\nmpirun -n 1 --host node2 {info}\n"
    )
    # As if it were submitted from a step of four tasks.
    status, output = status_of("SLURM_STEP_NUM_TASKS=4 sbatch --wait -N 2 -o job.out job")
    assert status == "0", output + Path("job.out").read_text()


@with_each_launcher
def test_job_stops_by_itself_before_its_time_ends(one_minute_jobs, data, launcher):
    job = one_minute_jobs[launcher]
    [record] = job.expect_end("FAILED", 75)
    assert "00:00:45" <= record["RunTime"] < "00:01:00"

    stopped_at = job.wait_for_stop("the Slurm job is about to end")
    resumed = run("train", data.all, "-o", job.model, "--sweeps", stopped_at + 5, MODEL_OPTIONS)
    assert f"Resuming after sweep {stopped_at}," in resumed.stderr
    assert bits(job.model) == local_bits(data, stopped_at + 5)
