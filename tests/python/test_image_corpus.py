"""Other decoders' test images against Pillow. docs/reference/packing.md lists the exceptions."""

import os
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from PIL import Image, ImageOps

# File: words of the cause.
REFUSED = {
    # It is an array, which cannot share a field with images.
    "tiff/imagers_rgb32f_color.tiff": "of type image in earlier samples",
    "tiff/pillow_12bit.cropped.tif": "12-bit",
}
# File: the largest difference, in levels.
DIFFERENT = {}
# We read these, and Pillow refuses their bit masks.
UNREAD_BY_PILLOW = {
    "bmp/bmpsuite_rgb32bf.bmp",
    "bmp/imagers_V3_A4_R4_G4_B4_Top_Down.bmp",
    "bmp/imagers_V3_X4_R4_G4_B4_Top_Down.bmp",
}


def reference(path, apply_exif):
    with Image.open(path) as picture:
        picture = ImageOps.exif_transpose(picture) if apply_exif else picture
        if picture.mode.startswith("I"):
            # Here `convert` would clip at 255.
            return np.dstack([np.asarray(picture) >> 8] * 3)
        return np.asarray(picture.convert("RGB"))


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize("apply_exif", [False, True])
def test_every_file_gives_pillows_pixels_or_a_named_refusal(tmp_path, apply_exif):
    corpus = os.environ.get("SHARDLENS_CORPUS")
    if not corpus:
        pytest.skip("SHARDLENS_CORPUS is not set")
    source, out = Path(corpus, "formats"), tmp_path / "packed"
    report = sl.pack(source, out, skip_bad=True, apply_exif=apply_exif)
    causes = {
        os.path.relpath(it["path"], source): it["cause"] for it in report["left_out"]
    }
    assert causes.keys() == REFUSED.keys(), causes
    assert all(words in causes[name] for name, words in REFUSED.items()), causes

    dataset = sl.Dataset(out)
    assert len(dataset) + len(causes) == len(list(source.glob("*/*")))
    differences, unread = {}, set()
    for number, key in enumerate(dataset.keys()):
        image = np.asarray(dataset[number]["image"]).astype(int)
        try:
            expected = reference(source / key, apply_exif)
        except OSError:
            unread.add(key)
            continue
        assert image.shape == expected.shape, key
        if largest := int(np.abs(image - expected).max()):
            differences[key] = largest
    assert (differences, unread) == (DIFFERENT, UNREAD_BY_PILLOW)
