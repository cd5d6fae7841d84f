"""Packing on a Ray cluster. `import shardlens` leaves this module, and Ray, alone."""

import contextlib
import os
import re
import shutil
import time
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

from typing_extensions import Unpack

from . import _packing
from ._arguments import Path, as_absolute, as_list
from ._packing import Source
from ._writer import Writer
from .errors import BadFilesError, Error, LockedError, PackWarning, UsageError

try:
    import ray
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    message = "shardlens.ray needs Ray; install it with: pip install 'shardlens[ray]'"
    raise ModuleNotFoundError(message, name="ray") from None

__all__ = ["pack"]

_Report = dict[str, Any]

_PART = re.compile(r"\d+-of-(\d+)")
_LOCK_SECONDS = 60


def pack(
    source: Path | Iterable[Path],
    out: Path,
    *,
    parts: int | None = None,
    retries: int = 3,
    skip_bad: bool = False,
    num_threads: int | None = None,
    **options: Unpack[Source],
) -> dict[str, Any]:
    """Packs as `shardlens.pack` does, with a Ray task for each part, and merges them.

    Every node must see the source and `out` at the same paths. The parts lie in the
    folder `OUT.parts` until they are merged. A retry or a second call continues each
    unfinished part from its shards. A finished part is packed again, since the source
    or the options may have changed.

    Args:
        parts: By default as many as in an unfinished call, or as can run at once.
        retries: How often a part is tried again after its worker died or an `OSError`.
        num_threads: The CPUs of each task. By default those of the smallest node.
    """
    if retries < 0 or any(it is not None and it < 1 for it in (parts, num_threads)):
        raise UsageError("parts and num_threads must be 1 or more, retries 0 or more")
    sources = [as_absolute(it) for it in as_list(source)]
    out = as_absolute(out).rstrip(os.sep)
    _packing.describe_source(sources, options, num_threads)
    overwrite = options.get("overwrite", False)
    _check_destination(sources, out, overwrite)

    folder = f"{out}.parts"
    threads, at_once = _share_cluster(num_threads)
    count = parts or _earlier_count(folder) or at_once
    folders = [os.path.join(folder, f"{index}-of-{count}") for index in range(count)]
    given: dict[str, Any] = {**options, "skip_bad": skip_bad, "num_threads": threads}
    for name in ("root", "labels"):
        given[name] = given.get(name) and as_absolute(given[name])
    given["annotations"] = [*map(as_absolute, as_list(given.get("annotations") or []))]

    reports = _run_parts(sources, folders, retries, given)
    merged = _packing.merge(folders, out, overwrite=overwrite)
    _remove_parts(folder)
    return _packing.announced({**merged, **_joint_report(reports)})


def _check_destination(sources: list[str], out: str, overwrite: bool) -> None:
    """Refuses now what would otherwise be refused after hours."""
    real = os.path.realpath(f"{out}.parts")
    for source in map(os.path.realpath, sources):
        if os.path.commonpath([source, real]) == source:
            raise UsageError(
                f"{out} lies in the source {source}, where each part would find the "
                "others' files; choose a folder outside it"
            )
    if not overwrite and os.path.exists(os.path.join(out, "manifest.json")):
        raise UsageError(
            f"{out} already holds a dataset; choose another folder, or pass overwrite=True"
        )
    Writer(out, overwrite=overwrite)._native.discard()


def _share_cluster(num_threads: int | None) -> tuple[int, int]:
    """The threads of a task, and how many such tasks can run at once."""
    if not ray.is_initialized():
        ray.init()
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    threads = num_threads or min(sizes, default=1)
    return threads, max(1, sum(size // threads for size in sizes))


def _parts_in(folder: str) -> list[re.Match[str]]:
    names = os.listdir(folder) if os.path.exists(folder) else []
    return [found for name in names if (found := _PART.fullmatch(name))]


def _earlier_count(folder: str) -> int:
    return max((int(found[1]) for found in _parts_in(folder)), default=0)


def _remove_parts(folder: str) -> None:
    for found in _parts_in(folder):
        shutil.rmtree(os.path.join(folder, found[0]))
    with contextlib.suppress(OSError):  # It stays if it holds someone else's files.
        os.rmdir(folder)


def _run_parts(
    sources: list[str], folders: list[str], retries: int, options: dict[str, Any]
) -> list[_Report]:
    task = ray.remote(_pack_part).options(
        num_cpus=options["num_threads"], max_retries=retries, retry_exceptions=[OSError]
    )
    running = [
        task.remote(sources, folder, (index, len(folders)), options)
        for index, folder in enumerate(folders)
    ]
    try:
        outcomes: list[Any] = ray.get(running)
    except BaseException:
        for part in running:
            ray.cancel(part, force=True)
        raise
    if refusals := [it for it in outcomes if isinstance(it, Error)]:
        raise _joint_error(refusals)
    if not any(report["samples"] for report in outcomes):
        raise _bad_files(
            _joint_report(outcomes)["left_out"], "Mend them, since every file is bad"
        )
    return outcomes


def _pack_part(
    sources: list[str], folder: str, part: tuple[int, int], options: dict[str, Any]
) -> _Report | Error:
    """Returns a refusal, so that it is not retried and the other parts go on."""
    options = {**options, "overwrite": True}
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            with warnings.catch_warnings():
                # The caller gives those of all parts together.
                warnings.simplefilter("ignore", PackWarning)
                return _packing.pack(sources, folder, part=part, **options)
        except Error as error:
            # The worker that this one replaces may still be dying, with the lock.
            is_locked = isinstance(error, LockedError)
            if not is_locked or time.monotonic() > deadline:
                return error
        time.sleep(0.2)


def _joint_error(refusals: list[Error]) -> Error:
    """One list of all the parts' bad files, unless something else is wrong."""
    files = {}
    for refusal in refusals:
        if not isinstance(refusal, BadFilesError):
            return refusal
        files.update({(it["path"], it["cause"]): it for it in refusal.files})
    remedy = "Mend or remove them, or leave them out with skip_bad=True"
    return _bad_files(list(files.values()), remedy)


def _bad_files(files: list[dict[str, str]], remedy: str) -> BadFilesError:
    heading = f"{len(files)} bad file(s), so nothing was published:"
    lines = [f"  {file['path']!r}: {file['cause']}" for file in files]
    return BadFilesError("\n".join([heading, *lines, remedy]), files)


def _joint_report(reports: list[_Report]) -> _Report:
    """Each part lists the whole source, so what it says of the listing counts once."""
    first, converted = reports[0], Counter[str]()
    common = [
        warning
        for warning in first["warnings"]
        if all(warning in report["warnings"] for report in reports)
    ]
    warnings, left_out = list(common), {}
    for index, report in enumerate(reports):
        converted.update(report["converted"])
        warnings += [
            f"part {index}: {it}" for it in report["warnings"] if it not in common
        ]
        left_out.update({(it["path"], it["cause"]): it for it in report["left_out"]})
    return {
        "layout": first["layout"],
        "ignored": first["ignored"],
        "resumed": sum(report["resumed"] for report in reports),
        "converted": dict(converted),
        "warnings": warnings,
        "left_out": list(left_out.values()),
    }
