"""Lets pip build rankfold with CMake. It needs no other package, so it works without an index.

The environment's CMAKE_ARGS go to CMake. The setting build-dir names a folder to build in and keep.
"""

import base64
import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Settings = Mapping[str, str] | None


def version() -> str:
    return str(
        re.findall(r"project\(rankfold VERSION (\S+)", Path("CMakeLists.txt").read_text())[0]
    )


def declared() -> Any:
    return tomllib.loads(Path("pyproject.toml").read_text())["project"]


def metadata() -> str:
    project = declared()
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version()}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {need}" for need in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        fields.append(f"Provides-Extra: {extra}")
        fields += (f'Requires-Dist: {need}; extra == "{extra}"' for need in needs)
    fields.append("Description-Content-Type: text/markdown")
    return "\n".join([*fields, "", Path(project["readme"]).read_text(encoding="utf-8")])


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    """A distribution's pybind11 suits its own Python, and any suits 3.11."""
    prefixes = [sys.base_prefix, *(["/usr"] if sys.version_info < (3, 12) else [])]
    return [] if any(Path(x, "include/pybind11").is_dir() for x in prefixes) else ["pybind11"]


def install(build: Path, prefix: Path) -> None:
    if not (build / "CMakeCache.txt").exists():
        options = [
            f"-DPython_EXECUTABLE={sys.executable}",
            "-DRANKFOLD_PYTHON=REQUIRED",
            "-DRANKFOLD_MPI=ON",
        ]
        for folder in sys.path:
            if (shipped := Path(folder, "pybind11/share/cmake/pybind11")).is_dir():
                options.append(f"-Dpybind11_DIR={shipped}")
                break
        options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        subprocess.run(["cmake", "-S", ".", "-B", str(build), *options], check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(min(len(os.sched_getaffinity(0)), 16)))
    subprocess.run(["cmake", "--build", str(build), "-j", jobs, "-t", "wheel_contents"], check=True)
    where = ["--component", "wheel", "--prefix", str(prefix)]
    subprocess.run(["cmake", "--install", str(build), "--strip", *where], check=True)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """The wheel has the package and the command. It uses the system's libraries, and any MPI."""
    python = "cp" + sysconfig.get_config_var("py_version_nodot")
    tag = f"{python}-{python}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"
    stem = f"rankfold-{version()}"
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "installed")
        install(Path((config_settings or {}).get("build-dir", f"{scratch}/build")), prefix)
        files = {
            re.sub("^scripts/", f"{stem}.data/scripts/", str(x.relative_to(prefix))): x.read_bytes()
            for x in sorted(prefix.rglob("*"))
            if x.is_file()
        }
    if f"{stem}.data/scripts/rankfold" not in files:
        command = f"[console_scripts]\nrankfold = {declared()['scripts']['rankfold']}\n"
        files[f"{stem}.dist-info/entry_points.txt"] = command.encode()
    about = f"Wheel-Version: 1.0\nGenerator: rankfold\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{stem}.dist-info/METADATA"] = metadata().encode()
    files[f"{stem}.dist-info/WHEEL"] = about.encode()
    record = [f"{name},sha256={digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(Path(wheel_directory, f"{stem}-{tag}.whl"), "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl"


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    """So that pip finds a missing dependency before the build, and not after it."""
    folder = Path(metadata_directory, f"rankfold-{version()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(metadata(), encoding="utf-8")
    return folder.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """The last commit of a clone."""
    stem = f"rankfold-{version()}"
    archive = Path(sdist_directory, f"{stem}.tar.gz").absolute()
    about = f"--add-virtual-file={stem}/PKG-INFO:{metadata()}"
    subprocess.run(
        ["git", "archive", f"--prefix={stem}/", about, "-o", str(archive), "HEAD"], check=True
    )
    return archive.name
