"""Store one of everything in the current folder, or print what is read from that.

prove.py runs it under two versions of the package, so it uses only the first release's names.
"""

import hashlib
import importlib
import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import shardlens as sl
from shardlens import transforms as T

# Each dataset's source and options. The sources are the made-up inputs of the release's manual.
PACKS: dict[str, tuple[Any, dict[str, Any]]] = {
    "photos": ("photos", {}),
    "several": (["photos", "new-photos"], {"shard_size": 4096}),
    "raw": ("photos", {"codec": "raw"}),
    "lossy": ("photos", {"max_side": 16, "jpeg_quality": 80}),
    "frames": ("frames", {"pattern": "{split}/{source}/{label}/{group:path}/*"}),
    "masks": ("scenes", {"pattern": "{id:int}_{field}.*"}),
    "grids": ("tcga", {"cast": "f16", "pool": {"uni_grid": 8}, "compress": "vae"}),
    "bags": ("clam", {}),
    "tars": ("tars/train-{0000..0003}.tar", {}),
    "parquet": ("cifar10/plain_text", {}),
    "cifar": ("cifar-10-python.tar.gz", {}),
    "emnist": ("gzip.zip", {"subset": "letters"}),
    "npz": ("pathmnist.npz", {}),
    "caltech": ("caltech-101.zip", {}),
}
if corpus := os.environ.get("SHARDLENS_CORPUS"):
    PACKS["real photos"] = (f"{corpus}/photos", {})
    # The release panics on one of the TIFF files.
    for kind in ("bmp", "gif", "jpeg", "jpeg-exif", "png", "pngsuite", "pnm", "webp"):
        PACKS[f"real {kind}"] = (f"{corpus}/formats/{kind}", {"skip_bad": True})


def make_loader(dataset: sl.Dataset) -> sl.Loader:
    images = tuple(name for name, kind in dataset.fields.items() if kind == "image")
    steps = [T.RandomResizedCrop(32), T.RandAugment(), T.Normalize(0.5, 0.25)]
    transform = {images: steps} if images else None
    return sl.Loader(dataset, 1, shuffle=True, fields=images, transform=transform)


def write() -> None:
    importlib.import_module("manual_inputs").write_inputs(Path.cwd())
    for name, (source, options) in PACKS.items():
        sl.pack(source, f"{name}.shards", **options)
        dataset = sl.Dataset(f"{name}.shards")
        loader = make_loader(dataset)
        batches = iter(loader)
        next(batches)
        Path(f"{name}.state").write_text(json.dumps(loader.state_dict()))
        view = dataset.subset([1 % len(dataset), 0])
        Path(f"{name}.pickle").write_bytes(pickle.dumps(view))


def digest(items: Any) -> str:
    """Of samples or batches."""
    hasher = hashlib.sha256()
    for item in items:
        for name, value in item.items():
            if isinstance(value, np.ndarray):
                value = value.dtype, value.shape, value.tobytes()
            hasher.update(repr((name, value)).encode())
    return hasher.hexdigest()


def samples(dataset: sl.Dataset) -> str:
    return digest(dataset[index] for index in range(len(dataset)))


def read() -> None:
    print(sl.__version__)
    for name, (source, options) in PACKS.items():
        dataset = sl.Dataset(f"{name}.shards")
        resumed = make_loader(dataset)
        resumed.load_state_dict(json.loads(Path(f"{name}.state").read_text()))
        reading = {key: it for key, it in options.items() if key != "skip_bad"}
        checked = sl.verify(f"{name}.shards", decode=True, source=source, **reading)
        results = {
            "tables": (dataset.fingerprint, dataset.fields, dataset.columns),
            "samples": samples(dataset),
            "batches": digest(make_loader(dataset)),
            "resumed": digest(resumed),
            "unpickled": samples(pickle.loads(Path(f"{name}.pickle").read_bytes())),
            "verified": checked["problems"],
        }
        for what, result in results.items():
            print(name, what, result)


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]]()
