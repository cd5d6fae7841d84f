"""What the tests of datasets that change have in common."""

import subprocess
import sys

import shardlens as sl
from feature_trees import noise


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def shards(folder):
    return {path.name for path in folder.glob("*.shard")}


def contents(dataset):
    """Every sample, with names in place of ids and arrays as bytes."""
    names = {
        column: [*dataset.categories(column), None]
        for column, kind in dataset.columns.items()
        if kind in ("category", "set")
    }

    def plain(name, value):
        if name in names and isinstance(value, list):
            return sorted(names[name][it] for it in value)
        if name in names:
            return None if value is None else names[name][value]
        if hasattr(value, "tobytes"):
            return value.shape, value.dtype, value.tobytes()
        return repr(value)

    samples = (dataset[index].items() for index in range(len(dataset)))
    return [{k: plain(k, v) for k, v in it if k != "index"} for it in samples]


def slide(number):
    """Two slides a patient, and a few of them to a shard of `SHARD` bytes."""
    return {
        "features": noise((3 + number % 4, 50), number, "float32"),
        "slide": f"slide-{number:02}",
        "case_id": f"patient-{number // 2:02}",
        "label": ["tumour", "normal", "tumour"][number // 2 % 3],
        "tags": [f"tag-{number % 3}", "all"],
        "age": 40 + number,
    }


SHARD = 3000


def write_slides(path, numbers=range(16), **options):
    with sl.Writer(path, **{"shard_size": SHARD} | options) as writer:
        for number in numbers:
            writer.add(f"key-{number:02}", **slide(number))
    return sl.Dataset(path)


def command(*arguments):
    run = [sys.executable, "-m", "shardlens", *map(str, arguments)]
    return subprocess.run(run, capture_output=True, text=True, check=False)
