"""Writes what `v1/` lacks, and changes nothing that it has. See README.md."""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import shardlens as sl
import torch
from golden_batches import (
    CASES,
    DTYPES,
    FOLDER,
    hash_batches,
    hash_divisions,
    make_loader,
    open_dataset,
)
from golden_contents import describe_samples, describe_tables, describe_value, mode_of
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
import spec_reader
from annotation_files import NAMES, keypoints_of, objects_of, write_coco
from classic_files import noise, write_pair
from slide_files import region, section, tissue, write_slide

# The key, Pillow's mode, the size, and the options for saving.
PICTURES = [
    ("jpeg/444.jpg", "RGB", (96, 64), {"subsampling": "4:4:4"}),
    ("jpeg/422.jpg", "RGB", (75, 51), {"subsampling": "4:2:2"}),
    ("jpeg/420.jpg", "RGB", (203, 149), {"subsampling": "4:2:0"}),
    ("jpeg/restarts.jpg", "RGB", (90, 70), {"restart_marker_blocks": 3}),
    ("jpeg/grey.jpg", "L", (61, 83), {}),
    ("jpeg/progressive.jpg", "RGB", (50, 40), {"progressive": True}),
    ("jpeg/cmyk.jpg", "CMYK", (40, 50), {}),
    ("lossless/four-tiles.png", "RGB", (131, 133), {}),
    ("lossless/grey.png", "L", (140, 67), {}),
    ("lossless/alpha.png", "RGBA", (70, 66), {}),
    ("lossless/grey-alpha.png", "LA", (66, 130), {}),
    ("lossless/palette.png", "P", (80, 65), {}),
    ("lossless/deep.png", "I;16", (72, 68), {}),
    (os.fsdecode(b"lossless/caf\xe9.png"), "RGB", (44, 41), {}),
]
APPENDED = [
    ("añadido/two-chunks.png", "RGB", (80, 72), {}),
    ("añadido/palette.png", "P", (33, 32), {}),
    ("añadido/deep.png", "I;16", (32, 35), {}),
]


def pattern(size, seed, mode):
    """Ramps and sparse specks: they compress, and a misplaced pixel still shows."""
    rows, columns = np.indices(size[::-1])
    ramps = [(seed + k) * rows + (5 - k) * columns + 40 * k for k in range(4)]
    pixels = np.dstack(ramps) + 90 * (noise(*size[::-1], 1, high=24, seed=seed) == 0)
    if mode == "I;16":
        return Image.fromarray((pixels[..., 0] * 97).astype(np.uint16))
    picture = Image.fromarray(pixels.astype(np.uint8))
    return (picture if "A" in mode else picture.convert("RGB")).convert(mode)


def save_pictures(root, pictures):
    expected = {}
    for seed, (key, mode, size, options) in enumerate(pictures):
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        pattern(size, seed, mode).save(root / key, **options)
        with Image.open(root / key) as picture:
            pixels = np.atleast_3d(picture.convert(mode_of(key) or "RGB"))
        expected[key] = {"image": pixels, "label": key.partition("/")[0]}
    return expected


def write_images(out, scratch):
    expected = save_pictures(scratch / "first", PICTURES)
    (scratch / "first/empty").mkdir()
    (scratch / "first/jpeg/page.jpg").write_text("<html>")
    sl.pack(scratch / "first", out, skip_bad=True, shard_size=24_000)
    expected |= save_pictures(scratch / "second", APPENDED)
    sl.pack(scratch / "second", out, append=True, codec="raw")
    return expected


def make_values(number):
    generator, side = np.random.default_rng(number), [1, 1, 2, 4][number % 4]
    numbers = torch.from_numpy(generator.uniform(0, 120, (2, 3))) * (number % 5 > 0)
    return {
        **{name: numbers.to(getattr(torch, name)) for name in DTYPES},
        "grid": generator.normal(size=(8, side * side)).astype(np.float16),
        "bag": generator.integers(0, 3, (1 + number % 9, 40)).astype(np.float32),
        "odd": [None, np.array(2.5), np.zeros((0, 3))][number % 3],
        "picture": noise(10, 12, 3, seed=number),
        "mask": noise(10, 12, 1, high=4, seed=number),
        "caption": "größe 大 "[: number % 9],
        "blob": generator.bytes(number % 6),
        "label": None if number == 23 else "aaabbc"[number // 2 % 6],
        "group": f"slide-{number // 2}",
        "mag": {1: "20x", 2: "10x", 4: "2.5x"}[side],
        "tags": None if number == 5 else ["x", "y", "z"][: (number + 1) % 4],
        "id": None if number == 7 else (-6) ** number,
        "score": None if number == 9 else number / -7,
    }


def as_read(name, value):
    if isinstance(value, torch.Tensor):
        return (value.float() if name == "bfloat16" else value).numpy()
    return value.repeat(3, axis=2) if name == "mask" else value


def write_values(out, _scratch):
    samples = {f"sample-{number}": make_values(number) for number in range(24)}
    fields = {"picture": "image", "mask": "image", "caption": "text"}
    storage = {"compress": "bag", "pool": {"grid": 2}, "shard_size": 24_000}
    with sl.Writer(out, fields=fields, **storage) as writer:
        for key, values in samples.items():
            writer.add(key, **values)
    return {
        key: {name: as_read(name, value) for name, value in values.items()}
        for key, values in samples.items()
    }


def write_lossy(out, scratch):
    save_pictures(scratch, [(f"a/{n}.png", "RGB", (80, 60), {}) for n in range(4)])
    sl.pack(scratch, out, max_side=40, jpeg_quality=80, part=(1, 2))
    return {sample.pop("key"): sample for sample in spec_reader.Reader(out).samples}


def write_digits(out, scratch):
    images, labels = 255 * noise(7, 28, 28, high=2), noise(7, high=10)
    sl.pack(write_pair(scratch, "t10k", images, labels), out)
    dataset = sl.Dataset(out)
    return {
        key: {
            "image": image[..., None],
            "label": dataset.classes[label],
            "split": "test",
        }
        for key, image, label in zip(dataset.keys(), images, labels, strict=True)
    }


def write_packed(out, scratch):
    """Grain of every strength on two ramps: all widths of bits, and both predictors."""
    rows, columns = np.indices((133, 147))
    grain = np.random.default_rng(0).normal(size=(133, 147, 4))
    grain *= np.geomspace(0.1, 99, 147)[:, None]
    expected = {}
    for label, ramp in {
        "above": 97 * columns,
        "gradient": (rows + columns) ** 2 // 16,
    }.items():
        picture = Image.fromarray(
            (ramp[..., None] + grain).astype(int).astype(np.uint8)
        )
        (scratch / label).mkdir()
        for name, mode in {"colour": "RGB", "alpha": "RGBA", "grey": "L"}.items():
            key = f"{label}/{name}.png"
            picture.convert(mode).save(scratch / key)
            pixels = np.asarray(picture.convert(mode).convert(mode_of(key) or "RGB"))
            expected[key] = {"image": pixels, "label": label}
    sl.pack(scratch, out)
    return expected


def write_slides(out, scratch):
    """Kept tiles in RGB and in YCbCr with one missing, and tiles that were decoded."""
    pixels = section(200, 170).copy()
    pixels[:64, :64] = tissue(64, 64)
    kinds = {
        "rgb.svs": {"colours": "rgb"},
        "ycbcr.tif": {"missing": {3}},
        "decoded.svs": {"compression": 33005},
    }
    for name, options in kinds.items():
        write_slide(scratch / name, pixels, side=64, **options)
    sl.pack(scratch, out, layout="slides")
    return {
        name: {
            "image": region(scratch / name, 0, 0, 200)[:170],
            "slide": name.partition(".")[0],
            "mpp": 0.5,
            "objective_power": 20.0 if name.endswith(".svs") else None,
        }
        for name in kinds
    }


def write_boxes(out, scratch):
    """Packed from COCO's file of keypoints."""
    source = write_coco(scratch, [("val", range(12))])
    sl.pack(source, out, annotations=source / "annotations/person_keypoints_val.json")
    samples = {}
    for number in range(12):
        key, objects = f"val/{number:012}.jpg", objects_of(number)[::-1]
        labels = np.array([label for label, _ in objects], np.int64)
        samples[key] = {
            "image": np.asarray(Image.open(source / key)),
            "boxes": np.float32([box for _, box in objects]).reshape(-1, 4),
            "labels": labels,
            "iscrowd": np.int64(labels == 3),
            "area": np.full(len(objects), 50.5, np.float32),
            "keypoints": np.float32([keypoints_of(box) for _, box in objects]).reshape(
                -1, 3, 3
            ),
            "label": sorted(NAMES[it] for it in labels),
            "split": "val",
            "image_id": 100 + number,
        }
    return samples


def add_visits(writer, numbers):
    """Two for each patient. It returns them as they are read."""
    samples = {
        f"visit-{n}": {"features": np.full((n + 1, 3), n, "f4"), "case": f"p{n // 2}"}
        for n in numbers
    }
    for key, values in samples.items():
        writer.add(key, **values)
    return samples


def write_removed(out, _scratch):
    with sl.Writer(out) as writer:
        samples = add_visits(writer, range(6))
    sl.remove(out, where={"case": "p1"})
    return {key: it for key, it in samples.items() if it["case"] != "p1"}


def write_unfinished(out):
    """A writer that committed three samples, and was stopped."""
    with contextlib.suppress(KeyboardInterrupt), sl.Writer(out, resume=True) as writer:
        add_visits(writer, range(3))
        writer.commit()
        raise KeyboardInterrupt


WRITERS = {
    "images": write_images,
    "values": write_values,
    "lossy": write_lossy,
    "digits": write_digits,
    "packed": write_packed,
    "slides": write_slides,
    "boxes": write_boxes,
    "removed": write_removed,
}


def write_dataset(name):
    with tempfile.TemporaryDirectory() as scratch:
        samples = WRITERS[name](FOLDER / f"{name}.shards", Path(scratch))
    samples = {
        key: {name: describe_value(value) for name, value in values.items()}
        for key, values in samples.items()
    }
    assert describe_samples(open_dataset(name)) == samples
    return {"tables": describe_tables(open_dataset(name)), "samples": samples}


# The options of loaders whose samplers are their users' own.
OWN_SAMPLERS = {
    "DistributedSampler": lambda dataset: {
        "batch_size": 3,
        "sampler": torch.utils.data.DistributedSampler(dataset, 2, 1),
    },
    "a sampler for each rank": lambda dataset: {
        "batch_size": 3,
        "sampler": range(len(dataset) - 1, 0, -2),
        "per_rank": True,
        "rank": 1,
        "world_size": 2,
    },
    "a batch sampler": lambda _: {"batch_sampler": [[4, 1], [7], [0, 2, 3]]},
    "a list's hash": lambda _: {"batch_size": 2, "sampler": [5, 3, 1, 4, 2]},
    "a stream's hash": lambda _: {"batch_sampler": [[6, 0, 9], [2], [8, 1]]},
}


def loader_of_state(case):
    if case in CASES:
        return make_loader(case)
    dataset = open_dataset("values")
    return sl.Loader(dataset, seed=7, fields=[], **OWN_SAMPLERS[case](dataset))


def save_state(case):
    loader = loader_of_state(case)
    loader.set_epoch(3)
    batches = iter(loader)
    next(batches)
    state = loader.state_dict()
    return {"state": state, "rest": [batch["index"].tolist() for batch in batches]}


def extend(file, names, make):
    """Adds the missing members to a JSON object, one a line."""
    path = FOLDER / file
    members = json.loads(path.read_text()) if path.exists() else {}
    members |= {name: make(name) for name in names if name not in members}
    lines = (f"{json.dumps(name)}: {json.dumps(it)}" for name, it in members.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    extend("contents.json", WRITERS, write_dataset)
    if not (FOLDER / "unfinished").exists():
        write_unfinished(FOLDER / "unfinished")
    extend("batches.json", CASES, hash_batches)
    extend("batches.json", ["divisions"], lambda _: hash_divisions())
    extend(
        "state.json",
        ["shuffled", "balanced", "cycling", "weighted", "buckets", *OWN_SAMPLERS],
        save_state,
    )
