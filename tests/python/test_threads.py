import ctypes
import multiprocessing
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
