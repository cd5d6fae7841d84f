"""Measure buckets for 10 million samples, and packing large COCO files, into docs/performance.md."""

import argparse
import json
import random
import statistics
import time
from itertools import count
from pathlib import Path

from benches import ROOT, report, rounds, section
from benches.recipe import THREADS, BenchmarkError
from benches.scale import count_samples, in_fresh_process, limited, row, run_pack

FOLDER = ROOT / "build/bench/shapes"
SAMPLES, STARTS = 10_000_000, 3
JSON_BYTES = 500_000_000
# The points of an object's outline, and the objects of an image. COCO's are about the first.
KINDS = {"outlines": (28, 7), "boxes": (0, 40)}
# A file system allows only so many links to one file.
LINKS = 50_000


def write_samples(path: Path) -> None:
    """Flat images, nearly all tiny, so that they take little room and still have many sizes."""
    import shardlens as sl
    from PIL import Image

    generator = random.Random(0)
    tiny = [Image.new("L", (1 + at % 16, 1 + at // 16)) for at in range(256)]
    with sl.Writer(path, overwrite=True) as writer:
        for number in range(SAMPLES):
            image = generator.choice(tiny)
            if number % 50 == 0:
                image = Image.new(
                    "L", (generator.randint(65, 464), generator.randint(65, 464))
                )
            writer.add(str(number), image=image)


def first_batch(path: Path) -> float:
    import shardlens as sl
    from shardlens import transforms as T

    began = time.perf_counter()
    steps = [T.ResizeToCover(T.BUCKET), T.RandomCrop(T.BUCKET)]
    buckets = sl.Buckets(area=1024 * 1024)
    loader = sl.Loader(
        sl.Dataset(path), 8, sampler=buckets, transform=steps, num_threads=THREADS
    )
    next(iter(loader))
    seconds = time.perf_counter() - began
    if 8 * len(loader) < SAMPLES:
        raise BenchmarkError(f"{path} lacks samples")
    return seconds


def count_sizes(path: Path) -> int:
    import numpy as np
    import shardlens as sl

    return len(np.unique(sl.Dataset(path).sizes() @ [1 << 32, 1]))


def write_coco(source: Path) -> int:
    """Returns the number of images, which are links to a few small files."""
    from PIL import Image

    (points, objects), generator, images = KINDS[source.name], random.Random(0), []
    rounds.remove(source)
    source.mkdir(parents=True)

    def numbers(count: int) -> list[float]:
        return [round(generator.uniform(1, 32), 2) for _ in range(count)]

    with (source / "instances.json").open("w") as file:
        file.write('{"categories": [{"id": 1, "name": "thing"}], "annotations": [')
        for number in count():
            image = source / f"{number:012}.jpg"
            if number % LINKS:
                image.hardlink_to(source / f"{number - number % LINKS:012}.jpg")
            else:
                Image.new("RGB", (64, 64)).save(image)
            images.append(
                {"id": number, "file_name": image.name, "width": 64, "height": 64}
            )
            for at in range(objects):
                annotation = {
                    "id": number * objects + at,
                    "image_id": number,
                    "category_id": 1,
                    "bbox": numbers(4),
                }
                outline = (
                    {"area": 9.5, "iscrowd": 0, "segmentation": [numbers(2 * points)]}
                    if points
                    else {}
                )
                file.write(
                    ", " * bool(number or at) + json.dumps({**annotation, **outline})
                )
            if number % 1000 == 0 and file.tell() + 80 * number > JSON_BYTES:
                break
        file.write(f'], "images": {json.dumps(images)}}}')
    return len(images)


def packing_rows(kind: str) -> list[dict[str, str]]:
    source, out = FOLDER / kind, FOLDER / "coco.shards"
    images = in_fresh_process(write_coco, source)
    seconds, peak = run_pack(source, out)
    if in_fresh_process(count_samples, out) != images:
        raise BenchmarkError(f"{out} does not hold all of {source}")
    size, objects = (source / "instances.json").stat().st_size, images * KINDS[kind][1]
    return [
        row(
            f"Packing a COCO file of {size / 1e6:.0f} MB, with {objects:,} {kind}",
            f"{seconds:.1f} s",
        ),
        limited("Its peak memory", peak / report.MEBIBYTE, 2048, " MiB"),
    ]


def measure(_arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    path = FOLDER / "samples.shards"
    if not (path / "manifest.json").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        in_fresh_process(write_samples, path)
    sizes = in_fresh_process(count_sizes, path)
    seconds = statistics.median(
        in_fresh_process(first_batch, path) for _ in range(STARTS)
    )
    first = limited(
        f"First batch of 17 buckets, from {SAMPLES:,} samples of {sizes:,} sizes",
        seconds,
        5,
        " s",
    )
    return [[first, *(it for kind in KINDS for it in packing_rows(kind))]]


def conditions() -> str:
    return (
        f"Measured by `make bench-shapes` with a warm cache, on {THREADS} logical processors of: "
        f"{report.processor_name()}. The images are made up and tiny. The first time includes opening the "
        f"dataset, and is the median of {STARTS} fresh processes. Each file is packed once, by the command."
    )


def main() -> None:
    parser = section.parser("shapes", __doc__, photos=False)
    section.publish("shapes", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
