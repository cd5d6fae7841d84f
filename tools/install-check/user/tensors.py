"""A user's program that trains a step with whichever torch is installed."""

from pathlib import Path

import shardlens as sl
import torch
from shardlens import transforms as T

sl.pack("photos", "photos.shards")
assert sl.verify("photos.shards")["ok"]
dataset = sl.Dataset("photos.shards")

steps = [
    T.Resize((32, 32)),
    T.RandomHorizontalFlip(1.0),
    T.Normalize([0.4] * 3, [0.2] * 3),
]
[batch] = sl.Loader(dataset, batch_size=6, shuffle=True, device="cpu", transform=steps)
pixels = torch.tensor(
    [list(Path("expected", key).read_bytes()) for key in batch["key"]]
)
assert torch.equal(batch["image"], (pixels.view(6, 3, 32, 32) / 255 - 0.4) / 0.2)

model = torch.nn.Conv2d(3, 2, kernel_size=32)
loss = torch.nn.functional.cross_entropy(
    model(batch["image"]).flatten(1), batch["label"]
)
[gradient] = torch.autograd.grad(loss, model.weight)
assert gradient.any()
print(f"torch {torch.__version__} took the batch")
