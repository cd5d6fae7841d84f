"""Makes whole slides whose tiles are pieces of photographs."""

import io
import random
from pathlib import Path
from typing import Any

from PIL import Image

from benches import mosaics

QUALITY = 70
APERIO = "Aperio Image Library v12\n|AppMag = 20|MPP = 0.5"


def jpeg(picture: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=QUALITY, **options)
    return file.getvalue()


def write(photos: list[Path], side: int, path: Path) -> Path:
    """A square, with levels of 1, 4 and 16, unless the file exists.

    A `.svs` has RGB tiles of 240 pixels, and any other 4:2:0 tiles of 256. As scanners do,
    it holds the JPEG tables once for each level.
    """
    import tifffile

    if path.exists():
        return path
    is_rgb, generator = path.suffix == ".svs", random.Random(0)
    tile = 240 if is_rgb else 256
    pieces = [mosaics.cell(photo).crop((0, 0, tile, tile)) for photo in photos]
    tiles = [jpeg(piece, keep_rgb=is_rgb, streamtype=2) for piece in pieces]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.parent.with_suffix(".partial")
    with tifffile.TiffWriter(partial) as file:
        for factor in (1, 4, 16):
            count = (-(-side // factor // tile)) ** 2
            file.write(
                (generator.choice(tiles) for _ in range(count)),
                shape=(side // factor, side // factor, 3),
                dtype="uint8",
                tile=(tile, tile),
                compression="jpeg",
                compressionargs={"outcolorspace": "rgb" if is_rgb else "ycbcr"},
                subsampling=(1, 1) if is_rgb else (2, 2),
                jpegtables=jpeg(pieces[0], keep_rgb=is_rgb, streamtype=1),
                description=APERIO,
                metadata=None,
            )
    return partial.rename(path)
