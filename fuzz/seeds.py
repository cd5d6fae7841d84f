"""Writes small sound inputs for each fuzz target into fuzz/corpus/<target>."""

import io
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import shardlens as sl
import tifffile
from archive_seeds import archive, mat
from array_seeds import arrays, idx, pickle
from PIL import Image


def annotations() -> Iterator[bytes]:
    yield (
        b'{"images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 8}], "annotations": [{"image_id": "1", '
        b'"category_id": 2, "bbox": [1, 2, 3, 4.5], "iscrowd": 0, "keypoints": [1, 2, 2]}], "categories": [{"id": 2, "name": "cat"}]}'
    )
    yield (
        b"<annotation><size><width>9</width><height>8</height></size><object><name>cat &amp; dog</name><difficult>1</difficult>"
        b"<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object></annotation>"
    )
    yield b"names:\n  0: cat\nkpt_shape: [1, 3]\n\f0 0.5 0.5 0.2 0.1 0.4 0.4 2\n"
    yield b"names: &all [cat, 7]\nagain: *all\n\f1 0.1 0.1 0.9 0.2 0.5 0.8\n"


def jpeg_files() -> Iterator[bytes]:
    noise = np.random.default_rng(0).integers(0, 256, (26, 43, 3), np.uint8)
    for kind, restart, quality in product(range(4), (0, 2), (30, 98)):
        file, picture = (
            io.BytesIO(),
            Image.fromarray(noise if kind < 3 else noise[..., 0]),
        )
        picture.save(
            file,
            "JPEG",
            quality=quality,
            subsampling=kind % 3,
            optimize=quality > 50,
            restart_marker_blocks=restart,
        )
        # Bytes after the end pay for more entry points.
        yield file.getvalue() + bytes(1500)
    # A scan this long is skimmed in several lanes, and holds several stretches.
    noise = np.random.default_rng(0).normal(128, 20, (96, 128, 3)).astype(np.uint8)
    for sampling, optimize in product(range(3), (False, True)):
        file = io.BytesIO()
        Image.fromarray(noise).save(
            file, "JPEG", quality=92, subsampling=sampling, optimize=optimize
        )
        yield file.getvalue()


def jpeg() -> Iterator[bytes]:
    """Each file as it is, and behind the index that packing gives it."""
    for number, file in enumerate(jpeg_files()):
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "seed.jpg").write_bytes(file)
            sl.pack(scratch, Path(scratch) / "packed")
            (shard,) = (path.read_bytes() for path in Path(scratch).glob("*/*.shard"))
        # The only value follows the shard's header of 128 bytes.
        stored = shard[128 : shard.index(file) + len(file)]
        # From 128 on, the last byte makes the file a slide's tile too.
        choices = bytes([number, 255, number, 255, 128 + 64 * (number % 2) + number])
        yield from (choices + file, choices + stored)


def pattern() -> Iterator[bytes]:
    """A pattern, and then paths."""
    yield b"{split}/{label}/**/*\ntrain/cat/a/1.jpg\ntrain/cat/"
    yield b"{mag}/*/{id:int}_{field}.npy\n2_5x/0/7_uni.NPY\nx20/0/1_a_b.npy"
    yield b"./{mag}/{group:path}/*{n:int}.png\n2.5X_256px_0px_overlap/\xff/v-12.png"


def image_file() -> Iterator[bytes]:
    noise = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    modes = {
        "PNG": "1 P LA RGB I;16",
        "GIF": "P",
        "BMP": "1 P RGB",
        "TIFF": "1 P LA RGBA CMYK I;16",
        "PPM": "L",
        "JPEG": "L",
    }
    for kind, names in modes.items():
        for mode in names.split():
            file = io.BytesIO()
            Image.fromarray(noise).convert(mode).save(file, kind, exif=exif)
            yield file.getvalue()


def table() -> Iterator[bytes]:
    text = (
        'path,mask,label,a,b,age\nx/1.jpg,1.png,cat|dog,1,0,"1,5"\n../2.npy,,NA,0,,7\n'
    )
    for delimiter, encoding in product(",;\t", ("utf-8-sig", "utf-16")):
        yield ("Title\r\n\r\n" + text.replace(",", delimiter)).encode(encoding)
    yield b'{"file_name": "1.jpg", "label": [1, 2], "a": true, "b": 0, "box": {}}\n' * 2


def manifest() -> Iterator[bytes]:
    """Zeros leave the target's own sound dataset as it is."""
    yield bytes(2000)


def shard() -> Iterator[bytes]:
    for choice in (0, 1, 128, 129):
        yield bytes([choice]) + bytes(4000)


def tiles() -> Iterator[bytes]:
    """Ramps stay with zstd and noise is bit-packed. A lone frame serves the first codec."""
    for kind, (height, width) in product(range(8), [(65, 65), (40, 200)]):
        ramp = np.arange(height * width * (1 + kind % 4)) // 50
        for noise in (0, np.random.default_rng(0).integers(0, 4, ramp.shape)):
            pixels = (ramp + noise).astype(np.uint16 if kind > 3 else np.uint8)
            with tempfile.TemporaryDirectory() as scratch:
                with sl.Writer(scratch, fields={"image": "image"}) as writer:
                    writer.add("key", image=pixels.reshape(height, width, -1))
                (shard,) = (it.read_bytes() for it in Path(scratch).glob("*.shard"))
            value = shard[128 : int.from_bytes(shard[24:32], "little")]
            yield bytes([height - 1, width - 1, 32 + kind, 9, 9, 150]) + value
            if width == 65 and value[8] == 0:
                offsets = np.array([8, len(value) - 1], "<u4").tobytes()
                yield bytes([64, 64, kind, 9, 9, 150]) + offsets + value[9:]


def slide() -> Iterator[bytes]:
    """Pyramids with their levels in a row or under the first, and tables apart or not."""
    pixels = np.random.default_rng(0).integers(100, 120, (40, 56, 3), np.uint8)
    tables, tile = io.BytesIO(), io.BytesIO()
    for part, kind in ((tables, 1), (tile, 2)):
        Image.fromarray(pixels[:16, :16]).save(part, "JPEG", streamtype=kind)
    for is_big, order, is_nested in product((False, True), "<>", (False, True)):
        file = io.BytesIO()
        options: dict[str, Any] = {
            "tile": (16, 16),
            "compression": "jpeg",
            "description": "Aperio\n|AppMag = 20|MPP = 0.5",
            "metadata": None,
        }
        with tifffile.TiffWriter(file, bigtiff=is_big, byteorder=order) as tiff:  # type: ignore[arg-type]
            tiff.write(
                iter([tile.getvalue()] * 11 + [b""]),
                shape=pixels.shape,
                dtype=np.uint8,
                jpegtables=tables.getvalue(),
                subifds=int(is_nested),
                **options,
            )
            tiff.write(pixels[::4, ::4], **options)
        yield file.getvalue()


def main() -> None:
    for target in (
        annotations,
        archive,
        mat,
        jpeg,
        image_file,
        pattern,
        idx,
        pickle,
        arrays,
        table,
        manifest,
        shard,
        tiles,
        slide,
    ):
        folder = Path(__file__).parent / "corpus" / target.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
