import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import shardlens as sl
from shardlens import transforms as T

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Bounds a hang. Nothing that works comes near it.
PATIENCE = 20

WAITS_MINUTES_FOR_A_BATCH = """
import signal, sys
import shardlens as sl
from shardlens import transforms as T

signal.signal(signal.SIGINT, signal.default_int_handler)
slow = [T.Resize(side, "lanczos") for side in [1500, 1400] * 20 + [8]]
loader = sl.Loader(sl.Dataset(sys.argv[1]), batch_size=600, num_threads=1, transform=slow)
print("ready", flush=True)
next(iter(loader))
"""


def workers(process="self"):
    found = set()
    for task in Path(f"/proc/{process}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if (task / "comm").read_text().strip() == "shardlens-load":
                found.add(int(task.name))
    return found


def eventually(condition, sleep=time.sleep):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        sleep(0.01)
    return True


def processor_seconds(threads):
    # Linux's clock id for one thread. Unlike reading /proc, this keeps the GIL.
    return sum(time.clock_gettime((~thread << 3) | 6) for thread in threads)


def sleep_holding_the_gil(seconds):
    ctypes.PyDLL(None).usleep(int(seconds * 1e6))


@pytest.mark.parametrize("ending", ["dropped", "exhausted"])
def test_workers_end_with_their_pass(skewed, ending):
    others = workers()
    loader = sl.Loader(skewed.dataset, batch_size=4, num_threads=3, prefetch=2)
    batches = iter(loader)
    kept = [next(batches)]
    assert eventually(lambda: len(workers() - others) == 3)
    if ending == "dropped":
        del batches
    else:
        kept.extend(batches)
    assert eventually(lambda: workers() <= others)


def test_workers_go_on_while_python_holds_the_gil(skewed):
    slow = [T.Resize(side, "lanczos") for side in (900, 800, 8)]
    others = workers()
    loader = sl.Loader(
        skewed.dataset, batch_size=8, num_threads=1, prefetch=64, transform=slow
    )
    batches = iter(loader)
    next(batches)
    threads = workers() - others
    interval = sys.getswitchinterval()
    sys.setswitchinterval(10 * PATIENCE)
    try:
        goal = processor_seconds(threads) + 0.2
        assert eventually(
            lambda: processor_seconds(threads) > goal, sleep_holding_the_gil
        )
    finally:
        sys.setswitchinterval(interval)


def test_ctrl_c_does_not_wait_for_the_batch(skewed):
    command = [sys.executable, "-c", WAITS_MINUTES_FOR_A_BATCH, skewed.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "ready\n", child.stderr.read()
            assert eventually(lambda: workers(child.pid))
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            _, errors = child.communicate(timeout=PATIENCE)
        finally:
            child.kill()
    assert "KeyboardInterrupt" in errors


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_loader_forked_in_mid_pass_works_in_both_processes(skewed):
    loader = sl.Loader(skewed.dataset, batch_size=20, num_threads=2)
    expected = [batch["image"].tobytes() for batch in loader]
    running = [iter(loader)]
    next(running[0])

    def in_child():
        # Dropping this pass must not wait for threads that only the parent has.
        running.clear()
        assert [batch["image"].tobytes() for batch in loader] == expected

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(PATIENCE)
    status = child.exitcode
    child.kill()
    assert status == 0
    assert [batch["image"].tobytes() for batch in running[0]] == expected[1:]


def python(code, *arguments, **variables):
    """The lines that a fresh process prints, with no launcher's variables but these."""
    kept = {
        name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ
    }
    finished = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=kept | variables,
        capture_output=True,
        text=True,
        timeout=10 * PATIENCE,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.splitlines()


CORES_OF_THE_THREADS = """
import os, sys, time, warnings
from pathlib import Path
exec(sys.argv[2])
import shardlens as sl

warnings.showwarning = lambda message, *_: print(message)
batches = iter(loader := sl.Loader(sl.Dataset(sys.argv[1])))
next(batches)
time.sleep(0.5)
tasks = Path("/proc/self/task").iterdir()
workers = [int(it.name) for it in tasks if "shardlens" in (it / "comm").read_text()]
print(loader.num_threads, [len(os.sched_getaffinity(it)) for it in workers])
"""
needs_two_cores = pytest.mark.skipif(os.cpu_count() < 2, reason="there is one core")


@needs_two_cores
def test_openmp_does_not_take_the_threads_cores(skewed):
    start = "import torch; print(len(os.sched_getaffinity(0)))"
    free = python(CORES_OF_THE_THREADS, skewed.path, "")
    bound = python(CORES_OF_THE_THREADS, skewed.path, start, OMP_PROC_BIND="true")
    assert bound == ["1", *free] and free != ["1 [1]"]


@needs_two_cores
def test_a_narrowing_that_is_not_openmps_is_obeyed(skewed):
    start = "os.sched_setaffinity(0, [max(os.sched_getaffinity(0))]); import torch"
    found = python(CORES_OF_THE_THREADS, skewed.path, start, OMP_PROC_BIND="true")
    assert found == ["1 [1]"]


@needs_two_cores
def test_a_rank_whose_launcher_was_pinned_says_so(skewed):
    launcher = "import subprocess, sys, torch; subprocess.run(sys.argv[1:], check=True)"
    rank = [sys.executable, "-c", CORES_OF_THE_THREADS, skewed.path, "import torch"]
    warning, threads = python(launcher, *rank, OMP_PROC_BIND="true", LOCAL_RANK="0")
    assert "unset it before you start the launcher" in warning and threads == "1 [1]"


@pytest.mark.parametrize(
    ("variable", "value", "share"),
    [
        ("LOCAL_WORLD_SIZE", "2", lambda cores: max(cores // 2, 1)),
        ("SLURM_CPUS_PER_TASK", "1", lambda cores: 1),
    ],
)
def test_the_launcher_decides_the_default(skewed, monkeypatch, variable, value, share):
    loader, stated = sl.Loader(skewed.dataset), sl.Loader(skewed.dataset, num_threads=3)
    cores, others = loader.num_threads, workers()
    monkeypatch.setenv(variable, value)
    assert (loader.num_threads, stated.num_threads) == (share(cores), 3)
    batches = iter(loader)
    next(batches)
    assert eventually(lambda: len(workers() - others) == share(cores))


INTERRUPTED = """
import signal, sys, time
import numpy as np
import shardlens as sl
from shardlens import transforms as T

def interrupt(*_):
    raise KeyboardInterrupt

dataset = sl.Dataset(sys.argv[1])
many = dataset.subset(np.arange(1 << 24) % len(dataset))
huge = sl.Loader(dataset, 1 << 22, sampler=sl.Shuffle(endless=True), transform=T.RandomCrop(2))
signal.signal(signal.SIGALRM, interrupt)
for job in (lambda: next(iter(huge)), lambda: many.kfold(500)):
    start = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        job()
    except KeyboardInterrupt:
        print(time.monotonic() - start)
"""


def test_a_signal_does_not_wait_for_a_huge_batch_or_split(skewed):
    """The split alone would take minutes."""
    seconds = python(INTERRUPTED, skewed.path)
    assert len(seconds) == 2 and sum(map(float, seconds)) < PATIENCE


CAPPED = """
import resource, sys
import shardlens as sl

limit, fields, gibibytes = getattr(resource, sys.argv[2]), sys.argv[3].split(), int(sys.argv[4])
resource.setrlimit(limit, (gibibytes << 30,) * 2)
dataset, endless = sl.Dataset(sys.argv[1]), sl.Shuffle(endless=True)
try:
    next(iter(sl.Loader(dataset, 1 << 24, sampler=endless, fields=fields, num_threads=2)))
except sl.UsageError as error:
    print(error)
print(len(next(iter(sl.Loader(dataset, 8, num_threads=2)))["key"]))
"""


@pytest.mark.parametrize(
    "case",
    [("RLIMIT_DATA", "image", 1), ("RLIMIT_AS", "image", 6), ("RLIMIT_DATA", "", 2)],
)
def test_a_batch_that_the_memory_cannot_hold_is_an_error(skewed, case):
    error, afterwards = python(CAPPED, skewed.path, *case, OPENBLAS_NUM_THREADS="1")
    assert "use smaller batches" in error and afterwards == "8"
