"""A batch's buffers as torch tensors, on the host or on a GPU."""

import functools
from collections import deque
from collections.abc import Sequence
from typing import Any

import torch

from ._delivery import Batch, Delivery, arrange
from ._native import Buffer
from .errors import DeviceError, UsageError

# How many batches may be on their way to the GPU before the next waits for the oldest.
_IN_FLIGHT = 2


def for_device(requested: Any) -> Delivery:
    try:
        device = torch.device(requested)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise UsageError(f'device must be "cpu" or "cuda[:n]", not {requested!r}')
    if device.type == "cpu":
        return HostTensors()
    count = torch.cuda.device_count()
    if (device.index or 0) >= count:
        raise DeviceError(
            f'device="{device}" was asked for, and torch {torch.__version__} sees {count} '
            'CUDA device(s); check the driver and CUDA_VISIBLE_DEVICES, or use "cpu"'
        )
    return CudaTensors(device)


def _viewed(data: torch.Tensor, name: str) -> torch.Tensor:
    dtype: torch.dtype = getattr(torch, name)
    # torch cannot view an empty tensor as a wider type.
    return data.view(dtype) if len(data) else data.to(dtype)


def _typed(buffer: Buffer, data: torch.Tensor) -> Any:
    return arrange(buffer, _viewed(data, buffer.dtype), torch.movedim)


class _Tensors(Delivery):
    gives_tensors = True

    def shaped(
        self, data: Any, dtype: str, shape: Sequence[int], channels_last: bool
    ) -> Any:
        tensor = _viewed(data, dtype).reshape(shape)
        return tensor.movedim(-1, -3) if channels_last else tensor


class HostTensors(_Tensors):
    """Gives tensors that share the loader's memory."""

    def convert(self, buffer: Buffer) -> Any:
        return _typed(buffer, torch.from_numpy(buffer.bytes()))


class CudaTensors(_Tensors):
    """Copies from pinned memory on a side stream, and normalises on the GPU."""

    defers_normalize = True

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream: Any = None
        # Holding a batch's buffers keeps the loader from refilling them.
        self._in_flight: deque[tuple[Any, Batch]] = deque()

    def __call__(self, batch: Batch) -> Batch:
        # Leaving a stream's context sets the current device's stream, which would give
        # that GPU a context of its own. Leaving this one does not.
        index = self._device.index
        with torch.cuda.device(-1 if index is None else index):
            return self._deliver(batch)

    def _deliver(self, batch: Batch) -> Batch:
        if self._stream is None:
            # Not before now: a launcher may choose the current device after the loader
            # is made.
            self._stream = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]
            self._device = self._stream.device
        # In a forked child this raises torch's advice to spawn, before any event is touched.
        training = torch.cuda.current_stream(self._device)
        self._release(keep=_IN_FLIGHT - 1)

        with torch.cuda.stream(self._stream):
            try:
                copies = {
                    name: self._send(part)
                    for name, part in batch.items()
                    if isinstance(part, Buffer)
                }
            finally:
                copied = self._stream.record_event()
                self._in_flight.append((copied, batch))
        training.wait_event(copied)

        tensors = dict(batch)
        for name, data in copies.items():
            # The memory belongs to the side stream, which must not reuse it under training.
            data.record_stream(training)
            tensors[name] = _normalize(batch[name], _typed(batch[name], data))
        return tensors

    def _send(self, buffer: Buffer) -> torch.Tensor:
        pinned = buffer.stage(_pinned)[: len(buffer)]
        return pinned.to(self._device, non_blocking=True)

    def _release(self, keep: int) -> None:
        while self._in_flight:
            copied, _ = self._in_flight[0]
            if len(self._in_flight) > keep:
                copied.synchronize()
            elif not copied.query():
                return
            self._in_flight.popleft()


def _pinned(size: int) -> torch.Tensor:
    return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)


@functools.lru_cache(maxsize=64)
def _constants(values: tuple[float, ...], device: torch.device) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device).view(-1, 1, 1)


def _normalize(buffer: Buffer, images: Any) -> Any:
    if buffer.deferred is None:
        return images
    mean, std, dtype = buffer.deferred
    # Dividing by a plain number would multiply by its reciprocal on a GPU, which rounds
    # otherwise.
    floats = images.to(torch.float32).div_(_constants((255.0,), images.device))
    floats.sub_(_constants(tuple(mean), images.device))
    floats.div_(_constants(tuple(std), images.device))
    return floats.to(getattr(torch, dtype))
