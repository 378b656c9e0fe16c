"""Ranks that share nodes, and more ranks than there are rows to own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import REPOSITORY, bits, command, report, run, table, train, unsanitized

pytestmark = unsanitized
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")
SHORT = "--sweeps 3 --tolerance 0 --threads 1 --no-interest"


@pytest.fixture(scope="module")
def tall(tmp_path_factory):
    """Its most popular items are shared by all ranks, and the rarest stay at home."""
    path = tmp_path_factory.mktemp("tall") / "ratings.h5"
    run("generate", "--users 30k --items 15k --ratings 400k --popularity zipf", "-o", path)
    return path, bits(train(path, path.with_name("one.h5"), SHORT))


def output_of(*words):
    result = subprocess.run(words, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def hosts():
    words = [REPOSITORY / "slurm/test-hosts", Path("hosts").absolute()]
    if subprocess.run([*words, "start", "3"], capture_output=True).returncode:
        pytest.skip("cannot make network namespaces")
    yield words
    output_of(*words, "stop")


def exchange_in(summary):
    return re.search(r"Exchange +(.*)", summary)[1]


@as_root
@pytest.mark.parametrize(
    ("options", "plan"),
    [("--exchange allgather", "users by allgather"), ("--memory 512k", "users stay in groups")],
)
def test_unequal_nodes_give_the_bits_of_one_rank_as_planned(hosts, tall, options, plan):
    ratings, expected = tall
    training = command("train", ratings, "-o", "model.h5", SHORT, options)
    summary = output_of(*hosts, "mpirun", "3", "-n", "8", *training)
    planned = report("train", ratings, "--dry-run --ranks 8 --ranks-per-node 3", SHORT, options)
    assert plan in planned["exchange"] and exchange_in(summary) == planned["exchange"]
    assert bits("model.h5") == expected


@as_root
def test_ranks_that_are_dealt_out_in_turns_give_the_bits_of_one(hosts, tall):
    ratings, expected = tall
    training = command("train", ratings, "-o", "model.h5", SHORT)
    output_of(*hosts, "mpirun", "2", "--map-by", "node", *training)
    assert bits("model.h5") == expected


@as_root
@pytest.mark.skipif(not shutil.which("unshare"), reason="needs unshare")
def test_ranks_keep_their_own_pools_where_shared_memory_is_short(tall):
    ratings, expected = tall
    short = [
        "unshare",
        "--ipc",
        "sh",
        "-ec",
        'echo 65536 >/proc/sys/kernel/shmmax; exec "$@"',
        "sh",
    ]
    if subprocess.run([*short, "true"], capture_output=True).returncode:
        pytest.skip("cannot limit shared memory")
    sizes = []
    for prefix, model in [([], "shared.h5"), (short, "private.h5")]:
        summary = output_of(*prefix, *command("train", ratings, "-o", model, SHORT, ranks=3))
        size, unit = re.search(r"users by allgather \((\S+) (.)iB", summary).groups()
        sizes.append(float(size) * {"K": 1, "M": 1024}[unit])
        assert bits(model) == expected
    assert sizes[1] == pytest.approx(3 * sizes[0], rel=0.05)


def test_a_run_on_many_ranks_stops_resumes_on_fewer_and_lists(data):
    """RANKFOLD_MANY_RANKS=256,100 takes some minutes."""
    first, second = map(int, os.environ.get("RANKFOLD_MANY_RANKS", "17,10").split(","))
    training = ["train", data.train, "--sweeps 3 --tolerance 0 --factors 8 --threads 1", "-o"]
    run(*training, "one.h5")
    run(*training, "many.h5", "--stop-after 2", ranks=first, code=75)
    run(*training, "many.h5", "--memory 1", ranks=second)
    assert bits("many.h5") == bits("one.h5")
    run("recommend", "many.h5", "--top 5 --threads 1", "-o", "lists.tsv", ranks=second)
    assert table(Path("lists.tsv")) == table(run("recommend", "one.h5", "--top 5"))
