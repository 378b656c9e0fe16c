"""Planning, memory and balance."""

import math
import os
import random
import re
import resource
import subprocess

import numpy as np
import pytest
from faults import HELPERS
from support import MPIEXEC, PROGRAM, command, log_of, refusal, report, run, train, unsanitized

CASES = int(os.environ.get("RANKFOLD_PLANS", "60"))
HUNDRED_BILLION = "--dry-run --users 1B --items 10M --ratings 100B --weighting sqrt --no-interest"


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    path = tmp_path_factory.mktemp("million") / "ratings.h5"
    run("generate", "--users 100k --items 5k --ratings 1M --popularity zipf", "-o", path)
    return path


@unsanitized
@pytest.mark.parametrize(
    "options",
    [
        "--memory 1G",
        "--memory 2M --factors 16",
        "--memory 2M --weighting sqrt",
        "--memory 2M --solver cholesky",
        "--memory 2M --model mmmf",
        "--memory 2M --exchange allgather",
    ],
)
def test_the_dry_run_foretells_the_traffic(million, options):
    plan = report("train", million, "--dry-run --ranks 3 --ranks-per-node 3", options)
    train(million, "model.h5", "--sweeps 5 --tolerance 0 --log log.jsonl", options, ranks=3)
    moved = np.mean([line["bytes_exchanged"] for line in log_of("log.jsonl")[-2:]])
    assert plan["bytes_exchanged_per_sweep"] == pytest.approx(moved, rel=0.1)


@unsanitized
def test_work_is_balanced_under_skew(million):
    summary = run("train", million, "-o", "model.h5", "--sweeps 1 --factors 1", ranks=7).stderr
    [ratios] = re.findall(r"has ([\d.]+) times the mean work on users, ([\d.]+) on items", summary)
    assert max(map(float, ratios)) <= 1.1


@unsanitized
def test_traffic_does_not_grow_with_the_users():
    moved = []
    for users in (50_000, 100_000):
        run("generate", f"--users {users} --items 200 --ratings {10 * users}", "-o", f"{users}.h5")
        options = "--weighting sqrt --sweeps 1 --memory 1M --log log.jsonl"
        train(f"{users}.h5", f"m{users}.h5", options, ranks=3)
        moved.append(log_of("log.jsonl")[0]["bytes_exchanged"])
    assert moved[1] < 1.1 * moved[0] and moved[1] < 100_000 * 260 / 10


@unsanitized
@pytest.mark.parametrize("options", ["--memory 1G", "--memory 1k", "--holdout 0.1"])
def test_a_sweep_makes_no_all_to_all_and_few_collectives(data, options):
    def calls(sweeps):
        env = {"LD_PRELOAD": str(HELPERS / "libcollectives.so"), "COLLECTIVES": f"{sweeps}.txt"}
        fixed = f"--sweeps {sweeps} --tolerance 0 --no-interest"
        train(data.train, f"{sweeps}.h5", fixed, options, ranks=3, env=env)
        return np.loadtxt(f"{sweeps}.txt").max(axis=0)

    all_to_alls, others = calls(4) - calls(3)
    assert all_to_alls == 0 and 0 < others <= 16


def test_the_projection_for_a_hundred_billion_ratings():
    plan = report("train", HUNDRED_BILLION, "--ranks 256 --ranks-per-node 2 --node-memory 256G")
    assert "users stay in groups of 6 ranks" in plan["exchange"]
    assert plan["bytes_exchanged_per_sweep"] <= 2.5 * 2**40


@pytest.mark.parametrize("model", ["als", "als --weighting sqrt", "implicit", "hmf", "bayes"])
def test_bytes_between_nodes_do_not_depend_on_how_they_are_filled(model):
    def moved(ranks, per_node):
        shape = "--dry-run --users 1B --items 10M --ratings 100B --node-memory 512G"
        layout = f"--ranks {ranks} --ranks-per-node {per_node} --threads {64 // per_node}"
        return report("train", shape, layout, f"--model {model}")["bytes_between_nodes_per_sweep"]

    assert moved(4096, 64) <= 1.5 * moved(128, 2)
    assert moved(4093, 64) <= 1.5 * moved(4096, 64)


@unsanitized
def test_a_job_that_takes_half_of_the_memory_fits():
    """Each random shape is scaled until its ratings and factors take just under half.

    A rating counts 10 bytes. Where both sides have over 200 million rows, plans hold a third copy
    and an index, and it counts 15.
    """
    draw = random.Random(1)

    def between(least, most):
        return math.exp(draw.uniform(math.log(least), math.log(most)))

    primes = [2, 3, 7, 61, 127, 257, 1021, 4093, 8191, 16381]
    for ranks in [*primes, 16384, *(int(between(2, 16384)) for _ in range(CASES))]:
        per_node = draw.choice([1, 2, 64, 128, draw.randint(1, 128)])
        model = draw.choice(["als", "als --weighting sqrt", "implicit", "hmf", "mmmf", "bayes"])
        options = f"--model {model} --factors {draw.choice([8, 32, 64, 128])}"
        layout = f"--ranks {ranks} --ranks-per-node {per_node} --threads {128 // per_node}"
        per_rank = int(between(2**30, 2**33)) * (128 // per_node)
        shares = [1 / between(2, 500), 1 / between(2, 100_000)]
        draw.shuffle(shares)

        def plan(ratings, shares=shares, words=(options, layout), memory=per_rank * per_node):
            users, items = (math.ceil(ratings * share) for share in shares)
            shape = f"--users {users} --items {items} --ratings {ratings} --node-memory {memory}"
            return report("train", "--dry-run", shape, *words)

        # Row numbers have 32 bits, so where the memory is vast, it shrinks instead: to no
        # less than 512 MiB a rank and 8 GiB a node.
        per_rating = 10 + ranks * plan(10**9)["memory_for"]["factors"] / 10**9
        if min(shares) * min(ranks * per_rank / 2 / per_rating, 4e9 / max(shares)) > 2e8:
            per_rating += 5
        ratings = int(min(ranks * per_rank / 2 / per_rating, 4e9 / max(shares)))
        per_rank = max(math.ceil(2 * per_rating * ratings / ranks), 2**29, 2**33 // per_node)
        found = plan(ratings, memory=per_rank * per_node)
        assert found["memory_per_rank"] <= per_rank, (options, layout, found)
        assert found["memory_for"]["ratings"] >= ratings / ranks, (options, layout, found)
        assert found["bytes_between_nodes_per_sweep"] <= found["bytes_exchanged_per_sweep"]


def test_the_dry_run_counts_past_four_billion():
    def plan(ranks):
        return report(
            "train",
            HUNDRED_BILLION,
            "--node-memory 256G --ranks-per-node 16",
            f"--ranks {ranks}",
        )

    found = plan(1000)
    assert found["memory_for"]["ratings"] == pytest.approx(100e9 * 5.9 / 1000, rel=0.03)
    assert found["memory_for"]["factors"] == pytest.approx((1.01e9 * 260 + 1e9 * 136) / 1000)
    fewest = found["fewest_nodes"]
    enough, too_few = plan(16 * fewest), plan(16 * (fewest - 1))
    assert enough["memory_per_rank"] <= 2**34 and enough["memory_for"]["ratings"] > 2**30
    assert too_few["memory_for"]["ratings"] < too_few["scratch_per_rank"]


@unsanitized
@pytest.mark.parametrize("model", ["biases", "hmf", "als"])
def test_the_memory_plan_holds_with_features(million, model):
    lines = [f"{user},c{user % 997},j{user % 31}\n" for user in range(1, 200_001)]
    with open("users.csv", "w") as file:
        file.writelines(["user,city,job\n", *lines])
    options = f"--model {model} --user-features users.csv --sweeps 1 --threads 1"
    planned = report("train", million, "--dry-run", options)["memory_per_rank"]
    summary = run("train", million, "-o", "model.h5", options).stderr
    peak = float(re.search(r"peak memory (\S+) MiB", summary)[1]) * 2**20
    assert planned == pytest.approx(peak, rel=0.2)


def test_a_job_that_cannot_fit_says_so_at_the_start(million):
    small = {"SLURM_MEM_PER_NODE": "150"}
    message = refusal("train", million, "-o", "model.h5", "--factors 512", code=1, env=small)
    assert re.search(r"needs about .* each has 150 MiB; run it on at least \d+ nodes", message)


@unsanitized
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_plan_heeds_ulimit(million, limit):
    def within_the_limit(factors):
        options = f"--factors {factors} --sweeps 1 --threads 2 --no-interest"
        return subprocess.run(
            command("train", million, "-o", f"{factors}.h5", options),
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(limit, (500 << 20, 500 << 20)),
        )

    refused = within_the_limit(512)
    assert refused.returncode == 1
    assert re.search(r"needs about .* each has \d+ MiB under its ulimit", refused.stderr)
    assert within_the_limit(16).returncode == 0


def test_text_that_cannot_fit_is_refused_before_it_is_read(small_disk):
    with open("large.tsv", "w") as file:
        file.write("1\t2\t3\n" * 8_000_000 + "this line is never reached")
    words = ["prepare", "large.tsv", "-o", "data.h5", "--scratch-dir", small_disk]
    assert "more nodes" in refusal(words, code=1, env={"SLURM_MEM_PER_NODE": "10"})


def test_the_default_budget_comes_from_the_memory_that_a_rank_has(million):
    for megabytes, exchange in [("2000", "users by allgather"), ("117", "users stay")]:
        env = {"SLURM_MEM_PER_NODE": megabytes}
        plan = report("train", million, "--dry-run --weighting sqrt", ranks=3, env=env)
        assert exchange in plan["exchange"]


@unsanitized
def test_a_rank_that_fails_alone_ends_the_job(data):
    words = [MPIEXEC, "-n", "1", PROGRAM, "info", data.train, ":", "-n", "1", PROGRAM, "nonsense"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    assert 'rankfold: "nonsense" is not a command' in result.stderr
