"""Small files in the layouts of MNIST and CIFAR."""

import gzip
import lzma
import pickle
import struct
import subprocess
import sys

import numpy as np
import shardlens as sl

IDX_TYPES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}
WRAPPERS = {"": bytes, ".gz": gzip.compress, ".xz": lzma.compress}
CIFAR10_BATCHES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]


def noise(*shape, high=256, seed=0):
    return np.random.default_rng([seed, *shape]).integers(0, high, shape, np.uint8)


def idx(array):
    code = array.dtype.str[1:]
    header = struct.pack(
        f">2xBB{array.ndim}I", IDX_TYPES[code], array.ndim, *array.shape
    )
    return header + array.astype(f">{code}").tobytes()


def write_pair(folder, prefix, images, labels, ending=""):
    folder.mkdir(parents=True, exist_ok=True)
    kind = "idx1-ubyte" if labels.ndim == 1 else "idx2-int"
    for name, array in (("images-idx3-ubyte", images), (f"labels-{kind}", labels)):
        (folder / f"{prefix}-{name}{ending}").write_bytes(WRAPPERS[ending](idx(array)))
    return folder


def write_mnist(folder, ending="", seed=0):
    for prefix, count in (("train", 12), ("t10k", 1)):
        images, labels = noise(count, 28, 28, seed=seed), noise(count, high=10)
        write_pair(folder, prefix, images, labels, ending)
    return folder


class Python2Pickler(pickle._Pickler):
    """Writes text and bytes alike as strings, as Python 2 did."""

    def save_string(self, value):
        data = value.encode() if isinstance(value, str) else value
        short = len(data) < 256
        self.write(b"U" if short else b"T")
        self.write(len(data).to_bytes(1 if short else 4, "little") + data)
        self.memoize(value)

    dispatch = pickle._Pickler.dispatch | {str: save_string, bytes: save_string}


def dump(path, value, protocol="python2"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if protocol == "python2":
            Python2Pickler(file, 2).dump(value)
        else:
            pickle.dump(value, file, protocol)


def write_cifar10(folder, protocol="python2", rows=3):
    for seed, name in enumerate(CIFAR10_BATCHES):
        labels = noise(rows, high=10, seed=seed).tolist()
        dump(
            folder / name,
            {"data": noise(rows, 3072, seed=seed), "labels": labels},
            protocol,
        )
    dump(folder / "batches.meta", {"label_names": list("qwertyuiop")}, protocol)
    return folder


def pack(source, folder, **options):
    report = sl.pack(source, folder / "packed", overwrite=True, **options)
    return sl.Dataset(folder / "packed"), report


def assert_images(dataset, images):
    """`images` are height x width, or height x width x channels."""
    assert len(dataset) == len(images)
    for index, image in enumerate(images):
        expected = np.atleast_3d(image)
        np.testing.assert_array_equal(dataset[index]["image"], expected, strict=True)


def assert_equal_to_torchvision(dataset, reference):
    assert_images(dataset, [np.asarray(image) for image, _ in reference])
    assert dataset.column("label").tolist() == [label for _, label in reference]


CAPPED = """
import resource, sys, shardlens as sl
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for source in sys.argv[1:]:
    try:
        sl.pack(source, source + ".packed", num_threads=1)
    except sl.DataError as error:
        print(repr(str(error)))
"""


def refusals_within_a_gibibyte(sources):
    command = [sys.executable, "-c", CAPPED, *sources]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout.splitlines()
