"""A user's program that needs no torch, and that `mypy --strict` accepts."""

from pathlib import Path

import shardlens as sl
from shardlens import transforms as T
from typing_extensions import assert_type

sl.pack("photos", "photos.shards")
assert sl.verify("photos.shards")["ok"]
dataset = sl.Dataset("photos.shards")
assert_type(dataset.fingerprint, str)

exact = [T.Resize((32, 32)), T.RandomHorizontalFlip(1.0)]
keys = []
for batch in sl.Loader(dataset, batch_size=4, shuffle=True, transform=exact):
    for key, image, label in zip(
        batch["key"], batch["image"], batch["label"], strict=True
    ):
        assert image.tobytes() == Path("expected", key).read_bytes(), key
        assert dataset.classes[label] == Path(key).parent.name, key
        keys.append(key)
assert len(keys) == len(set(keys)) == 6


def augmented(seed: int) -> bytes:
    steps = [T.RandomResizedCrop(24), T.RandomHorizontalFlip()]
    [batch] = sl.Loader(dataset, batch_size=6, seed=seed, transform=steps)
    assert batch["image"].shape == (6, 3, 24, 24)
    return bytes(batch["image"].tobytes())


assert augmented(0) == augmented(0) != augmented(1)
