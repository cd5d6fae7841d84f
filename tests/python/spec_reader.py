"""A reader written from format-spec.md alone. It shares no code with shardlens."""

import io
import json
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
from blake3 import blake3
from imagecodecs import jpeg8_decode
from PIL import Image
from zstandard import ZstdDecompressor

OPENING = b'{\n  "fingerprint": "'
HEADER, CHUNK, TILE = 128, 16384, 128
RAW, JPEG, TILES, SHUFFLED, SEEKABLE, PACKED, PYRAMID = range(7)


def require(holds, what):
    if not holds:
        raise ValueError(f"wrong {what}")


def digests(data):
    chunks = (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))
    return b"".join(blake3(chunk).digest()[:16] for chunk in chunks)


def unzstd(frame):
    return np.frombuffer(ZstdDecompressor().decompressobj().decompress(frame), np.uint8)


class Container:
    def __init__(self, folder, entry, extension):
        data = self.data = (folder / f"{entry['hash'][:32]}.{extension}").read_bytes()
        require(data[96:128].hex() == entry["hash"], "header hash")
        require(blake3(data[:96]).digest() == data[96:128], "header")
        magic, version, length, start, _, end = struct.unpack_from("<8s5Q", data)
        require((magic, version) == (b"SHRDLENS", 1), "format")
        require(length == len(data) == entry["bytes"], "length")
        require(blake3(data[end:]).digest() == data[64:96], "digests")
        require(digests(data[start:end]) == data[end:], "tables")
        self.tables_start, self.tables, name_start = start, {}, 0
        (first, count), (names, _) = self.vector(end - 16), self.vector(end - 8)
        for place in range(first, first + 40 * count, 40):
            base, step, size, name_end, width = struct.unpack_from(
                "<3Q8xIB", data, place
            )
            entries = np.arange(size, dtype=np.uint64) * np.uint64(step) + np.uint64(
                base
            )
            if width:
                entries += np.frombuffer(
                    data, f"<u{width}", size, self.vector(place + 24)[0]
                )
            name = data[names + name_start : names + name_end].decode()
            self.tables[name], name_start = entries.tolist(), name_end

    def vector(self, place):
        offset, count = struct.unpack_from("<iI", self.data, place)
        return place + offset, count

    def lists(self, name):
        bounds, items = self.tables[f"{name}.bounds"], self.tables[f"{name}.items"]
        return [items[low:high] for low, high in pairwise(bounds)]

    def strings(self, name):
        return [bytes(it).decode(errors="surrogateescape") for it in self.lists(name)]


def unpack_plane(data, height, width):
    """The plane at the start of `data`, and the bytes after it."""
    down, across = -(-height // 2), 2 * -(-width // 16)
    start = 1 + down * across // 2
    errors = np.zeros((down, across, 16), np.int64)
    for number, group in enumerate(errors.reshape(-1, 16)):
        bits = data[1 + number // 2] >> 4 * (number % 2) & 15
        word = int.from_bytes(data[start : start + 2 * bits], "little")
        start += 2 * bits
        for place in range(16 * (bits > 0)):
            error = word >> place * bits & (1 << bits) - 1
            group[place] = error - (error >> bits - 1 << bits)
    rows = errors.reshape(down, across, 2, 8).swapaxes(1, 2).reshape(2 * down, -1)
    sums = (rows.cumsum(axis=1) if data[0] == 1 else rows).cumsum(axis=0)
    return sums[:height, :width] % 256, data[start:]


def untile(value, codec, count, height, width, channels, depth):
    planes = np.empty((count, height, width), np.uint8)
    corners = [(y, x) for y in range(0, height, TILE) for x in range(0, width, TILE)]
    offsets = struct.unpack_from(f"<{len(corners) + 1}I", value)
    for number, (y, x) in enumerate(corners):
        tile = planes[:, y : y + TILE, x : x + TILE]
        data = bytes(value[offsets[number] : offsets[number + 1]])
        kind, data = (data[0], data[1:]) if codec == PACKED else (0, data)
        if kind == 0:
            tile[:] = unzstd(data).reshape(tile.shape).cumsum(axis=1, dtype=np.uint8)
            continue
        for plane in tile:
            plane[:], data = unpack_plane(data, *plane.shape)
        assert data == bytes(16)
    for red in range(0, channels * depth, channels) if channels >= 3 else ():
        planes[[red, red + 2]] += planes[red + 1]
    return planes


def image(value, codec, shape):
    """Height x width x channels, as stored. Palette indices are one more channel."""
    height, width, channels, depth, *palette = shape
    if codec in (JPEG, SEEKABLE):
        start = struct.unpack_from("<3I", value)[1] if codec == SEEKABLE else 0
        pixels = np.asarray(Image.open(io.BytesIO(value[start:])))
        return pixels.reshape(height, width, channels)
    count = channels * depth + len(palette)
    if codec in (TILES, PACKED):
        planes = untile(value, codec, count, height, width, channels, depth)
    else:
        planes = np.frombuffer(value, np.uint8).reshape(count, height, width)
    if depth == 2:
        planes = planes[:channels].astype(np.uint16) << 8 | planes[channels:]
    return planes.transpose(1, 2, 0)


def slide_tile(data, codec, level):
    shape = level["tile_height"], level["tile_width"], level["channels"], 1
    if codec == PACKED:
        return image(data, codec, shape)
    file = data[struct.unpack_from("<3I", data)[1] if codec == SEEKABLE else 0 :]
    if level["tables"]:
        file = bytes(level["tables"][:-2]) + file[2:]
    colours = "GRAYSCALE" if shape[2] == 1 else "RGB" if level["rgb"] else "YCbCr"
    return np.atleast_3d(jpeg8_decode(file, colorspace=colours, outcolorspace="RGB"))


def slide_level(value, level):
    height, width = level["tile_height"], level["tile_width"]
    down, across = -(-level["height"] // height), -(-level["width"] // width)
    pixels = np.full((down * height, across * width, 3), 255, np.uint8)
    for number, (row, column) in enumerate(np.ndindex(down, across)):
        start, word = struct.unpack_from("<QI", value, level["tiles"] + 12 * number)
        if codec := word >> 28:
            tile = slide_tile(value[start : start + word % 2**28], codec, level)
            pixels[row * height :, column * width :][:height, :width] = tile
    return pixels[: level["height"], : level["width"]]


def slide(value, shape):
    """The pixels of each level, and whether each cell is tissue."""
    length = int.from_bytes(value[-4:], "little")
    described = json.loads(value[-4 - length : -4])
    mask = np.zeros([-(-side // described["cell"]) for side in shape], bool)
    extent = slice(described["mask"]["start"], described["mask"]["end"])
    numbers = iter(np.frombuffer(value[extent], "<u2"))
    for row in mask:
        for _ in range(next(numbers)):
            row[next(numbers) :] ^= True
    levels = [slide_level(value, level) for level in described["levels"]]
    return {"levels": levels, "mask": mask}


def decode(field, value, codec, shape):
    if field["kind"] == "slide":
        return slide(value, shape)
    if field["kind"] == "image":
        return image(value, codec, shape)
    if field["kind"] != "array":
        return value.decode() if field["kind"] == "text" else value
    # NumPy has no bfloat16, so that comes as its bits.
    dtype = np.dtype(field["dtype"].replace("bfloat", "uint")).newbyteorder("<")
    if codec == SHUFFLED:
        value = unzstd(value).reshape(dtype.itemsize, -1).T.tobytes()
    return np.frombuffer(value, dtype).reshape(shape)


def field_values(shard, name, field, padding):
    """Each row's value. Their bytes are struck from `padding`."""
    forms, known = shard.lists(f"{name}.forms"), bytes(shard.tables[f"{name}.digests"])
    tables = (
        shard.tables[f"{name}.{it}"]
        for it in ("form", "offset", "length", "first_digest")
    )
    for form, offset, length, first in zip(*tables, strict=True):
        if not form:
            yield None
            continue
        value = shard.data[offset : offset + length]
        require(known.startswith(digests(value), 16 * first), "value")
        padding[offset : offset + length] = False
        codec, *shape = forms[form - 1]
        yield decode(field, value, codec, shape)


def column_values(shard, name, kind):
    names = shard.strings(f"{name}.names") if kind in ("category", "set") else None
    for items in shard.lists(f"{name}.values"):
        if not items:
            yield None
        elif kind == "set":
            yield [names[item] for item in items[1:]]
        elif kind == "category":
            yield names[items[0]]
        else:
            layout = "<q" if kind == "integer" else "<d"
            yield struct.unpack(layout, struct.pack("<Q", items[0]))[0]


def rows(shard):
    schema = json.loads(bytes(shard.tables["schema"]))
    padding = np.arange(shard.tables_start) >= HEADER
    values = {"key": shard.strings("keys")}
    for number, field in enumerate(schema["fields"]):
        values[field["name"]] = list(
            field_values(shard, f"field.{number}", field, padding)
        )
    for number, column in enumerate(schema["columns"]):
        values[column["name"]] = column_values(
            shard, f"column.{number}", column["kind"]
        )
    zeros = np.frombuffer(shard.data, np.uint8, shard.tables_start)[padding].tobytes()
    require(blake3(zeros).digest() == bytes(shard.tables["padding"]), "padding")
    for row in zip(*values.values(), strict=True):
        yield {name: it for name, it in zip(values, row, strict=True) if it is not None}


class Reader:
    """Checks every byte, and holds `samples`, and each column's `names` by id."""

    def __init__(self, folder):
        folder = Path(folder)
        text, start = (folder / "manifest.json").read_bytes(), len(OPENING) + 64
        self.fingerprint = blake3(text[start:]).hexdigest()
        require(text[:start] == OPENING + self.fingerprint.encode(), "fingerprint")
        manifest = json.loads(text)
        require(manifest["format_version"] == 1, "version")
        self.catalogue = Container(folder, manifest["catalogue"], "catalogue")
        self.names = {
            column["name"]: self.catalogue.strings(f"column.{number}.names")
            for number, column in enumerate(manifest["schema"]["columns"])
            if column["kind"] in ("category", "set")
        }
        shards = (Container(folder, entry, "shard") for entry in manifest["shards"])
        self.samples = [row for shard in shards for row in rows(shard)]
