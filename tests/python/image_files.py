"""Seeded image files as bytes, with the kinds that Pillow reads and does not write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

# For each pass of an interlaced PNG: the first column and row, and the steps.
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4)]
ADAM7 += [(1, 0, 2, 2), (0, 1, 1, 2)]
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}


def noise(*shape, bits=8, seed=0):
    dtype = np.uint16 if bits > 8 else np.uint8
    return np.random.default_rng(seed).integers(0, 1 << bits, shape, dtype)


def picture(mode="RGB", seed=0):
    """Large enough to be stored as tiles."""
    rgba = Image.fromarray(noise(67, 83, 4, seed=seed))
    return (rgba if "A" in mode else rgba.convert("RGB")).convert(mode)


def saved(kind, mode="RGB", frames=1, **options):
    if frames > 1:
        rest = [picture(mode, seed) for seed in range(1, frames)]
        options |= {"save_all": True, "append_images": rest}
    file = io.BytesIO()
    picture(mode).save(file, kind, **options)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file))


def patched(file, offset, layout, *values):
    file = bytearray(file)
    struct.pack_into(layout, file, offset, *values)
    return bytes(file)


def packed_rows(samples, bits):
    """Rows of big-endian samples, each padded to whole bytes."""
    rows = samples.reshape(len(samples), -1)
    if bits == 16:
        return [row.astype(">u2").tobytes() for row in rows]
    digits = np.unpackbits(rows[..., None], axis=-1)[..., 8 - bits :]
    return [np.packbits(row).tobytes() for row in digits]


def chunk(name, body):
    checksum = zlib.crc32(name + body)
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)


def png(samples, colour, bits, interlaced=False, chunks=b"", claim=None):
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    parts = [samples[top::down, left::across] for left, top, across, down in passes]
    rows = [row for part in parts if part.size for row in packed_rows(part, bits)]
    size = claim or samples.shape[1::-1]
    header = struct.pack(">IIBBxxB", *size, bits, colour, interlaced)
    if colour == 3:
        chunks = chunk(b"PLTE", noise(3 << bits, seed=1).tobytes()) + chunks
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    start = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)
    return start + chunks + data + chunk(b"IEND", b"")


def tiff(samples, photometric, bits, more_tags=()):
    """A big-endian file with one uncompressed strip."""
    height, width, channels = samples.shape
    strip = b"".join(packed_rows(samples, bits))
    tags = {256: [width], 257: [height], 258: [bits] * channels, 262: [photometric]}
    tags |= {273: [8], 277: [channels], 278: [height], 279: [len(strip)]}
    body, entries = strip + bytes(len(strip) % 2), []
    for tag, values in sorted((tags | dict(more_tags)).items()):
        value = struct.pack(f">{len(values)}H", *values)
        if len(value) > 4:
            value, body = struct.pack(">I", 8 + len(body)), body + value
        entries.append(struct.pack(">HHI4s", tag, 3, len(values), value))
    directory = struct.pack(">H", len(entries)) + b"".join(entries) + bytes(4)
    return b"MM\0*" + struct.pack(">I", 8 + len(body)) + body + directory


def bmp(rows, width, bits, table=b"", compression=0):
    """`table` holds the palette or the masks."""
    data = b"".join(row + bytes(-len(row) % 4) for row in rows)
    header = struct.pack("<IiiHHI20x", 40, width, len(rows), 1, bits, compression)
    start = 14 + len(header) + len(table)
    return (
        b"BM" + struct.pack("<I4xI", start + len(data), start) + header + table + data
    )


def ycck():
    """Adobe's segment alone says how four components are coded."""
    file = saved("JPEG", "CMYK")
    return patched(file, file.index(b"Adobe") + 11, "B", 2)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags
