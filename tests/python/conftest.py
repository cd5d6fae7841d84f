"""Datasets that the tests share. Only `small` may be changed by a test."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import shardlens as sl
from pictures import ENCODINGS, write_picture, write_tree
from stores import minio, nginx, s3, url, varied, web  # noqa: F401

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
pytest.register_assert_rewrite("replay", "whole_steps")
# torch's threads would spin while they wait, which takes minutes on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# It would ask PyPI for a newer version when it is imported.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


@dataclass
class Packed:
    source: Path
    path: Path

    @property
    def dataset(self):
        return sl.Dataset(self.path)

    def flip_byte(self, file, offset):
        """Changes the file in place, so that an open dataset sees it too."""
        file.chmod(0o644)
        with file.open("r+b") as stream:
            stream.seek(offset)
            byte = stream.read(1)[0]
            stream.seek(offset)
            stream.write(bytes([byte ^ 1]))

    def damage(self, key):
        """Flips a bit in a JPEG's scan, and returns the shard that holds it."""
        original = (self.source / key).read_bytes()
        (shard,) = (s for s in self.path.glob("*.shard") if original in s.read_bytes())
        self.flip_byte(shard, shard.read_bytes().index(original) + len(original) - 20)
        return shard


def packed(source, **options):
    path = source.with_name("packed")
    sl.pack(source, path, **options)
    return Packed(source, path)


@pytest.fixture
def small(tmp_path):
    """Six JPEGs of one size: cat/0.jpg to cat/2.jpg, then the same for dog."""
    keys = [f"{name}/{n}.jpg" for name in ("cat", "dog") for n in range(3)]
    return packed(write_tree(tmp_path / "source", keys))


@pytest.fixture(scope="session")
def skewed(tmp_path_factory):
    """600 JPEGs of 24x20 in several shards: 500 common, 0 empty, 10 rare, 90 some."""
    counts = {"common": 500, "rare": 10, "some": 90}
    keys = [f"{name}/{n:03}.jpg" for name in counts for n in range(counts[name])]
    source = write_tree(tmp_path_factory.mktemp("skewed") / "source", keys)
    (source / "empty").mkdir()
    return packed(source, shard_size=128 * 1024)


@pytest.fixture(scope="session")
def encodings(tmp_path_factory):
    """Each encoding twice: in whole JPEG blocks, and with partial ones at the edges."""
    source = tmp_path_factory.mktemp("encodings") / "source"
    for seed, (name, (mode, options)) in enumerate(ENCODINGS.items()):
        sizes = {"whole": (96, 128), "partial": (131 + seed, 75 + 3 * seed)}
        for folder, size in sizes.items():
            write_picture(source / folder / name, size, seed, mode, **options)
    return packed(source)


@pytest.fixture(scope="session")
def odd_sizes(tmp_path_factory):
    source = tmp_path_factory.mktemp("odd_sizes") / "source"
    sizes = [(1, 1), (1, 9), (9, 1), (2, 3), (17, 33), (64, 64), (3, 701), (701, 3)]
    # Resized to 20x30, these lie on both sides of Pillow's choice of the first pass.
    sizes += [(40, 69), (40, 70), (40, 71)]
    for seed, (width, height) in enumerate(sizes):
        for suffix in ("png", "jpg"):
            write_picture(source / f"{width}x{height}.{suffix}", (width, height), seed)
    return packed(source)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """The corpus's photographs, dealt into five class folders."""
    corpus = os.environ.get("SHARDLENS_CORPUS")
    if not corpus:
        pytest.skip("SHARDLENS_CORPUS is not set")
    source = tmp_path_factory.mktemp("photos") / "source"
    for number, photo in enumerate(sorted(Path(corpus, "photos").iterdir())):
        folder = source / f"class-{number % 5}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, folder / photo.name)
    return packed(source)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example in this process, which has torch already, and gives its output."""

    def run(example, *arguments):
        monkeypatch.setattr(sys, "argv", [example.__file__, *map(str, arguments)])
        example.main()
        return capsys.readouterr().out

    return run
