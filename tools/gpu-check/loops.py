"""Each way of using a loader gives on CUDA what it gives on the CPU."""

import os
import pickle
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import shardlens as sl
import torch
from jobs import DEVIATION, MEAN, pack, repeat
from races import Load, same_value
from shardlens import transforms as T

IMAGES = 300
CROP, FLOATS = T.RandomResizedCrop(64), T.Normalize(MEAN, DEVIATION)

Make = Callable[..., sl.Loader]


def noisy(image: torch.Tensor) -> torch.Tensor:
    return image + torch.rand_like(image)


def two_sizes(image: torch.Tensor) -> list[torch.Tensor]:
    return [image, image[:, :9, :9]]


def with_brightness(sample: dict[str, Any]) -> dict[str, Any]:
    return {**sample, "brightness": sample["image"].max()}


def nested(batch: dict[str, Any]) -> dict[str, Any]:
    return {"inputs": {"pixels": batch["image"], "none": torch.empty(0, 4)}, "step": 1}


OPTIONS: dict[str, dict[str, Any]] = {
    "a tuple": {"output": ("image", "label")},
    "batches of every size": {
        "batch_size": None,
        "batch_sampler": [range(size, 2 * size) for size in range(1, 120, 7)],
    },
    "sizes that change": {
        "transform": [T.RandomResizedCrop(T.PerBatch([48, 64, 80])), FLOATS]
    },
    "a Python step": {"transform": [CROP, T.ToTensor(), noisy]},
    "a Python step, in this process": {
        "transform": [CROP, T.ToTensor(), noisy],
        "num_threads": 0,
    },
    "a step that gives a list": {"transform": [CROP, T.ToTensor(), two_sizes]},
    "map_sample": {"map_sample": with_brightness},
    "map_batch": {"map_batch": nested},
}


def three_epochs(make: Make, load: Load) -> list[Any]:
    """Workers are forked for each, the later ones beside pinned buffers."""
    loader, batches = make(), []
    for _ in range(3):
        for batch in loader:
            load.delay_current_stream()
            batches.append(leaves(batch))
    return batches


def resumed(make: Make, load: Load) -> list[Any]:
    loader, successor = make(), make()
    first = [leaves(batch) for batch in islice(loader, 3)]
    load.delay_copies()
    successor.load_state_dict(loader.state_dict())
    copy = pickle.loads(pickle.dumps(loader))
    del loader
    return [*first, *map(leaves, successor), *map(leaves, copy)]


def in_inference_mode(make: Make, load: Load) -> list[Any]:
    loader = make()
    with torch.inference_mode():
        first = [leaves(batch) for batch in loader]
    load.delay_copies()
    return [*first, *map(leaves, loader)]


def leaves(value: Any) -> list[Any]:
    """All that a batch holds, as the current stream sees it now."""
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value.clone() if isinstance(value, torch.Tensor) else [value]]


def check_use(use: Callable[[Make, Load], Any], make: Make, load: Load) -> None:
    expected, found = (use(partial(make, device=it), load) for it in ("cpu", "cuda"))
    for number, (wanted, batch) in enumerate(zip(expected, found, strict=True)):
        if not all(it.is_cuda for it in batch if isinstance(it, torch.Tensor)):
            raise RuntimeError(f"a tensor of batch {number} is not on the GPU")
        if not all(same_value(*pair) for pair in zip(wanted, batch, strict=True)):
            raise RuntimeError(f"batch {number} differs")


def resident_bytes() -> int:
    pages = Path("/proc/self/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE")


def check_memory(make: Make) -> None:
    """Later epochs reuse the memory of the first ones, on both sides."""
    loader, held = make(device="cuda"), []
    for _ in range(2):
        for _ in range(10):
            drain(loader)
        held.append((resident_bytes(), torch.cuda.memory_reserved()))
    if any(after - before > 32 << 20 for before, after in zip(*held, strict=True)):
        raise RuntimeError(f"host and GPU memory grew from {held[0]} to {held[1]}")


def check_no_waiting(make: Make) -> None:
    """Taking a batch does not wait for the work that training has queued."""
    loader, load = make(device="cuda"), Load()
    drain(loader)
    batches = iter(loader)
    next(batches)
    for _ in range(100):
        load.delay_current_stream()
    queued = torch.cuda.current_stream().record_event()
    drain(islice(batches, 5))
    if queued.query():
        raise RuntimeError("five batches took as long as the GPU's queue")
    torch.cuda.synchronize()


def drain(batches: Iterable[Any]) -> None:
    for _ in batches:
        pass


def holds(title: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except Exception:  # noqa: BLE001
        print(f"  {title}: FAILED\n{traceback.format_exc()}", flush=True)
        return False
    return True


def check_loops(photos: list[Path], scratch: Path) -> bool:
    dataset = sl.Dataset(pack(repeat(photos, scratch / "looped", IMAGES)))
    load, checks = Load(), {}
    for name, own in OPTIONS.items():
        usual = {"batch_size": 16, "transform": [CROP, FLOATS], "num_threads": 4}
        make = partial(sl.Loader, dataset, **{**usual, **own})
        for use in (three_epochs, resumed, in_inference_mode):
            checks[f"{name}, {use.__name__}"] = partial(check_use, use, make, load)
        checks[f"{name}, memory"] = partial(check_memory, make)
        checks[f"{name}, waiting"] = partial(check_no_waiting, make)
    passed = sum(holds(title, check) for title, check in checks.items())
    print(f"  {passed} of {len(checks)} checks passed")
    return passed == len(checks)
