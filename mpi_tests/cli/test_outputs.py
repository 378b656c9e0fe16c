"""Whole outputs, inputs that stay safe, and file systems that fail."""

import collections
import contextlib
import errno
import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from faults import HELPERS, everything_in, fault, traced
from support import MPIEXEC, bits, command, refusal, run, train, unsanitized, write_table

SMALL = "--factors 2 --sweeps 2"
NFS, LUSTRE = "0x6969", "0x0BD00BD0"


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return train(data.train, tmp_path_factory.mktemp("model") / "model.h5", SMALL)


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in everything_in(folder)}


@contextlib.contextmanager
def paused(*words, env):
    """A run that its fault has stopped. It goes on after the block, and then has its `errors`."""
    job = subprocess.Popen(
        command(*words),
        env={**os.environ, **env},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
    try:
        yield job
    finally:
        job.send_signal(signal.SIGCONT)
        job.errors = job.communicate(timeout=60)[1]


def test_a_new_set_removes_the_rest_of_the_old_one_and_nothing_else(data, model):
    run("split", data.all, "-o", "out", "--protocol strong")
    run("export", train(data.train, "hmf.h5", SMALL, "--model hmf"), "-o", "out")
    own = {"items.tsv": "id\ttitle\n", "users-old.tsv": "id\tf0\n", ".train.tsv.partial-mine": ""}
    for name, text in own.items():
        Path("out", name).write_text(text)
    run("split", data.all, "-o", "out", "--overwrite", ranks=2)
    bayes = train(data.train, "bayes.h5", "--model bayes --factors 2 --sweeps 4 --samples 2")
    assert "layer" in refusal("export", bayes, "-o", "out", "--each-sample")
    run("export", bayes, "-o", "out", "--each-sample --overwrite")
    samples = [f"{side}-sample{n}.tsv" for side in ("users", "items") for n in (1, 2)]
    assert everything_in("out") == sorted([*own, *samples, "test.tsv", "train.tsv"])
    assert all(Path("out", name).read_text() == text for name, text in own.items())


def test_a_set_does_not_remove_its_own_input(data):
    run("split", data.all, "-o", "out", "--protocol strong")
    before = contents("out")
    assert "also an input" in refusal("split", "out/fold-in.tsv", "-o", "out", "--overwrite")
    assert contents("out") == before


@unsanitized
def test_a_second_job_on_a_set_is_turned_away(data):
    run("split", data.all, "-o", "expected")
    with paused("split", data.all, "-o", "out", env=fault("rename", "pause", 2)) as first:
        assert "another running job" in refusal(
            "split", data.all, "-o", "out", "--seed 2 --overwrite", code=1
        )
    assert first.returncode == 0 and contents("out") == contents("expected")


@unsanitized
@pytest.mark.parametrize("locks", ["ignore", errno.ENOLCK])
def test_a_second_job_is_turned_away_without_the_kernels_lock(data, locks):
    words = ["prepare", data.test, "-o", "d.h5"]
    with paused(words, env=fault("fsync", "pause", 1)) as first:
        assert "another running job" in refusal(words, code=1, env=fault("flock", locks))
    assert first.returncode == 0 and everything_in(".") == ["d.h5"]


@unsanitized
def test_a_job_on_another_node_is_known_by_its_heartbeat(data):
    endless = "--factors 2 --sweeps 1000000 --tolerance 0 --lambda 1 --threads 1 --quiet"
    first = subprocess.Popen(command("train", data.test, "-o", "m.h5", endless))
    lock, unfinished = Path(".m.h5.lock"), Path(".m.h5.partial-0123abcd")
    words = ["train", data.test, "-o", "m.h5", SMALL]
    try:
        while not Path("m.h5.checkpoints").exists():
            time.sleep(0.01)
        lock.write_text("another-node/" + lock.read_text().partition("/")[2])
        unfinished.touch()
        assert "another running job" in refusal(words, code=1, env=fault("flock", "ignore"))
    finally:
        first.kill()
        first.wait()
    # A silent job may only be suspended.
    run(words)
    assert everything_in(".") == [unfinished.name, "m.h5"]


def test_a_running_jobs_hidden_files_stay(data, model):
    Path("out.tsv").write_text("earlier")
    Path(".out.tsv.partial-0123abcd").touch()
    with open(".out.tsv.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "already exists" in refusal("predict", model, data.test, "-o", "out.tsv")
        assert len(everything_in(".")) == 3
    assert "already exists" in refusal("predict", model, data.test, "-o", "out.tsv")
    assert everything_in(".") == ["out.tsv"]


@unsanitized
def test_a_set_that_fails_at_any_step_is_whole(data):
    run("split", data.test, "-o", "old", "--protocol strong")
    words = ["split", data.test, "-o", "out", "--overwrite"]
    shutil.copytree("old", "out")
    steps = traced("rename link symlink", words)
    sets = [contents("old"), contents("out")]
    for at in range(1, len(steps) + 1):
        shutil.rmtree("out")
        shutil.copytree("old", "out")
        result = run(words, code=None, env=fault("rename link symlink", errno.EIO, at))
        assert contents("out") in (sets if result.returncode else sets[1:]), at


@unsanitized
@pytest.mark.parametrize("missing", ["link", "link symlink"])
def test_sets_on_a_file_system_without_links(data, missing):
    run("split", data.test, "-o", "expected")
    run("split", data.test, "-o", "out", "--protocol strong")
    run("split", data.test, "-o", "out", "--overwrite", env=fault(missing, errno.EPERM))
    assert contents("out") == contents("expected")


def test_links_are_followed_even_to_what_does_not_exist(data, model):
    Path("far").mkdir()
    Path("parts").mkdir()
    links = {name: f"far/{name}" for name in ("m.h5", "p.tsv", "factors")}
    links |= {"chain.tsv": "p.tsv", "parts/test.tsv": "../far/held.tsv", "loop.tsv": "loop.tsv"}
    for name, target in links.items():
        Path(name).symlink_to(target)
    train(data.train, "m.h5", SMALL, ranks=2)
    run("predict", model, data.test, "-o", "chain.tsv")
    run("export", model, "-o", "factors")
    run("split", data.all, "-o", "parts")
    run("split", data.all, "-o", "parts", "--protocol weak --overwrite")
    assert "symbolic links" in refusal("predict", model, data.test, "-o", "loop.tsv")
    assert {name: os.readlink(name) for name in links} == links
    tables = ["factors/items.tsv", "factors/users.tsv"]
    assert everything_in("far") == ["factors", *tables, "held.tsv", "m.h5", "p.tsv"]
    assert Path("far/held.tsv").read_bytes() == data.test.read_bytes()


def test_no_command_overwrites_data_in_its_input_folder(data, model):
    Path("in/year=1").mkdir(parents=True)
    for copy in ("in/train.tsv", "in/year=1/a.tsv", "outside.tsv"):
        shutil.copy(data.test, copy)
    Path("in/linked.tsv").symlink_to("../outside.tsv")
    Path("job.toml").write_text("threads = 1\n")
    for words in (
        ["predict", model, "in", "-o", "in/train.tsv"],
        ["predict", model, "in", "-o", "in/year=1/a.tsv"],
        ["predict", model, "in", "-o", "outside.tsv"],
        ["predict", model, "in", "-o", "job.toml", "--config job.toml"],
        ["recommend", model, "--users in", "-o", "in/train.tsv"],
        ["split", "in", "-o", "in"],
        ["prepare", "in", "-o", "in/train.tsv"],
        ["fold-in", model, "in", "-o", "in/train.tsv"],
        ["train", "in", "-o", "in/train.tsv"],
        ["train", "in", "-o", "m.h5", "--log in/train.tsv"],
        ["train", data.train, "-o", "in/train.tsv", "--validation in"],
    ):
        assert "also an input" in refusal(words, "--overwrite"), words
    assert Path("in/train.tsv").read_bytes() == data.test.read_bytes()


def test_a_model_may_live_in_its_input_folder(data, model):
    Path("in").mkdir()
    shutil.copy(data.train, "in")
    words = ["train", "in", "-o", "in/m.h5", SMALL, "--log in/log.jsonl"]
    run(words, "--stop-after 1", code=75)
    assert "Resuming" in run(words, ranks=2).stderr
    assert "nothing to do" in run(words).stderr
    assert bits("in/m.h5") == bits(model)
    run(words, "--seed 2 --overwrite")
    assert run("predict", "in/m.h5", "in").stdout == run("predict", "in/m.h5", data.train).stdout
    # Prepared ratings are data, and must not be passed over in silence.
    run("prepare", "in", "-o", "in/data.h5")
    assert "in/data.h5" in refusal("prepare", "in", "-o", "in/data.h5", "--overwrite")


@unsanitized
@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_model_that_changes_while_it_is_read_is_an_error(data, model, keeps_time):
    other = train(data.train, "other.h5", SMALL, "--seed 2")
    words = ["predict", shutil.copy2(model, "m.h5"), data.test]
    reads = len(traced("read", words, path="m.h5"))
    for at in (1, reads // 2, reads):
        shutil.copy2(model, "m.h5")
        with paused(words, "-o", "p.tsv", env=fault("read", "pause", at, "m.h5")) as job:
            shutil.copyfile(other, "m.h5")
            if keeps_time:
                shutil.copystat(model, "m.h5")
        assert job.returncode == 1 and "m.h5 changed while" in job.errors, at
        assert not Path("p.tsv").exists()


@unsanitized
def test_a_model_that_is_replaced_whole_is_read_to_the_end(data, model):
    words = ["predict", shutil.copy(model, "m.h5"), data.test]
    at = len(traced("read", words, path="m.h5")) // 2
    with paused(words, "-o", "p.tsv", env=fault("read", "pause", at, "m.h5")) as job:
        train(data.train, "m.h5", SMALL, "--seed 2 --overwrite")
    assert job.returncode == 0
    assert Path("p.tsv").read_text() == run("predict", model, data.test).stdout


@unsanitized
@pytest.mark.parametrize("words", ["prepare in.tsv -o d.h5", "split in.tsv -o . --protocol latest"])
def test_text_that_changes_while_it_is_read_is_an_error(words):
    rows = [(user, item, 1, 1_700_000_000 + item) for user in range(30) for item in range(9)]
    text = write_table("in.tsv", rows, ("user", "item", "rating", "timestamp")).read_text()
    words = [*words.split(), "--overwrite"]
    reads = len(traced("read", words, path="in.tsv"))
    for changed in (
        text.replace("\t1\t", "\t2\t"),
        text[:500],
        text + text,
        text.replace("\t", "?"),
    ):
        Path("in.tsv").write_text(text)
        with paused(words, env=fault("read", "pause", reads, "in.tsv")) as job:
            Path("in.tsv").write_text(changed)
        assert job.returncode == 1 and "in.tsv changed while" in job.errors


@unsanitized
def test_a_failed_read_is_not_taken_for_damage(model):
    words = ["export", shutil.copy(model, "m.h5"), "-o", "out", "--overwrite"]
    reads = len(traced("read", words, path="m.h5"))
    for at in [*range(1, 8), *range(8, reads - 45, 9), *range(reads - 45, reads, 2)]:
        result = run(words, code=None, env=fault("read", errno.EIO, at, "m.h5"))
        if result.returncode != 0:  # HDF5 makes some reads again.
            assert result.returncode == 1 and "Input/output error" in result.stderr, at
    assert "Stale" in refusal(words, code=1, ranks=2, env=fault("read", errno.ESTALE, 5, "m.h5"))


@unsanitized
@pytest.mark.parametrize("ranks", [1, 3])
def test_outputs_are_read_back_before_they_count(data, model, ranks):
    Path("p.tsv").write_text("earlier")
    words = ["predict", model, data.test, "-o", "p.tsv", "--overwrite"]
    assert "other bytes" in refusal(words, code=1, ranks=ranks, env=fault("write", "garble"))
    refusal("prepare", data.test, "-o", "d.h5", code=1, ranks=ranks, env=fault("write", "garble"))
    assert contents(".") == {"p.tsv": b"earlier"}


@unsanitized
def test_ranks_write_their_parts_synchronously_on_nfs(data, model):
    words = ["predict", model, data.test]
    writes = traced(
        "write synchronous-write", words, "-o", "p.tsv", ranks=3, env={"FAULT_MAGIC": NFS}
    )
    assert writes == 3 * ["synchronous-write"]
    assert Path("p.tsv").read_text() == run(words).stdout
    words = ["prepare", data.test, "-o", "d.h5"]
    writes = traced("write synchronous-write", words, ranks=3, env={"FAULT_MAGIC": NFS})
    assert set(writes) == {"synchronous-write"}


@unsanitized
def test_a_file_that_mpi_creates_for_lustre_stays_private(data, model):
    Path("m.h5").touch(0o600)
    train(
        data.train, "m.h5", SMALL, "--overwrite", ranks=2, env={**fault(""), "FAULT_MAGIC": LUSTRE}
    )
    assert bits("m.h5") == bits(model) and Path("m.h5").stat().st_mode & 0o777 == 0o600


@unsanitized
def test_each_of_16_ranks_opens_a_checkpoint_at_most_twice(data):
    words = ["train", data.test, "-o", "m.h5", SMALL, "--stop-after 1"]
    with tempfile.NamedTemporaryFile("r") as trace:
        run(
            words,
            ranks=16,
            code=75,
            env={**fault("open"), "FAULT_PATH": "sweep-", "FAULT_TRACE": trace.name},
        )
        opened = collections.Counter(line.split()[1] for line in trace)
    assert len(opened) == 16 and max(opened.values()) <= 2


@unsanitized
def test_colons_in_paths_under_romio(data, model):
    Path("12:30").mkdir()
    Path("12:30/.a%3Ab%25.h5.partial-0123abcd").touch()
    # Any component but Open MPI's own, whatever its version calls ROMIO.
    env = {**fault(""), "FAULT_MAGIC": LUSTRE, "OMPI_MCA_io": "^ompio"}
    train(data.train, "12:30/a:b%.h5", SMALL, ranks=2, env=env)
    assert everything_in("12:30") == ["a:b%.h5"] and bits("12:30/a:b%.h5") == bits(model)


@unsanitized
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_full_disk_without_fallocate_is_an_error(data, small_disk, ranks):
    env = fault("fallocate", errno.EOPNOTSUPP)
    words = ["prepare", data.train, "-o", small_disk / "d.h5", "--overwrite"]
    run(words, ranks=ranks, env=env)
    whole = (small_disk / "d.h5").read_bytes()
    for room in (0, 4096, len(whole) // 2, len(whole) - 8192):
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        assert "cannot write" in refusal(words, code=1, ranks=ranks, env=env)
        (small_disk / "ballast").unlink()
        assert contents(small_disk) == {"d.h5": whole}


@unsanitized
@pytest.mark.parametrize(("ranks", "start"), [(1, []), (2, []), (2, ["hdf5-first"])])
def test_a_host_program_outlives_a_failed_write(ranks, start):
    for calls, at in [("write", 0), ("write", 3), ("fallocate", 9), ("fsync", 1)]:
        result = subprocess.run(
            [MPIEXEC, "-n", str(ranks), HELPERS / "failing_host", "m.h5", *start],
            env={**os.environ, **fault(calls, errno.EIO, at)},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 0, result.stderr
        assert result.stdout.count("caught m.h5: cannot write") == ranks
        assert everything_in(".") == []
