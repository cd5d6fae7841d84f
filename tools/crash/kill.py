"""Kill real writers at random moments, and fill their disk.

Each time the dataset must be the old one or the new one, and running the job again must
give the files of an undisturbed run.
"""

import argparse
import errno
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shardlens as sl

MANIFEST = "manifest.json"
SAMPLES, SHARD_BYTES, PAGE = 24, 8192, 4096
DISK_BYTES = 1 << 20
NO_ROOM = 28
Files = dict[str, bytes]


class Broken(Exception):
    """A promise was not kept."""


@dataclass
class Job:
    name: str
    run: Callable[[Path], object]
    old: Files = field(default_factory=dict)
    new: Files = field(default_factory=dict)
    seconds: float = 0


def files_in(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def lay_out(folder: Path, files: Files) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files.items():
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def with_damage(files: Files) -> Files:
    """Flips a bit in the first sample of three shards."""
    damaged = dict(files)
    for name in sorted(name for name in files if name.endswith(".shard"))[:3]:
        content = bytearray(files[name])
        content[1000] ^= 1
        damaged[name] = bytes(content)
    return damaged


def make_jobs(root: Path) -> list[Job]:
    source, generator = root / "source", np.random.default_rng(0)

    def pack(
        out: Path, append: bool = False, part: tuple[int, int] | None = None
    ) -> None:
        sl.pack(source, out, append=append, part=part, shard_size=SHARD_BYTES)

    for label in ("cat", "dog"):
        (source / label).mkdir(parents=True)
        for number in range(SAMPLES // 2):
            np.save(source / label / f"{label}-{number}.npy", generator.random(400))
        pack(root / label)
    parts = [root / f"part-{index}" for index in range(3)]
    for index, part in enumerate(parts):
        pack(part, part=(index, len(parts)))

    def write(out: Path) -> None:
        with sl.Writer(out, resume=True, shard_size=SHARD_BYTES) as writer:
            for number in range(SAMPLES):
                if number not in writer:
                    writer.add(
                        number, values=np.full(400, number), label=f"c{number % 3}"
                    )
                    writer.commit()

    whole = sl.Dataset(root / "dog")
    view = whole.subset([index for index in range(SAMPLES) if index % 7 != 1])
    gone = sorted({*whole.keys()} - {*view.keys()})
    half, damaged = files_in(root / "cat"), with_damage(files_in(root / "dog"))
    jobs = [
        Job("pack", pack),
        Job("append", lambda out: pack(out, append=True), half),
        Job("merge", lambda out: sl.merge(parts, out)),
        Job("Writer", write),
        Job("Writer, appending", write, half),
        Job("save", view.save),
        Job("remove", lambda out: sl.remove(out, keys=gone), files_in(root / "dog")),
        Job("repair", lambda out: sl.repair(out, source=source), damaged),
        Job("repair --drop", lambda out: sl.repair(out, drop=True), damaged),
    ]
    for job in jobs:
        lay_out(out := root / "out", job.old)
        child, began = start(job, out), time.perf_counter()
        status, job.seconds = finish(child), time.perf_counter() - began
        job.new = files_in(out)
        if status or job.new == job.old or not sl.verify(out)["ok"]:
            raise Broken(f"{job.name} fails even when it is left alone")
    return jobs


def start(job: Job, out: Path, file_limit: int | None = None) -> int:
    """Forks, which spares the imports, and returns as the child begins the job."""
    ready, begin = os.pipe()
    if child := os.fork():
        os.close(begin)
        os.read(ready, 1)
        os.close(ready)
        return child
    try:
        if file_limit is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
        os.close(begin)
        job.run(out)
        os._exit(0)
    except BaseException as error:  # noqa: BLE001 (the child must never return)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            os._exit(NO_ROOM)
        traceback.print_exc()
    finally:
        os._exit(1)


def finish(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def which_dataset(job: Job, out: Path) -> str:
    """Restoring keeps the manifest, so there each shard is the old one or the new one."""
    found = files_in(out)
    states = {"old": job.old, "new": job.new}
    for state, files in states.items():
        if files.items() <= found.items() and files.get(MANIFEST) == found.get(
            MANIFEST
        ):
            return state
    if found.keys() >= job.new.keys() == job.old.keys() and all(
        found[name] in (job.old[name], job.new[name]) for name in job.new
    ):
        return "partly restored"
    raise Broken(
        f"{job.name} left neither the old dataset nor the new: {sorted(found)}"
    )


def recover(job: Job, out: Path) -> str:
    """Checks what a stopped job left, runs it again, and says which dataset it was."""
    state = which_dataset(job, out)
    try:
        job.run(out)
    except sl.UsageError as error:
        if state != "new" or not re.search("already holds|no such sample", str(error)):
            raise
    if differing := {name for name, _ in files_in(out).items() ^ job.new.items()}:
        raise Broken(
            f"{job.name}, run again on the {state} one, differs in {differing}"
        )
    return state


def kill(job: Job, out: Path, kills: int, generator: random.Random) -> Counter[str]:
    """A kill that comes after the job's end is made up for, a little sooner."""
    seen, seconds = Counter[str](), job.seconds
    while seen["killed midway"] < kills:
        lay_out(out, job.old)
        child = start(job, out)
        time.sleep(generator.uniform(0, seconds))
        os.kill(child, signal.SIGKILL)
        status = finish(child)
        if status not in (0, -signal.SIGKILL):
            raise Broken(f"{job.name} ended with status {status}")
        seconds *= 1.02 if status else 0.9
        has_written = files_in(out) != job.old
        state = recover(job, out)
        state += " with unfinished files" if state == "old" and has_written else ""
        seen.update(["killed midway", f"left {state}"] if status else ["too late"])
    return seen


def starve(job: Job, disk: Path, is_mounted: bool) -> Counter[str]:
    """Gives the job more and more room, until it is enough."""
    seen, out, ballast = Counter[str](), disk / "out", disk / "ballast"
    for room in range(0, DISK_BYTES, PAGE if is_mounted else PAGE // 4):
        lay_out(out, job.old)
        if is_mounted:
            ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
        status = finish(start(job, out, None if is_mounted else room))
        ballast.unlink(missing_ok=True)
        if status not in (0, NO_ROOM) or (status == 0 and files_in(out) != job.new):
            raise Broken(f"{job.name} went wrong with room for {room} bytes")
        if status == 0:
            break
        seen.update(["out of room", f"left {recover(job, out)}"])
    if status or not seen:
        raise Broken(f"{job.name} had always, or never, enough room")
    return seen


def show(job: Job, seen: Counter[str]) -> None:
    counts = ", ".join(f"{count} {what}" for what, count in seen.most_common())
    print(f"  {job.name}: {counts}", flush=True)


def fill_disk(jobs: list[Job], disk: Path) -> None:
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", str(disk)]
    mount = subprocess.run(command, capture_output=True, text=True, check=False)
    is_mounted = mount.returncode == 0
    if is_mounted:
        print("A full disk (tmpfs):", flush=True)
    else:
        print(
            f"{mount.stderr}A limit on file sizes stands in for a full disk:",
            flush=True,
        )
    try:
        for job in jobs:
            show(job, starve(job, disk, is_mounted))
    finally:
        if is_mounted:
            subprocess.run(["umount", str(disk)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="over all the jobs")
    parser.add_argument("--no-full-disk", action="store_true", help="mount nothing")
    arguments, generator = parser.parse_args(), random.Random(0)
    try:
        with tempfile.TemporaryDirectory() as name:
            root = Path(name)
            jobs = make_jobs(root)
            print(f"{arguments.kills} SIGKILLs:", flush=True)
            for number, job in enumerate(jobs):
                share = len(range(number, arguments.kills, len(jobs)))
                show(job, kill(job, root / "out", share, generator))
            if not arguments.no_full_disk:
                fill_disk(jobs, root / "disk")
    except Broken as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
