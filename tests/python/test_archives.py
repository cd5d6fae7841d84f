import gzip
import io
import lzma
import os
import struct
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest
import shardlens as sl
from archives import jpeg, jpegs, tar, within, write_files, zipped

ODD = ["dog/ね こ.JPG", "dog/[1]\n.jpg", f"dog/{'long' * 40}.jpg", "dog/deep/er/1.jpg"]
PICTURES = jpegs(["dog/2.jpg", "cat/9.jpg", *ODD, "cat/10.jpg"])
JUNK = ["cat/._9.jpg", "__MACOSX/cat/._9.jpg", ".git/x.jpg", "dog/Thumbs.db", "README"]
FILES = {**PICTURES, "cow/": b"", **dict.fromkeys(JUNK, b"junk")}
TWO = jpegs(["cat/1.jpg", "dog/1.jpg"])


def zstd(content):
    """A frame of raw blocks, as RFC 8878 lays it out."""
    starts, frame = range(0, len(content), 1000), b"\x28\xb5\x2f\xfd\x00\x38"
    for start in starts:
        block = content[start : start + 1000]
        frame += (len(block) << 3 | (start == starts[-1])).to_bytes(3, "little") + block
    return frame


def gzip_in_two(content):
    return gzip.compress(content[:999]) + gzip.compress(content[999:])


MAKERS = {
    "pax.tar": lambda files: tar(files, pax_headers={"comment": "as git writes"}),
    "gnu.tar": lambda files: tar(files, format=tarfile.GNU_FORMAT),
    "dotted.tar": lambda files: tar(within(".", files)),
    "a.tar.gz": lambda files: tar(files, "gz"),
    "padded.tgz": lambda files: tar(files, "gz") + bytes(3000),
    "two-members.tgz": lambda files: gzip_in_two(tar(files)),
    "a.tar.xz": lambda files: tar(files, "xz"),
    "a.tar.zst": lambda files: zstd(tar(files)),
    "deflated.ZIP": zipped,
    "stored.zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "misnamed.tar.gz": zipped,
    "nested.zip": lambda files: zipped({"inner.tgz": tar(files, "gz")}),
    "nested.tar": lambda files: tar({"inner.zip": zipped(files)}),
}


def pack(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content)
    return sl.pack(tmp_path / name, tmp_path / "out", **options)


def assert_like_folder(tmp_path, files, **options):
    """The same files with the same bytes, so nothing of the spool is left either."""
    sl.pack(write_files(tmp_path / "folder", files), tmp_path / "expected", **options)
    found, expected = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}
        for name in ("out", "expected")
    )
    assert (
        sl.Dataset(tmp_path / "out").keys() == sl.Dataset(tmp_path / "expected").keys()
    )
    assert found == expected


@pytest.mark.parametrize("enclosed", [False, True])
@pytest.mark.parametrize("name", MAKERS)
def test_an_archive_packs_like_its_folder(tmp_path, name, enclosed):
    pack(tmp_path, name, MAKERS[name](within("set/v1", FILES) if enclosed else FILES))
    assert_like_folder(tmp_path, FILES)
    assert sl.Dataset(tmp_path / "out").counts() == {"cat": 2, "cow": 0, "dog": 5}


@pytest.mark.parametrize("name", ["gnu.tar", "a.tar.gz", "deflated.ZIP"])
def test_a_pattern_gathers_arrays_and_images(tmp_path, name):
    files = {}
    for number in (10, 9):
        array = io.BytesIO()
        np.save(array, np.full((2, 3), number, np.float32))
        files[f"set/{number}_mask.npy"] = array.getvalue()
        files[f"set/{number}_photo.jpg"] = jpeg(number)
    pattern = [f"set/{{id:int}}_{{field}}.{ending}" for ending in ("npy", "jpg")]
    pack(tmp_path, name, MAKERS[name](files), pattern=pattern)
    assert_like_folder(tmp_path, files, pattern=pattern)
    assert sl.Dataset(tmp_path / "out")[0]["mask"].tolist() == [[9] * 3] * 2


def test_inner_archives_are_folders_of_their_names(tmp_path):
    inner = {
        "train.zip": zipped(within("train", TWO)),
        "val.tar": tar(TWO),
        "val/": b"",
    }
    pack(tmp_path, "a.zip", zipped(inner))
    assert_like_folder(tmp_path, within("train", TWO) | within("val", TWO))


def test_several_archives_are_named_like_their_folders(tmp_path):
    write_files(tmp_path, {"a.zip": zipped(TWO), "b.tar.gz": tar(TWO, "gz")})
    sl.pack([tmp_path / "a.zip", tmp_path / "b.tar.gz"], tmp_path / "out")
    assert sl.Dataset(tmp_path / "out").counts("source") == {"a": 2, "b": 2}


def test_archives_of_one_stem_do_not_give_a_key_twice(tmp_path):
    with pytest.raises(sl.DataError, match="only in its ending"):
        pack(tmp_path, "a.zip", zipped({"b.zip": zipped(TWO), "b.tar": tar(TWO)}))


def test_joined_tars_are_read_to_the_end(tmp_path):
    pack(tmp_path, "a.tar", b"".join(tar({path: TWO[path]}) for path in TWO))
    assert_like_folder(tmp_path, TWO)


def test_names_that_are_not_unicode_survive(tmp_path):
    files = jpegs([os.fsdecode(b"cat/caf\xe9.jpg"), "dog/1.jpg"])
    pack(tmp_path, "a.tar", tar(files, format=tarfile.GNU_FORMAT))
    assert_like_folder(tmp_path, files)


def test_links_in_a_tar_are_followed(tmp_path):
    files = {
        ".store/blob": jpeg(0),
        "cat/hard.jpg": (tarfile.LNKTYPE, ".store/blob"),
        "dog/soft.jpg": (tarfile.SYMTYPE, "../cat/hard.jpg"),
        "notes.md": (tarfile.SYMTYPE, "nowhere"),
    }
    report = pack(tmp_path, "a.tar", tar(files))
    assert_like_folder(tmp_path, {"cat/hard.jpg": jpeg(0), "dog/soft.jpg": jpeg(0)})
    assert "notes.md" in report["warnings"][0]


def test_links_in_a_zip_are_followed(tmp_path):
    link = zipfile.ZipInfo("dog/2.jpg")
    link.create_system, link.external_attr = 3, 0o120777 << 16
    pack(tmp_path, "a.zip", zipped({**TWO, link: b"../cat/1.jpg"}))
    assert_like_folder(tmp_path, {**TWO, "dog/2.jpg": TWO["cat/1.jpg"]})


def test_links_that_may_hide_samples_are_bad_files(tmp_path):
    outside = write_files(tmp_path, {"outside.jpg": jpeg(0)}) / "outside.jpg"
    targets = {"cat/a.jpg": str(outside), "cat/b.jpg": "../../outside.jpg"}
    targets |= {"cat/loop.jpg": "loop.jpg", "kitten": "cat"}
    links = {path: (tarfile.SYMTYPE, target) for path, target in targets.items()}
    report = pack(tmp_path, "a.tar", tar(links | TWO), skip_bad=True)
    assert (report["samples"], len(report["left_out"])) == (2, 4)


@pytest.mark.parametrize("make", [tar, zipped])
def test_no_key_leads_out(tmp_path, make):
    content = make(jpegs(["/cat/1.jpg", "cat/../dog/1.jpg", "cat/../../up.jpg"]))
    with pytest.raises(sl.DataError, match=r"up\.jpg.*leads out"):
        pack(tmp_path, "a.tar", content)
    pack(tmp_path, "a.tar", content, skip_bad=True)
    assert sl.Dataset(tmp_path / "out").keys() == list(TWO)
    assert sorted(os.listdir(tmp_path)) == ["a.tar", "out"]


def replaced(content, start, new):
    return content[:start] + new + content[start + len(new) :]


def flipped(content, at):
    return replaced(content, at % len(content), bytes([content[at] ^ 1]))


def with_directory_field(offset, new):
    content = zipped(TWO)
    return replaced(content, content.index(b"PK\1\2") + offset, new)


TAR = tar(TWO)
SECOND = TAR.index(b"dog/1.jpg")
STORED = zipped(TWO, zipfile.ZIP_STORED)
HOLDER = zipped({"inner.zip": STORED, **TWO}, zipfile.ZIP_STORED)
BAD = {
    "empty.zip": (b"", "is empty"),
    "page.zip": (b"\n<!DOCTYPE html><html>" + b"Sign in. " * 99, "web page"),
    "short-page.tar.gz": (b"<html>404</html>", "web page"),
    "pointer.tar": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "noise.tar": (jpeg(0), "no tar or zip"),
    "cut-within.tar": (TAR[: SECOND + 600], "cut short"),
    "cut-between.tar": (TAR[:SECOND], "cut short"),
    "header.tar": (flipped(TAR, SECOND), f"damaged.*byte {SECOND}"),
    "hole.tar": (replaced(TAR, SECOND, bytes(512)), "damaged"),
    "unfinished.tar": (TAR[:SECOND] + bytes(5 << 20), "damaged"),
    "cut.tgz": (gzip.compress(TAR)[:-200], "cut short"),
    "no-trailer.tgz": (gzip.compress(TAR)[:-8], "cut short"),
    "checksum.tgz": (flipped(gzip.compress(TAR), -6), "damaged"),
    "payload.tgz": (flipped(gzip.compress(TAR, 0), 1100), "damaged"),
    "cut.txz": (lzma.compress(TAR)[:-4], "cut short"),
    "flipped.txz": (flipped(lzma.compress(TAR), 500), "damaged"),
    "cut.tzst": (zstd(TAR)[:-4], "cut short"),
    "cut.zip": (STORED[:-30], "cut short"),
    "cut-after-inner.zip": (HOLDER[: len(STORED) + 100], "cut short"),
    "flipped.zip": (flipped(STORED, 650), r"cat/1\.jpg.*checksum"),
    "encrypted.zip": (with_directory_field(8, b"\1"), "encrypted; extract"),
    "claim.zip": (with_directory_field(24, struct.pack("<I", 2**31)), "claims"),
    "bzip2.zip": (zipped(TWO, zipfile.ZIP_BZIP2), "another method.*extract"),
    "misnamed.tar": (tar(TWO, "bz2"), "not read.*extract it"),
    "a.tar.bz2": (tar(TWO, "bz2"), "not read.*extract it"),
    "a.7z": (b"7z\xbc\xaf\x27\x1c", "not read.*extract it"),
    "a.rar": (b"Rar!\x1a\x07", "not read.*extract it"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_archive_is_named_with_its_cause(tmp_path, name):
    content, cause = BAD[name]
    with pytest.raises(sl.DataError, match=f"{name}.*{cause}"):
        pack(tmp_path, name, content)
    assert not list(tmp_path.glob("out/*"))


def test_skip_bad_keeps_the_whole_members_of_a_cut_tar(tmp_path):
    report = pack(tmp_path, "a.tar", TAR[: SECOND + 600], skip_bad=True)
    assert sl.Dataset(tmp_path / "out").keys() == ["cat/1.jpg"]
    assert len(report["left_out"]) == 2


def nested(levels):
    return zipped({"a.zip": nested(levels - 1)} if levels > 1 else TWO)


def test_four_levels_of_archives_are_read(tmp_path):
    pack(tmp_path, "a.zip", nested(4))
    assert_like_folder(tmp_path, TWO)


def gzip_bomb(kind=tarfile.REGTYPE, mebibytes=8000):
    member = tarfile.TarInfo("cat/1.jpg")
    member.type, member.size = kind, mebibytes << 20
    return gzip.compress(member.tobuf()) + gzip.compress(bytes(1 << 20)) * mebibytes


def zip_bomb():
    """Many names for the same deflated bytes."""
    content = zipped({"0000.jpg": bytes(16 << 20)})
    start, end = content.index(b"PK\1\2"), content.index(b"PK\5\6")
    entry = content[start:end]
    directory = b"".join(entry.replace(b"0000", b"%04d" % n) for n in range(5000))
    sizes = struct.pack("<4H2IH", 0, 0, 5000, 5000, len(directory), start, 0)
    return content[:start] + directory + b"PK\5\6" + sizes


def linked(levels):
    links = {f"{n}.tar": (tarfile.LNKTYPE, "a.tar") for n in range(200)}
    return tar({"a.tar": linked(levels - 1), **links} if levels else {"a": b""})


def deep_paths():
    return tar({f"{n}/{'a/' * 2000}1.jpg": b"" for n in range(300)}, "gz")


BOMBS = {
    "gzip": (gzip_bomb, "expands to over"),
    "zip": (zip_bomb, "expands to over"),
    "name": (lambda: gzip_bomb(tarfile.GNUTYPE_LONGNAME, 100), "damaged"),
    "nesting": (lambda: nested(50), "within 4 archives"),
    "links": (lambda: linked(3), "link to another archive"),
    "folders": (deep_paths, "expands to over"),
}
CAPPED = """
import resource, sys, shardlens as sl
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 29, 1 << 29))
sl.pack(sys.argv[1], sys.argv[2], num_threads=1)
"""


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_within_bounded_memory_and_disk(tmp_path, name):
    make, cause = BOMBS[name]
    (tmp_path / "a.tar").write_bytes(make())
    command = [sys.executable, "-c", CAPPED, tmp_path / "a.tar", tmp_path / "out"]
    error = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "BadFilesError" in error
    assert cause in error
    assert not list(tmp_path.glob("out/*"))
