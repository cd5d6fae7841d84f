"""Files whose checksums match, and that this release did not write."""

import json
import os
import struct

import numpy as np
import pytest
import shardlens as sl
from blake3 import blake3
from pictures import write_tree
from spec_reader import OPENING, digests


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    options = {"fields": {"note": "text"}, "compress": "x"}
    with sl.Writer(tmp_path / "out", **options) as writer:
        writer.add("0", note="é", x=np.zeros(9, "int16"), score=0.5)
    return tmp_path / "out"


def forge_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["fingerprint"]
    change(manifest)
    rest = b'",' + json.dumps(manifest, indent=2)[1:].encode()
    signed = OPENING + blake3(rest).hexdigest().encode() + rest
    (folder / "manifest.json").write_bytes(signed)


def forge(folder, extension, change):
    """Changes the only shard or the catalogue in place, and signs it anew."""
    (path,) = folder.glob(f"*.{extension}")
    data = bytearray(path.read_bytes())
    change(data)
    start, _, end = struct.unpack_from("<3Q", data, 24)
    data[end:] = digests(bytes(data[start:end]))
    data[64:96] = blake3(data[end:]).digest()
    data[96:128] = blake3(data[:96]).digest()
    path.unlink()
    (folder / f"{data[96:112].hex()}.{extension}").write_bytes(data)

    def enter(manifest):
        entry = manifest["shards"][0] if extension == "shard" else manifest[extension]
        entry["hash"] = data[96:128].hex()

    forge_manifest(folder, enter)


def replace(old, new):
    def change(data):
        start = data.rindex(old)
        data[start : start + len(old)] = new

    return change


def patch_table(name, offset, layout, value):
    def change(data):
        (end,) = struct.unpack_from("<Q", data, 40)
        first, count, names = struct.unpack_from("<iIi", data, end - 16)
        names, name_start = data[end - 8 + names :], 0
        for place in range(end - 16 + first, end - 16 + first + 40 * count, 40):
            (name_end,) = struct.unpack_from("<I", data, place + 32)
            if names[name_start:name_end] == name.encode():
                return struct.pack_into(layout, data, place + offset, value)
            name_start = name_end
        raise KeyError(name)

    return change


def assert_refused_by_writers(folder, cause):
    before, source = files(folder), write_tree(folder.with_name("more"), ["a/0.png"])
    for job in (
        lambda: sl.repair(folder, drop=True),
        lambda: sl.pack(source, folder, append=True),
        lambda: sl.merge([folder], folder.with_name("merged")),
    ):
        with pytest.raises(sl.DataError, match=f"{cause}.*upgrade shardlens"):
            job()
        assert files(folder) == before


def assert_refused(folder, cause):
    for read in (lambda: sl.Dataset(folder)[0], lambda: sl.verify(folder)):
        with pytest.raises(sl.DataError, match=f"{cause}.*upgrade shardlens") as raised:
            read()
        assert not isinstance(raised.value, sl.DamagedError)
    assert_refused_by_writers(folder, cause)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda it: it.update(format_version=2, shards={}), "version 2"),
        (lambda it: it["schema"]["fields"][0].update(kind="video"), "video"),
        (lambda it: it["schema"]["fields"][1].update(dtype="float8"), "float8"),
        (lambda it: it["schema"]["fields"][0].update(mode="cmyk"), "cmyk"),
        (lambda it: it["schema"]["columns"][0].update(kind="date"), "date"),
        (lambda it: it["schema"]["columns"].clear(), "needs the table .column.0"),
    ],
)
def test_a_manifest_of_a_later_release_is_not_damage(folder, change, cause):
    forge_manifest(folder, change)
    assert_refused(folder, cause)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: struct.pack_into("<Q", data, 8, 2), "version 2"),
        (replace(b'"text"', b'"mesh"'), "mesh"),
        (replace(b"padding", b"spacing"), "padding"),
        (patch_table("field.0.forms.items", 0, "<Q", 9), "codec 9"),
        (patch_table("field.0.forms.items", 0, "<Q", 3), "codec 3 for text"),
    ],
)
def test_a_shard_of_a_later_release_is_not_damage(folder, change, cause):
    forge(folder, "shard", change)
    assert_refused(folder, cause)


def test_an_optional_table_is_passed_over(folder):
    forge_manifest(folder, lambda manifest: manifest["schema"]["columns"].clear())
    for part in ("bounds", "items"):
        forge(folder, "shard", patch_table(f"column.0.values.{part}", 37, "B", 0))
    assert sl.verify(folder, decode=True)["ok"]
    assert sl.Dataset(folder)[0]["note"] == "é"


@pytest.mark.parametrize(
    "holder",
    [lambda it: it, lambda it: it["shards"][0], lambda it: it["schema"]["fields"][1]],
)
def test_an_unknown_member_is_read_past_and_never_lost(folder, holder):
    forge_manifest(folder, lambda manifest: holder(manifest).update(licence="CC0"))
    assert sl.verify(folder)["ok"] and sl.Dataset(folder)[0]["note"] == "é"
    assert_refused_by_writers(folder, "licence")


def add_member(data):
    """The identity gives up the room for it."""
    start = data.index(b'"identity":"')
    data[start : start + 22] = b'"index":1,"identity":"'


@pytest.mark.parametrize(
    ("change", "cause"),
    [(replace(b'"text"', b'"mesh"'), "mesh"), (add_member, "index")],
)
def test_a_lost_manifest_of_a_later_release_is_not_rebuilt(folder, change, cause):
    forge(folder, "catalogue", change)
    (folder / "manifest.json").unlink()
    before = files(folder)
    with pytest.raises(sl.DataError, match=f"{cause}.*upgrade shardlens"):
        sl.repair(folder, drop=True)
    assert files(folder) == before


def test_a_shape_that_no_frame_could_fill_takes_no_memory(folder):
    # The form is a codec and one length, which the table holds as a start and a step.
    forge(folder, "shard", patch_table("field.1.forms.items", 8, "<Q", 2**32))
    with pytest.raises(sl.DamagedError, match="shape does not fit its bytes"):
        sl.Dataset(folder)[0]


@pytest.mark.parametrize("pattern", ["manifest.json", "*.shard"])
def test_a_pipe_in_place_of_a_file_is_refused(folder, pattern):
    (path,) = folder.glob(pattern)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(OSError, match=f"{path.name}.*not a regular file"):
        sl.Dataset(folder)[0]
