"""Writes .npy files of random halves, without NumPy."""

import math
import random
from pathlib import Path

# Any two of these bytes are an ordinary half, of a size between 1/8 and 2.
ORDINARY = bytes(byte & 0x8F | 0x30 for byte in range(256))
PIECE = 1 << 20


def write(path: Path, shape: tuple[int, ...], generator: random.Random) -> None:
    header = repr({"descr": "<f2", "fortran_order": False, "shape": shape}).ljust(117)
    size = 2 * math.prod(shape)
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + b"\n")
        for start in range(0, size, PIECE):
            piece = generator.randbytes(min(PIECE, size - start))
            file.write(piece.translate(ORDINARY))
