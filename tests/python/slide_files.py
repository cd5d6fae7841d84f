"""Whole slides as tifffile writes them, and what OpenSlide and tifffile read from them."""

import functools
import os
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import pydicom
import pytest
import tifffile
from PIL import Image

# The optical densities of haematoxylin and of eosin.
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
GLASS = 243
PATIENT = "Patient 1961-04-02 "
# How tifffile stores RGB pixels as JPEG.
COLOURS = {
    "rgb": {"compressionargs": {"outcolorspace": "rgb"}},
    "420": {"subsampling": (2, 2)},
    "422": {"subsampling": (2, 1)},
    "444": {"subsampling": (1, 1)},
}


def tissue(width, height, seed=0, stains=STAINS, nuclei=1.0):
    """Blobs of two stains, with grain."""
    random = np.random.default_rng(seed)

    def blobs(side):
        coarse = random.random((height // side + 2, width // side + 2), np.float32)
        return np.asarray(Image.fromarray(coarse).resize((width, height), 3)).clip(0)

    amounts = np.dstack([0.15 + nuclei * 1.4 * blobs(7) ** 3, 0.2 + 0.7 * blobs(19)])
    pixels = GLASS * np.exp(-amounts @ stains) + random.normal(0, 2, (height, width, 3))
    return pixels.clip(0, 255).astype(np.uint8)


@functools.cache
def section(width=1100, height=900, seed=0, **how):
    """Glass, with tissue in the middle half of its width and of its height."""
    pixels = np.full((height, width, 3), GLASS, np.uint8)
    middle = pixels[height // 4 : -height // 4, width // 4 : -width // 4]
    middle[:] = tissue(middle.shape[1], middle.shape[0], seed, **how)
    return pixels


def shrunk(pixels, factor):
    height, width = pixels.shape[:2]
    size = width // factor, height // factor
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX))


def tiles_of(pixels, side, missing=()):
    corners = np.ndindex(-(-len(pixels) // side), -(-pixels.shape[1] // side))
    for number, (row, column) in enumerate(corners):
        tile = pixels[row * side :, column * side :][:side, :side]
        yield None if number in missing else np.ascontiguousarray(tile)


def write_slide(
    path,
    pixels=None,
    *,
    factors=(1, 4),
    power=20,
    mpp=0.5,
    colours="420",
    compression="jpeg",
    side=240,
    missing=(),
    **file_options,
):
    """Aperio's layout for a `.svs`, with a label, and else a generic pyramid."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = section() if pixels is None else pixels
    is_aperio, options = path.suffix == ".svs", {"metadata": None}
    if is_aperio:
        stated = {"AppMag": power, "MPP": mpp, "Filename": PATIENT}
        pairs = "".join(f"|{name} = {it}" for name, it in stated.items() if it)
        options["description"] = f"Aperio Image Library v12\n{pixels.shape}{pairs}"
    elif mpp:
        options |= {"resolution": (1e4 / mpp,) * 2, "resolutionunit": "CENTIMETER"}
    options["photometric"] = "minisblack" if pixels.ndim == 2 else "rgb"
    if pixels.ndim == 3 and compression == "jpeg":
        options |= COLOURS[colours]
    with tifffile.TiffWriter(path, **file_options) as file:
        for factor in factors:
            level = shrunk(pixels, factor)
            file.write(
                tiles_of(level, side, missing if factor == 1 else ()),
                shape=level.shape,
                dtype=np.uint8,
                tile=(side, side),
                compression=compression,
                subfiletype=int(factor > 1 and not is_aperio),
                **options,
            )
        if is_aperio:
            label = np.frombuffer(PATIENT.encode() * 48, np.uint8).reshape(16, -1, 3)
            name = "Aperio Image Library v12\nlabel 19x16"
            file.write(label, description=name, subfiletype=1, metadata=None)
    return path


def write_vast(path, side, tiles):
    """A square of `side` pixels whose tiles are all missing, but for those given by number."""
    encoded = {at: imagecodecs.jpeg8_encode(it, 90) for at, it in tiles.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        path,
        (encoded.get(number, b"") for number in range((side // 512) ** 2)),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(512, 512),
        compression="jpeg",
        photometric="ycbcr",
        subsampling=(2, 2),
        bigtiff=True,
        metadata=None,
    )
    return path


def write_dicom(folder, pixels, side=100):
    """One series, with a file for each of two levels."""
    folder.mkdir(parents=True)
    series = pydicom.uid.generate_uid()
    for factor, origin in {1: "ORIGINAL", 4: "DERIVED"}.items():
        level = shrunk(pixels, factor)
        data, measures, shared = (pydicom.Dataset() for _ in range(3))
        data.set_pixel_data(np.stack(list(tiles_of(level, side))), "RGB", 8)
        data.SOPClassUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage
        data.SeriesInstanceUID = series
        data.ImageType = [
            origin,
            "PRIMARY",
            "VOLUME",
            "NONE" if factor == 1 else "RESAMPLED",
        ]
        data.DimensionOrganizationType = "TILED_FULL"
        data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = level.shape[:2]
        measures.PixelSpacing = [0.0005 * factor] * 2
        shared.PixelMeasuresSequence = [measures]
        data.SharedFunctionalGroupsSequence = [shared]
        data.save_as(folder / f"{factor}.dcm", enforce_file_format=True)
    return folder / "1.dcm"


def region(path, x, y, size):
    """OpenSlide's pixels of level 0, on white."""
    with openslide.OpenSlide(path) as slide:
        pixels = np.array(slide.read_region((int(x), int(y)), 0, (size, size)))
    return np.where(pixels[..., 3:] == 0, 255, pixels[..., :3]).astype(np.uint8)


def level_of(path, number):
    """tifffile's pixels. Above level 0, OpenSlide would resample fractional positions."""
    with tifffile.TiffFile(path) as file:
        return [page for page in file.pages if page.is_tiled][number].asarray()


def extent(path, level, tile):
    with tifffile.TiffFile(path) as file:
        page = [page for page in file.pages if page.is_tiled][level]
        return page.dataoffsets[tile], page.databytecounts[tile]


def real(name):
    if not (corpus := os.environ.get("SHARDLENS_CORPUS")):
        pytest.skip("SHARDLENS_CORPUS is not set")
    return Path(corpus, "datasets/slides", name)
