"""Lists what this interpreter would import, from the names of files alone. It imports nothing."""

from __future__ import annotations

import csv
import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES, all_suffixes
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

# How many folders without `__init__.py` may lie around a package of a source tree.
_NAMESPACE_DEPTH = 2


class Environment(NamedTuple):
    """The fields of offload-cli's type of this name, in its order."""

    interpreter: str
    folders: list[str]
    entries: list[str]
    left_out: list[str]
    warnings: list[str]


def _children(folder: Path) -> list[Path]:
    """What `folder` holds. Python imports nothing from a folder that it cannot list."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _is_package(path: Path) -> bool:
    return any(os.path.isfile(path / f"__init__{suffix}") for suffix in all_suffixes())


def _is_library(path: Path) -> bool:
    return ".so" in path.suffixes


def _is_site(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def _search_path() -> list[Path]:
    """The folders of `sys.path`, each once, without the standard library and the starting folder."""
    folders = [_real(entry) for entry in sys.path if isinstance(entry, str) and entry]
    if "" not in sys.path and not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        # Python put the script's folder, or else the current one, in front. If the user or an
        # editable install names it too, it is listed a second time.
        starts = [_real(script).parent for script in sys.argv[:1]]
        with suppress(FileNotFoundError):
            starts.append(Path.cwd())
        start = next((one for one in folders if one in starts and not _is_site(one)), None)
        if start:
            folders.remove(start)
    standard = _real(sysconfig.get_path("stdlib"))
    return [
        folder
        for folder in dict.fromkeys(folders)
        if folder != standard and folder.name != "lib-dynload" and os.path.isdir(folder)
    ]


def _source_packages(folder: Path, depth: int = 0) -> Iterator[Path]:
    """The packages and extension modules of a source tree, without its data and its builds."""
    for path in _children(folder):
        name, dot, suffix = path.name.partition(".")
        # Below the top, a plain `.so` is more likely a build's library than a module.
        is_extension = dot + suffix in EXTENSION_SUFFIXES and (depth == 0 or suffix != "so")
        if not name.isidentifier() or (dot and not is_extension):
            continue
        if is_extension or _is_package(path):
            yield path
        elif depth < _NAMESPACE_DEPTH and name != "build":
            yield from _source_packages(path, depth + 1)


def _mapped_packages() -> dict[str, Path]:
    """The packages that setuptools' editable installs supply through an import hook."""
    hooks = [hook for name, hook in sys.modules.copy().items() if name.startswith("__editable__")]
    return {
        name: _real(path + suffix)
        for hook in hooks
        for name, path in getattr(hook, "MAPPING", {}).items()
        # A single module is mapped without its suffix.
        for suffix in ["", *all_suffixes()]
        if os.path.exists(path + suffix)
    }


def _first_copies(paths: Iterable[Path], shadowed: dict[Path, Path]) -> Iterator[Path]:
    """Of the `paths` with one name, yields what is imported, and puts the rest in `shadowed`."""
    copies: dict[str, list[Path]] = {}
    for path in paths:
        name, dot, suffix = path.name.partition(".")
        key = name if dot + suffix in all_suffixes() else path.name
        copies.setdefault(key, []).append(path)
    for name, found in copies.items():
        # Files of one folder, such as `kernels.py` and `kernels.so`, do not hide each other.
        if len({path.parent for path in found}) == 1:
            yield from found
            continue
        # Python merges folders without `__init__.py`. NVIDIA's wheels share a folder that has
        # one, but their libraries are loaded by path.
        whole = [path for path in found if not os.path.isdir(path) or _is_package(path)]
        if whole and name != "nvidia":
            first = whole[0]
            yield from (path for path in found if path.parent == first.parent)
            shadowed.update((path, first) for path in found if path.parent != first.parent)
        elif name.endswith(".libs"):
            yield from found
        else:
            inner = (child for path in found for child in _children(path))
            yield from _first_copies((one for one in inner if one.name != "__pycache__"), shadowed)


def _serves_only(libraries: Path, shadowed: dict[Path, Path]) -> bool:
    """Whether a wheel's folder of libraries, such as `faiss_gpu.libs`, serves only shadowed code."""
    site = libraries.parent
    for info in _children(site):
        if info.suffix == ".dist-info" and info.name.split("-")[0] == libraries.stem:
            try:
                with open(info / "RECORD", encoding="utf-8", errors="replace", newline="") as file:
                    tops = {row[0].split("/")[0] for row in csv.reader(file) if row}
            except (OSError, csv.Error):
                return False
            packages = [site / top for top in tops if _is_package(site / top)]
            return bool(packages) and all(package in shadowed for package in packages)
    return False


def _hidden_editables(entries: list[Path]) -> Iterator[str]:
    """Warns of each editable install whose files only its own import hook can find."""
    for info in (entry for entry in entries if entry.suffix == ".dist-info"):
        try:
            origin = json.loads((info / "direct_url.json").read_bytes())
            is_editable = origin["dir_info"]["editable"]
            project = _real(unquote(urlsplit(origin["url"]).path, errors="surrogateescape"))
        except (OSError, ValueError, LookupError, TypeError):
            continue
        if is_editable and not any(entry.is_relative_to(project) for entry in entries):
            yield (
                f"{info.stem} is an editable install, and none of its files in {project} were "
                "found on the search path; to judge them, name the folder of its build"
            )


def _prefix_entries(prefix: Path) -> list[Path]:
    """The shared libraries that conda, or a wheel such as Intel's, put beside the interpreter."""
    paths = [path for path in _children(prefix / "lib") if not path.name.startswith("python")]
    if not os.path.isdir(prefix / "conda-meta"):
        return [path for path in paths if _is_library(path)]
    libraries = [path for path in paths if _is_library(path) or os.path.isdir(path)]
    return [*libraries, prefix / "conda-meta"]


def find() -> Environment:
    """Lists the files and folders in which this interpreter's packages have their code."""
    folders = _search_path()
    tops: list[Path] = []
    nested: list[Path] = []
    for folder in folders:
        children = _children(folder)
        if _is_site(folder) or any(child.suffix == ".dist-info" for child in children):
            tops += children
        else:
            for package in _source_packages(folder):
                (tops if package.parent == folder else nested).append(package)
    # Our own library holds code for the runtime's use, which says nothing about the user's.
    tops = [path for path in tops if path.name not in (__package__, "__pycache__")]
    shadowed: dict[Path, Path] = {}
    entries = [
        path
        for path in list(_first_copies(tops, shadowed))
        if not (shadowed and path.suffix == ".libs" and _serves_only(path, shadowed))
    ]
    # The hooks are asked only for what the search path lacks.
    taken = {__package__, *(path.name for path in tops if _is_package(path))}
    mapped = [path for name, path in _mapped_packages().items() if name not in taken]
    entries += nested + mapped
    warnings = list(_hidden_editables(entries))

    # A virtual environment may also see the packages of the interpreter that it was made from.
    for prefix in dict.fromkeys(map(_real, [sys.prefix, sys.base_prefix])):
        is_own = any(os.path.exists(prefix / sign) for sign in ("conda-meta", "pyvenv.cfg"))
        is_seen = any(folder.parents[1:2] == (_real(prefix / "lib"),) for folder in folders)
        if is_own and is_seen and (libraries := _prefix_entries(prefix)):
            folders.append(prefix / "lib")
            entries += libraries

    left_out = [
        # The command takes messages as UTF-8, which a file's name need not be.
        f"{path} was left out, since {first} comes first".encode(errors="replace").decode()
        for path, first in shadowed.items()
        if _is_library(path) or _is_package(path)
    ]
    return Environment(
        sys.executable,
        [str(folder) for folder in folders + mapped],
        [str(entry) for entry in entries],
        left_out,
        [warning.encode(errors="replace").decode() for warning in warnings],
    )
