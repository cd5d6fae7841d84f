"""The bookkeeping of the way to the GPU, with host stand-ins for streams and events.

Real copies on a real GPU are what `make gpu-check` tests.
"""

import contextlib
from types import SimpleNamespace

import pytest
import shardlens as sl
import torch
from shardlens import _delivery, _tensors
from shardlens import transforms as T


class LateGpu:
    """A stream whose copies happen only once something waits for their event."""

    device = torch.device("cpu")

    def __init__(self):
        self.allocated, self.waited_for, self.copies, self.finished = 0, 0, [], 0

    def pinned(self, size):
        self.allocated += 1
        return torch.empty(size, dtype=torch.uint8)

    def copy(self, source):
        snapshot = source.clone()
        self.copies.append((source, snapshot))
        return snapshot.clone()

    def record_event(self):
        copies, self.copies = self.copies, []

        def synchronize():
            assert all(torch.equal(source, snapshot) for source, snapshot in copies)
            self.finished += 1

        return SimpleNamespace(query=lambda: False, synchronize=synchronize)

    def wait_event(self, event):
        self.waited_for += 1


@pytest.fixture
def gpu(monkeypatch):
    late, send = LateGpu(), _tensors.CudaTensors._send
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: late)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: late)
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda self, stream: None)
    monkeypatch.setattr(_tensors, "_pinned", late.pinned)
    monkeypatch.setattr(
        _tensors.CudaTensors, "_send", lambda self, part: late.copy(send(self, part))
    )
    assert isinstance(_delivery.for_device("cuda"), _tensors.CudaTensors)
    return late


def test_streams_are_switched_with_the_loaders_gpu_current(small, gpu, monkeypatch):
    current, switched_on = [0], []

    @contextlib.contextmanager
    def device(index):
        current.append(index)
        yield
        current.pop()

    def stream(_):
        switched_on.append(current[-1])
        return contextlib.nullcontext()

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch.cuda, "stream", stream)
    list(sl.Loader(small.dataset, 6, device="cuda:1"))
    assert (switched_on, current) == ([1], [0])


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_staged_batches_equal_host_batches(skewed, gpu, dtype, channels_last):
    steps = [T.RandomResizedCrop(24), T.Normalize([0.5, 0.4, 0.3], 0.22, dtype=dtype)]
    staged, host = (
        list(
            sl.Loader(
                skewed.dataset,
                batch_size=6,
                transform=steps,
                channels_last=channels_last,
                device=device,
            )
        )
        for device in ["cuda", "cpu"]
    )
    for found, expected in zip(staged, host, strict=True):
        assert found["image"].stride() == expected["image"].stride()
        for name in ["image", "label", "index", "valid"]:
            assert found[name].dtype == expected[name].dtype
            assert torch.equal(found[name], expected[name])

    # Training waited for each batch's copy, no source changed before its copy had finished,
    # and pinned memory was reused: four arrays a batch, for the few batches under way.
    assert (gpu.waited_for, gpu.finished) == (100, 98)
    assert gpu.allocated <= 4 * 7


def test_what_python_steps_give_is_staged_too(skewed, gpu):
    options = {
        "transform": [lambda it: [it.reduce(2), it.reduce(4)]],
        "map_batch": lambda it: {
            "views": it["image"],
            "more": {"ids": it["label"] * 2},
        },
    }
    staged, host = (
        list(sl.Loader(skewed.dataset, 6, device=it, **options))
        for it in ("cuda", "cpu")
    )
    torch.testing.assert_close(staged, host, rtol=0, atol=0)
    assert (gpu.waited_for, gpu.finished) == (100, 98)
    assert 3 <= gpu.allocated <= 50
