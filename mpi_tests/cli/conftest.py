import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import run


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """12,000 generated ratings, whole and split."""
    folder = tmp_path_factory.mktemp("data")
    run("generate", "--users 300 --items 120 --ratings 12000", "-o", folder / "all.tsv")
    run("split", folder / "all.tsv", "-o", folder, "--protocol weak")
    return SimpleNamespace(
        all=folder / "all.tsv", train=folder / "train.tsv", test=folder / "test.tsv"
    )


@pytest.fixture
def small_disk():
    disk = Path("disk").absolute()
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)
