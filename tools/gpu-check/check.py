"""Check that shardlens's CUDA batches equal its CPU batches, and time them.

Runs from the bundle that `make gpu-check` builds. It needs a GPU, NumPy and torch 2.11,
but no Rust and no network. The exit status is 0 only if every check ran and passed.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import torch

BUNDLE = Path(__file__).resolve().parent
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
DTYPES = ("uint8", "float32", "float16", "bfloat16")
SIDE = 224

# Enough batches for every buffer to be reused, and a short one at the end.
COMPARED_IMAGES = 500
COMPARED_BATCH_SIZE = 16
TIMED_IMAGES = 8192
TIMED_BATCH_SIZE = 128
RUST_TIMEOUT_SECONDS = 240

Batch = dict[str, Any]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def unpack_wheel(folder: Path) -> None:
    """Make the bundle's shardlens importable, ahead of any that is installed."""
    wheels = list(BUNDLE.glob("shardlens-*.whl"))
    if len(wheels) != 1:
        sys.exit(f"error: expected one wheel in {BUNDLE}, found {len(wheels)}")
    with zipfile.ZipFile(wheels[0]) as wheel:
        wheel.extractall(folder)
    sys.path.insert(0, str(folder))


def find_photos(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    photos = [path for path in files if path.suffix.lower() in (".jpg", ".jpeg")]
    if not photos:
        sys.exit(f"error: no JPEG files under {folder}")
    return photos


def pack_repeated(photos: list[Path], folder: Path, count: int) -> Path:
    """Repeat the photos to `count` files in class folders, and return their shards."""
    import shardlens as sl

    for index, photo in enumerate(islice(cycle(photos), count)):
        copy = folder / f"{index % 7}" / f"{index:06}.jpg"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, copy)
    shards = folder.with_suffix(".shards")
    sl.pack(folder, shards)
    return shards


def train_loader(shards: Path, dtype: str, **options: Any) -> Iterable[Any]:
    import shardlens as sl
    from shardlens import transforms as T

    steps: list[Any] = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    if dtype != "uint8":
        output: dict[str, Any] = {"dtype": dtype}
        steps.append(T.Normalize(MEAN, DEVIATION, **output))
    options |= {"shuffle": True, "seed": 0, "num_threads": cores()}
    return sl.Loader(sl.Dataset(shards), transform=steps, **options)


class Load:
    """Queues work on the GPU without waiting for it, to widen every race."""

    def __init__(self) -> None:
        self.matrix = torch.rand(4096, 4096, device="cuda")
        self.result = torch.empty_like(self.matrix)
        self.pinned = torch.zeros(256 << 20, dtype=torch.uint8).pin_memory()
        self.landing = torch.empty_like(self.pinned, device="cuda")
        self.copy_stream = new_stream()
        torch.cuda.synchronize()

    def delay_current_stream(self) -> None:
        for _ in range(4):
            torch.mm(self.matrix, self.matrix, out=self.result)

    def delay_copies(self) -> None:
        with torch.cuda.stream(self.copy_stream):
            self.landing.copy_(self.pinned, non_blocking=True)


def new_stream() -> torch.cuda.Stream:
    constructor: Callable[[], torch.cuda.Stream] = torch.cuda.Stream
    return constructor()


def snapshot(batch: Batch) -> Batch:
    """The batch as the current stream sees it at this point of its queue."""
    return {
        name: value.clone() if isinstance(value, torch.Tensor) else value
        for name, value in batch.items()
    }


def keep(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a buffer that is reused under a live batch, or before its copy ends."""
    batches = []
    for batch in loader:
        batches.append(batch)
        load.delay_copies()
        load.delay_current_stream()
    return batches


def read_at_once(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a batch that is handed over without waiting for its copy."""
    batches = []
    for batch in loader:
        batches.append(snapshot(batch))
        load.delay_copies()
    return batches


def read_late(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds device memory that is reused while queued work has yet to read it."""
    batches = []
    for batch in loader:
        load.delay_current_stream()
        batches.append(snapshot(batch))
    return batches


def read_late_on_another_stream(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a loader that takes the default stream to be the caller's."""
    with torch.cuda.stream(new_stream()):
        return read_late(loader, load)


CONSUMERS = (keep, read_at_once, read_late, read_late_on_another_stream)


def bits(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.cpu().contiguous().flatten().view(torch.uint8)


def same_value(expected: Any, found: Any) -> bool:
    if not isinstance(expected, torch.Tensor):
        return list(expected) == list(found)
    return (
        isinstance(found, torch.Tensor)
        and (found.dtype, found.shape) == (expected.dtype, expected.shape)
        and torch.equal(bits(expected), bits(found))
    )


def difference(expected: list[Batch], found: list[Batch]) -> str | None:
    counts = [sum(len(batch["image"]) for batch in each) for each in (expected, found)]
    if counts != [COMPARED_IMAGES] * 2 or len(expected) != len(found):
        return f"{counts[0]} images on the CPU, {counts[1]} on CUDA"
    for number, (wanted, batch) in enumerate(zip(expected, found, strict=True)):
        if set(wanted) != set(batch):
            return f"batch {number} holds {sorted(batch)}, not {sorted(wanted)}"
        for name in wanted:
            if not same_value(wanted[name], batch[name]):
                return f"{name!r} differs in batch {number}"
    return None


def wrong_form(batches: list[Batch], dtype: str, channels_last: bool) -> str | None:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    for image in (batch["image"] for batch in batches):
        if not image.is_cuda or image.dtype != getattr(torch, dtype):
            return f"images are {image.dtype} on {image.device}"
        if not image.is_contiguous(memory_format=layout):
            return f"images have strides {image.stride()}"
    return None


def check_form(shards: Path, load: Load, dtype: str, channels_last: bool) -> bool:
    loader = partial(
        train_loader,
        shards,
        dtype,
        batch_size=COMPARED_BATCH_SIZE,
        channels_last=channels_last,
        drop_last=False,
    )
    expected = [snapshot(batch) for batch in loader(device="cpu")]
    form = f"{dtype}, channels {'last' if channels_last else 'first'}"
    passed = True
    for consumer in CONSUMERS:
        scribble_on_free_memory()
        found = consumer(loader(device="cuda"), load)
        torch.cuda.synchronize()
        fault = wrong_form(found, dtype, channels_last) or difference(expected, found)
        print(f"  {form}, {consumer.__name__}: {f'FAILED: {fault}' if fault else 'ok'}")
        passed &= fault is None
        del found
    return passed


def scribble_on_free_memory() -> None:
    """Keep a batch that is read too early from finding the last run's pixels."""
    torch.cuda.empty_cache()
    torch.full((1 << 30,), 0xA5, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def check_batches(photos: list[Path], scratch: Path) -> bool:
    shards = pack_repeated(photos, scratch / "compared", COMPARED_IMAGES)
    load = Load()
    forms = product(DTYPES, (False, True))
    outcomes = [check_form(shards, load, *form) for form in forms]
    return all(outcomes)


def check_rust(scratch: Path) -> bool:
    # The bundle may be read-only, or have lost its permissions on the way.
    binary = shutil.copyfile(BUNDLE / "tensors", scratch / "tensors")
    binary.chmod(0o755)
    libraries = [str(Path(torch.__file__).parent / "lib"), os.getenv("LD_LIBRARY_PATH")]
    finished = subprocess.run(
        [binary, "--include-ignored", "--nocapture", "--test-threads=1"],
        cwd=scratch,
        env=os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, libraries))},
        stdout=subprocess.PIPE,
        text=True,
        timeout=RUST_TIMEOUT_SECONDS,
        check=False,
    )
    print(finished.stdout)
    ran_some = re.search(r"test result: ok\. [1-9]\d* passed", finished.stdout)
    return finished.returncode == 0 and ran_some is not None


def median_seconds(work: Callable[[], object]) -> float:
    """The median of three runs after a warm-up, each until the GPU has finished."""
    seconds = []
    for _ in range(4):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def print_bandwidth() -> None:
    pageable = torch.ones(256 << 20, dtype=torch.uint8)
    landing = torch.empty_like(pageable, device="cuda")
    for kind, source in [("pinned", pageable.pin_memory()), ("pageable", pageable)]:
        seconds = median_seconds(partial(landing.copy_, source, non_blocking=True))
        print(f"  host to device, {kind}: {source.numel() / seconds / 1e9:.1f} GB/s")


def print_rate(title: str, loader: Iterable[Any], image: str | int) -> None:
    def epoch() -> None:
        # This does nothing to a batch that is on the GPU already.
        batches = (batch[image].cuda(non_blocking=True) for batch in loader)
        if (count := sum(map(len, batches))) != TIMED_IMAGES:
            raise RuntimeError(f"{title} gave {count} of {TIMED_IMAGES} images")

    print(f"  {title}: {TIMED_IMAGES / median_seconds(epoch):,.0f} images/s")


def print_torchvision_rate(folder: Path) -> None:
    try:
        from torchvision import datasets, transforms
    except (ImportError, RuntimeError) as error:  # The latter: built for another torch.
        print(f"  torch DataLoader: not timed, since torchvision is unusable ({error})")
        return

    steps = [
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    ]
    loader = torch.utils.data.DataLoader(
        datasets.ImageFolder(folder, transforms.Compose(steps)),
        TIMED_BATCH_SIZE,
        shuffle=True,
        num_workers=cores(),
        pin_memory=True,
        persistent_workers=True,
    )
    print_rate("torch DataLoader, uint8 to cuda", loader, 0)


def measure_speed(photos: list[Path], scratch: Path) -> bool:
    print_bandwidth()
    shards = pack_repeated(photos, scratch / "timed", TIMED_IMAGES)
    for dtype in DTYPES:
        loader = train_loader(shards, dtype, batch_size=TIMED_BATCH_SIZE, device="cuda")
        print_rate(f"shardlens, {dtype} to cuda", loader, "image")
    print_torchvision_rate(scratch / "timed")
    return True


def passes(title: str, stage: Callable[[], bool]) -> bool:
    """Run a stage. One that raises has failed, and the others still run."""
    print(f"\n{title}", flush=True)
    try:
        return stage()
    except Exception:  # noqa: BLE001
        traceback.print_exc(file=sys.stdout)
        return False


def run_stages(photos: list[Path], scratch: Path) -> list[str]:
    """Return the titles of the stages that failed."""
    stages: dict[str, Callable[[Path], bool]] = {
        "Python: CUDA batches against CPU batches": partial(check_batches, photos),
        "Rust: tensors": check_rust,
        f"Speed on {cores()} cores": partial(measure_speed, photos),
    }
    return [
        title
        for title, stage in stages.items()
        if not passes(title, partial(stage, scratch))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--photos",
        type=Path,
        default=BUNDLE / "photos",
        help="a folder of JPEG files (default: the bundle's)",
    )
    photos = find_photos(parser.parse_args().photos)
    if not torch.cuda.is_available():
        sys.exit(f"error: torch {torch.__version__} finds no CUDA device")

    print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}")
    print(f"torch {torch.__version__}, Python {sys.version.split()[0]}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        unpack_wheel(Path(scratch, "wheel"))
        failed = run_stages(photos, Path(scratch))
    if failed:
        sys.exit(f"\nFAILED: {'; '.join(failed)}")
    print("\nEvery check passed")


if __name__ == "__main__":
    main()
