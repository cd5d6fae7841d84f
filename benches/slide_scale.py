"""Measure a very large slide and very many, and write the table in docs/performance.md."""

import argparse
import re
import statistics
import time
from pathlib import Path

from benches import ROOT, photos, report, rounds, section, slide_files
from benches.recipe import THREADS, BenchmarkError
from benches.scale import in_fresh_process, limited, row, run_pack

FOLDER = ROOT / "build/bench/slide_scale"
LARGE_SIDE = 100_000
SLIDES, SIDE, PATCHES = 10_000, 40_960, 100_000_000
DISTINCT, STARTS = 20, 3


def write_large(pictures: Path) -> Path:
    return slide_files.write(
        photos.find(pictures), LARGE_SIDE, FOLDER / "large/slide.tif"
    )


def write_outline(seed: int, path: Path) -> None:
    """Blobs of tissue at 1/32, under a level 0 whose tiles share their bytes."""
    import numpy as np
    import tifffile
    from PIL import Image

    noise = Image.fromarray(np.random.default_rng(seed).random((12, 12), np.float32))
    heights = np.asarray(noise.resize((SIDE // 32,) * 2, Image.Resampling.BICUBIC))
    is_tissue = heights[..., None] > np.quantile(heights, 0.59)
    pink, count = (200, 120, 170), (SIDE // 1024) ** 2
    tile = slide_files.jpeg(Image.new("RGB", (1024, 1024), pink))
    with tifffile.TiffWriter(path) as file:
        file.write(
            iter([tile] + [b""] * (count - 1)),
            shape=(SIDE, SIDE, 3),
            dtype="uint8",
            tile=(1024, 1024),
            compression="jpeg",
            description=slide_files.APERIO,
            metadata=None,
        )
        outline = np.where(is_tissue, pink, 243).astype(np.uint8)
        file.write(outline, tile=(256, 256), compression="jpeg", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as written:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = written.pages.first.tags[name]
            tag.overwrite(tag.value[:1] * count)


def write_many(source: Path) -> None:
    rounds.remove(source)
    files = [source / f"{n % 3}/{n}.svs" for n in range(SLIDES)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        if number < DISTINCT:
            write_outline(number, file)
        else:
            file.hardlink_to(files[number % DISTINCT])


def first_batch(path: Path) -> tuple[float, int, int]:
    """Its seconds, the process's peak memory, and the number of patches."""
    import shardlens as sl

    began = time.perf_counter()
    patches = sl.Dataset(path).patches(256, mag="20x")
    sampler = sl.Balanced("label", within="slide")
    batch = next(iter(sl.Loader(patches, 256, sampler=sampler, num_threads=THREADS)))
    seconds = time.perf_counter() - began
    if len(patches) < PATCHES or len(set(batch["label"])) != 3:
        raise BenchmarkError(f"{path} lacks patches, or its batch a class")
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return seconds, 1024 * int(peak), len(patches)


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    large, many = in_fresh_process(write_large, arguments.photos), FOLDER / "many"
    out = FOLDER / "large.shards"
    seconds, peak = run_pack(large.parent, out)
    stored = sum(file.stat().st_size for file in out.iterdir())
    size = large.stat().st_size
    if not (FOLDER / "many.shards/manifest.json").exists():
        in_fresh_process(write_many, many)
        run_pack(many, FOLDER / "many.shards")
    starts = [
        in_fresh_process(first_batch, FOLDER / "many.shards") for _ in range(STARTS)
    ]
    times, peaks, counts = zip(*starts, strict=True)
    view = f"First balanced batch of {counts[0]:,} patches on {SLIDES:,} slides"
    return [
        [
            row(
                f"Packing {LARGE_SIDE:,} × {LARGE_SIDE:,} pixels, {size / 1e9:.1f} GB",
                f"{seconds:.1f} s",
            ),
            limited("Its peak memory", peak / report.MEBIBYTE, 1024, " MiB"),
            limited("Stored ÷ the slide's file", stored / size, 1.05, "×"),
            limited(view, statistics.median(times), 5, " s"),
            limited("Peak memory by then", max(peaks) / report.MEBIBYTE, 1024, " MiB"),
        ]
    ]


def conditions() -> str:
    return (
        f"Measured by `make bench-slides` with a warm cache, on {THREADS} logical processors "
        f"of: {report.processor_name()}. The large slide has 4:2:0 tiles, and is packed once "
        f"by the command. The many have {SIDE:,} pixels a side, with {DISTINCT} outlines of "
        "tissue among them. Their time, which includes opening and making the view, is the "
        f"median of {STARTS} fresh processes. Memory includes mapped pages."
    )


def main() -> None:
    parser = section.parser("slide_scale", __doc__, photos=True)
    section.publish("slide_scale", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
