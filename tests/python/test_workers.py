"""The processes that run Python steps: their seeds, their failures and their lives."""

import gc
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
import traceback

import cv2
import numpy as np
import psutil
import pytest
import shardlens as sl
import torch
from shardlens import transforms as T


def draws():
    own = np.random.default_rng(sl.current_seed())
    return [
        random.random(),
        np.random.rand(),
        torch.rand((), dtype=torch.float64).item(),
        own.random(),
    ]


def noisy(image):
    return image.rotate(360 * sum(draws()))


def with_draws(sample):
    return {**sample, "draws": np.array(draws())}


def with_batch_draws(batch):
    return {**batch, "batch_draws": np.array(draws())}


def make(dataset, size=10, **options):
    options = {
        "map_batch": with_batch_draws,
        "sampler": sl.Shuffle(num_samples=100),
        **options,
    }
    steps = [T.RandomCrop(16), noisy, T.RandomHorizontalFlip()]
    return sl.Loader(dataset, size, transform=steps, map_sample=with_draws, **options)


def workers():
    return {
        it
        for it in psutil.Process().children()
        if it.cmdline() in ([], psutil.Process().cmdline())
    }


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = workers()
    yield
    gc.collect()
    assert workers() <= before


def test_batches_do_not_depend_on_the_workers(skewed):
    random.seed(5)
    state, expected = random.getstate(), list(make(skewed.dataset, num_threads=0))
    assert random.getstate() == state
    for count in (1, 2, 5):
        torch.manual_seed(count)
        np.testing.assert_equal(
            list(make(skewed.dataset, num_threads=count, prefetch=count)), expected
        )


def test_no_two_calls_or_generators_draw_alike(skewed):
    loader = make(skewed.dataset)
    batches = [*loader, *loader, *make(skewed.dataset, seed=1)]
    drawn = np.concatenate(
        [np.ravel(it[name]) for it in batches for name in ("draws", "batch_draws")]
    )
    assert len(set(drawn)) == len(drawn) == 4 * 30 * 11
    with pytest.raises(sl.UsageError, match="inside a Python step"):
        sl.current_seed()


@pytest.mark.parametrize(
    "order",
    [
        dict,
        lambda: {"sampler": torch.utils.data.RandomSampler(range(95))},
        lambda: {"sampler": range(95), "per_rank": True},
        lambda: {
            "sampler": None,
            "size": 1,
            "batch_sampler": [[n, n + 1, 7][: 1 + n % 3] for n in range(10)],
        },
    ],
)
def test_a_resumed_or_copied_loader_goes_on_alike(skewed, order):
    loader = make(skewed.dataset, **order())
    expected = [*loader, *loader]
    stopped = make(skewed.dataset, **order())
    for _ in zip(range(4), stopped, strict=False):
        pass
    resumed = make(skewed.dataset, num_threads=3, **order())
    resumed.load_state_dict(stopped.state_dict())
    copy = pickle.loads(pickle.dumps(resumed))
    for loader in (resumed, copy):
        np.testing.assert_equal([*loader, *loader], expected[4:])


def test_samples_do_not_depend_on_the_world_size(skewed):
    options = {"map_batch": None, "sampler": sl.Shuffle(num_samples=46)}
    whole = list(make(skewed.dataset, 12, **options))
    ranks = [
        list(make(skewed.dataset, 4, rank=rank, world_size=3, **options))
        for rank in range(3)
    ]
    for expected, *shares in zip(whole, *ranks, strict=True):
        for name in ("image", "draws", "index"):
            found = np.concatenate([it[name][it["valid"]] for it in shares])
            np.testing.assert_array_equal(found, expected[name])


class Odd(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def failing(error):
    def deep_inside(value):
        raise error

    return deep_inside


@pytest.mark.parametrize("option", ["transform", "map_sample", "map_batch"])
@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(
    "error, kind",
    [
        (lambda: KeyError("absent"), KeyError),
        (lambda: Odd("one", "absent"), (Odd, sl.WorkerError)),
        (lambda: StopIteration("absent"), RuntimeError),
        (lambda: SystemExit("absent"), RuntimeError),
        (lambda: sl.DamagedError("absent"), sl.DamagedError),
    ],
)
def test_an_exception_reaches_the_loop_with_its_place(
    small, option, count, error, kind
):
    loader = sl.Loader(
        small.dataset,
        2,
        num_threads=count,
        on_error="replace",
        **{option: failing(error())},
    )
    with pytest.raises(kind, match="absent") as raised:
        list(loader)
    shown = "".join(traceback.format_exception(raised.value))
    assert "cat/0.jpg" in shown and "in deep_inside" in shown
    assert loader.state_dict()["position"] == 0


@pytest.mark.parametrize(
    "end, message",
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "memory runs out"),
        (lambda: os._exit(3), "status 3"),
        # Its child keeps the pipe open.
        (
            lambda: os._exit(4) if os.fork() else (time.sleep(3), os._exit(0)),
            "status 4",
        ),
    ],
)
def test_a_worker_that_dies_gives_an_error(small, end, message):
    seen = []
    with pytest.raises(sl.WorkerError, match=message):
        for batch in sl.Loader(
            small.dataset, 2, map_batch=lambda it: end() if it["index"][0] == 4 else it
        ):
            seen += batch["key"]
    assert len(seen) == 4


def script(small, body):
    start = f"import os, sys, time, shardlens as sl\ndataset = sl.Dataset({str(small.path)!r})\n"
    (path := small.path.with_name("script.py")).write_text(start + body)
    return [sys.executable, str(path)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_its_parent(small, number):
    body = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
def stuck(image):
    os.write(1, b"%d\\n" % os.getpid())  # In one piece, since both workers write.
    return sum(range(10**18))  # It never lets go of the interpreter.
list(sl.Loader(dataset, 1, transform=stuck, num_threads=2))
"""
    with subprocess.Popen(
        script(small, body), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        children = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.send_signal(number)
        assert parent.wait(30) != 0
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert [it for it in alive if it.status() != psutil.STATUS_ZOMBIE] == []


def test_a_script_needs_no_guard_and_may_import_torch_late(small):
    body = """
def step(image):
    import torch
    return torch.rand(1).item()
print("once")
runs = [[it["image"].tolist() for it in sl.Loader(dataset, 1, transform=step, num_threads=n)] for n in (1, 2)]
assert runs[0] == runs[1]
unfinished = iter(sl.Loader(dataset, 1, transform=lambda it: it))
next(unfinished)
"""
    result = subprocess.run(
        script(small, body), capture_output=True, text=True, timeout=120, check=True
    )
    assert (result.stdout, result.stderr) == ("once\n", "")


def test_batches_take_no_room_in_dev_shm(small):
    batches = iter(sl.Loader(small.dataset, 2, transform=lambda it: np.ones(1 << 22)))
    assert next(batches)["image"].sum() == 2 << 22
    with open("/proc/self/maps") as maps:
        ours = [line for line in maps if "shardlens" in line and " rw-s " in line]
    assert ours and all("/memfd:" in line for line in ours)


def test_workers_outlive_the_thread_that_started_them(skewed):
    batches = iter(make(skewed.dataset))
    (thread := threading.Thread(target=next, args=[batches])).start()
    thread.join()
    time.sleep(0.3)
    assert len(list(batches)) == 9


def test_the_parents_thread_pools_do_not_hang_a_worker(small):
    def work(_=None):
        cv2.GaussianBlur(np.zeros((2000, 2000), np.uint8), (9, 9), 2)
        return (torch.ones(1 << 22) + 1).sum()

    work()
    assert next(iter(sl.Loader(small.dataset, 1, transform=work)))["image"] == 2 << 22


def test_cuda_in_a_worker_is_explained(small, monkeypatch):
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: True)
    with pytest.raises(RuntimeError, match="(?s)forked subprocess.*num_threads=0"):
        list(sl.Loader(small.dataset, transform=[T.ToTensor(), lambda it: it.cuda()]))


def test_a_change_to_a_step_counts_from_the_next_pass(small):
    setting = {"width": 3}
    loader = sl.Loader(
        small.dataset, 6, transform=lambda it: setting["width"], output="image"
    )
    assert [it.tolist() for it in loader] == [[3] * 6]
    setting["width"] = 4
    assert [it.tolist() for it in loader] == [[4] * 6]


def test_passes_leave_no_file_open(small):
    loader = sl.Loader(small.dataset, 1, transform=lambda it: it)
    list(loader)
    before = psutil.Process().num_fds()
    for _ in range(3):
        list(loader)
        next(iter(loader))
    assert psutil.Process().num_fds() <= before


@pytest.mark.filterwarnings("ignore:a stand-in")
def test_a_stand_in_is_the_only_sample_that_is_made_again(small):
    small.damage("cat/1.jpg")
    calls = []
    crop, count_calls = T.RandomCrop(8), lambda it: calls.append(1) or it
    (expected,) = sl.Loader(small.dataset, 6, on_error="replace", transform=crop)
    for count in (2, 0):
        options = {"transform": [crop, count_calls], "num_threads": count}
        (found,) = loader = sl.Loader(small.dataset, 6, on_error="replace", **options)
        np.testing.assert_equal(found, expected)
        assert [it["key"] for it in loader.errors] == ["cat/1.jpg"]
    assert len(calls) == 6


def test_a_wrapper_that_skips_batches_gets_the_right_ones(skewed):
    expected, loader = list(make(skewed.dataset)), make(skewed.dataset)
    found = [
        loader.collate_fn(loader.dataset.__getitems__(it))
        for number, it in enumerate(loader.batch_sampler)
        if number % 3 == 1
    ]
    np.testing.assert_equal(found, expected[1::3])
