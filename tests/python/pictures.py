"""Seeded picture files, and the pixels that Pillow reads from them."""

import numpy as np
from PIL import Image

# File name: Pillow's mode and options for saving.
ENCODINGS = {
    "444.jpg": ("RGB", {"subsampling": "4:4:4"}),
    "422.jpg": ("RGB", {"subsampling": "4:2:2"}),
    "420.jpg": ("RGB", {"subsampling": "4:2:0"}),
    "progressive-444.jpg": ("RGB", {"subsampling": "4:4:4", "progressive": True}),
    "progressive-420.jpg": ("RGB", {"subsampling": "4:2:0", "progressive": True}),
    "restart-blocks.jpg": ("RGB", {"restart_marker_blocks": 3}),
    "restart-rows.jpg": ("RGB", {"subsampling": "4:2:2", "restart_marker_rows": 1}),
    "rgb-coded.jpg": ("RGB", {"keep_rgb": True}),
    "grey.jpg": ("L", {}),
    "cmyk.jpg": ("CMYK", {}),
    "rgb.png": ("RGB", {}),
    "grey.png": ("L", {}),
    "alpha.png": ("RGBA", {}),
    "palette.png": ("P", {}),
    "bilevel.png": ("1", {}),
    "rgb.bmp": ("RGB", {}),
    "png-in-disguise.JPG": ("RGB", {"format": "PNG"}),
}


def write_picture(path, size=(24, 20), seed=0, mode="RGB", **options):
    """Saves noise, in which a pixel taken from the wrong place always shows."""
    width, height = size
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)
    picture = Image.fromarray(noise if mode == "RGBA" else noise[..., :3])
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.convert(mode).save(path, **options)


def write_tree(root, keys):
    for seed, key in enumerate(keys):
        write_picture(root / key, seed=seed)
    return root


def open_rgb(path):
    with Image.open(path) as picture:
        return picture.convert("RGB")


def channels_first(picture):
    return np.asarray(picture).transpose(2, 0, 1)
