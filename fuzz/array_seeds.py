"""Seeds for the targets `idx`, `pickle` and `arrays`."""

import io
import pickle as pickling
import struct
import zipfile
from collections.abc import Iterator

import numpy as np
import torch


def idx() -> Iterator[bytes]:
    for code, dtype in {
        8: "u1",
        9: "i1",
        11: "i2",
        12: "i4",
        13: "f4",
        14: "f8",
    }.items():
        for shape in ((24,), (3, 8), (2, 3, 4)):
            header = struct.pack(f">2xBB{len(shape)}I", code, len(shape), *shape)
            yield header + np.arange(24).astype(f">{dtype}").tobytes()


def pickle() -> Iterator[bytes]:
    data = np.zeros((1, 3072), np.uint8)
    for protocol in range(2, 6):
        for value in (
            {"data": data, "labels": [3]},
            {
                b"data": data,
                b"fine_labels": [np.int64(3)],
                b"coarse_labels": np.ones(1),
            },
            {"label_names": ["cat", b"dog"]},
        ):
            yield pickling.dumps(value, protocol)


def arrays() -> Iterator[bytes]:
    """The first byte chooses .npy, the pickle of a torch file, or LZF."""
    grid = np.arange(24).reshape(2, 3, 4)
    for array in (grid, grid.T.astype(">f4"), np.array("text"), np.array(b"bytes")):
        np.save(file := io.BytesIO(), array)
        yield b"\0" + file.getvalue()
    tensor = torch.from_numpy(grid)
    for value in (tensor, tensor.half().mT, torch.nn.Parameter(tensor.float()), grid.T):
        torch.save(value, file := io.BytesIO())
        yield b"\1" + zipfile.ZipFile(file).read("archive/data.pkl")
    yield b"\2\x02abc\x20\x02\xe0\x05\x00"
