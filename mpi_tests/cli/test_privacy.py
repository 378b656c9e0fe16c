"""No output is more readable than what it was made from."""

import os
import shutil
import stat
import struct
from pathlib import Path

import pytest
from faults import everything_in, fault
from support import run, train, unsanitized, write_table

SMALL = "--factors 2 --sweeps 2"
OTHER_GROUP = 4321


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def copy(source, path, permissions):
    Path(shutil.copy(source, path)).chmod(permissions)
    return path


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize(
    ("given", "file", "folder", "ranks"),
    [(0o600, 0o600, 0o700, 2), (0o660, 0o640, 0o750, 1), (0o666, 0o644, 0o755, 1)],
)
def test_every_output(data, given, file, folder, ranks):
    ratings = copy(data.test, "in.tsv", given)
    new = write_table("new.tsv", [("new", 1, 5)])
    Path("out").mkdir()
    model = "out/model.h5"
    run("train", ratings, "-o", "out/stopped.h5", SMALL, "--stop-after 1", code=75, ranks=ranks)
    for words in (
        ["train", ratings, "-o", model, SMALL],
        ["train", new, copy(data.train, "open.tsv", 0o644), "-o", "out/warm.h5", "--init", model],
        ["prepare", ratings, "-o", "out/data.h5"],
        ["split", ratings, "-o", "out/split"],
        ["fold-in", model, new, "-o", "out/folded.h5"],
        ["predict", model, "open.tsv", "-o", "out/predictions.csv"],
        ["recommend", model, "-o", "out/lists.tsv"],
        ["similar", model, "-o", "out/similar.tsv"],
        ["evaluate", model, "open.tsv", "--top 2 --per-user out/per-user.tsv"],
        ["export", model, "-o", "out/factors"],
    ):
        run(words, ranks=ranks)
    modes = {name: mode(Path("out", name)) for name in everything_in("out")}
    assert len(modes) == 16
    assert modes == {name: folder if Path("out", name).is_dir() else file for name in modes}


def test_the_most_private_input_decides(data):
    Path("in").mkdir()
    Path("closed").mkdir(0o700)
    copy(data.train, "in/open.tsv", 0o644)
    copy(data.test, "in/private.tsv", 0o600)
    copy(data.test, "closed/open.tsv", 0o644)
    Path("link.tsv").symlink_to("closed/open.tsv")
    write_table("users.tsv", [(user, user % 3) for user in range(1, 99)], ("user", "age")).chmod(
        0o600
    )
    for at, words in enumerate(
        [["in"], ["closed"], ["link.tsv"], ["in/open.tsv", "--user-features users.tsv"]]
    ):
        assert mode(train(words, f"{at}.h5", SMALL)) == 0o600, words
    # The folder guards the output as it does the input.
    assert mode(train("closed/open.tsv", "closed/model.h5", SMALL)) == 0o644


@pytest.mark.parametrize(("given", "old", "new"), [(0o600, 0o644, 0o600), (0o644, 0o640, 0o640)])
def test_a_replaced_file_gains_no_readers(data, given, old, new):
    copy(data.test, "data.h5", old)
    run("prepare", copy(data.test, "in.tsv", given), "-o", "data.h5", "--overwrite")
    assert mode("data.h5") == new


@unsanitized
def test_what_a_killed_job_leaves_is_private(data):
    copy(data.test, "in.tsv", 0o600)
    for words in (["prepare", "in.tsv", "-o", "data.h5"], ["split", "in.tsv", "-o", "."]):
        run(words, code=-9, env=fault("write", "kill-after", 1, "."))
    left = [name for name in everything_in(".") if ".partial-" in name]
    assert len(left) == 2 and {mode(name) for name in left} == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="gives files to other groups")
def test_only_the_inputs_group_may_read(data):
    os.chown(copy(data.test, "team.tsv", 0o640), -1, OTHER_GROUP)
    run("prepare", "team.tsv", "-o", "team.h5")
    assert (mode("team.h5"), os.stat("team.h5").st_gid) == (0o640, OTHER_GROUP)
    run("prepare", "team.tsv", copy(data.test, "ours.tsv", 0o640), "-o", "both.h5")
    assert mode("both.h5") == 0o600


def test_access_control_lists(data):
    def let_in(path, kind, user):
        entries = [(1, 7, 0), (2, 4, user), (4, 0, 0), (0x10, 4, 0), (0x20, 0, 0)]
        value = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        try:
            os.setxattr(path, f"system.posix_acl_{kind}", value)
        except OSError:
            pytest.skip("the file system has no access control lists")

    # The group's bits of such a file stand for the list, and not for its group.
    let_in(copy(data.test, "in.tsv", 0o600), "access", 1234)
    for folder, user in (("same", 1234), ("other", 5678)):
        Path(folder).mkdir()
        let_in(folder, "default", user)
    for folder, expected in ((".", 0o600), ("same", 0o640), ("other", 0o600)):
        run("prepare", "in.tsv", "-o", f"{folder}/data.h5")
        assert mode(f"{folder}/data.h5") == expected, folder


def test_a_model_in_memory_remembers(data):
    from python_support import rankfold, read

    words = {"factors": 2, "sweeps": 2, "quiet": True}
    private = rankfold.train(copy(data.test, "in.tsv", 0o600), **words)
    public = rankfold.train(read(data.train), **words)
    public.save("public.h5")
    assert mode("public.h5") == 0o644
    for name, model in {
        "trained": private,
        "folded": public.fold_in("in.tsv"),
        "warm": rankfold.train(read(data.test), init=private, quiet=True),
        "loaded": rankfold.load(copy("public.h5", "private.h5", 0o600)),
    }.items():
        model.save(f"{name}.h5")
        assert mode(f"{name}.h5") == 0o600, name
    os.remove("in.tsv")
    private.save("later.h5")
    assert mode("later.h5") == 0o600
