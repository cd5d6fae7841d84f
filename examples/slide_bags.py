"""Classify slides by attention pooling over the features of their patches.

    shardlens pack features slides.shards
    python slide_bags.py slides.shards labels.csv

`features` is CLAM's or TRIDENT's folder of .h5 files. The table has the columns
case_id, slide_id and label. Training reads a few random rows of each slide, and
validation whole slides, padded to the longest of their batch.
"""

import argparse

import shardlens as sl
import torch
from shardlens import transforms as T
from torch import nn


class AttentionPooling(nn.Module):
    """Weighs a bag's rows by a learnt score, and classifies their weighted mean."""

    def __init__(self, width: int, classes: int, hidden: int = 128) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(width, hidden), nn.ReLU())
        self.score = nn.Sequential(
            nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1)
        )
        self.classify = nn.Linear(hidden, classes)

    def forward(
        self, bags: torch.Tensor, mask: torch.Tensor | None = None
    ) -> torch.Tensor:
        """`bags` is B x N x width, and `mask` B x N, false where a row is padding."""
        rows = self.embed(bags.float())
        scores = self.score(rows)
        if mask is not None:
            scores = scores.masked_fill(~mask[..., None], -torch.inf)
        logits: torch.Tensor = self.classify((scores.softmax(dim=1) * rows).sum(dim=1))
        return logits


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", help="packed .h5 files")
    parser.add_argument("labels", help="a CSV table")
    parser.add_argument("--rows", type=int, default=512, help="of a slide in training")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", default=device)
    return parser.parse_args()


def make_loaders(options: argparse.Namespace) -> tuple[sl.Loader, sl.Loader]:
    """For training and validation. No patient has slides in both."""
    slides = sl.Dataset(options.dataset).with_columns(options.labels)
    labelled = slides.where(label=slides.classes)
    views = labelled.split({"train": 0.8, "val": 0.2}, by="case_id", stratify="label")
    train = sl.Loader(
        views["train"],
        options.batch_size,
        sampler=sl.Balanced("label", within="case_id"),
        fields=["features"],
        transform={"features": [T.SampleRows(options.rows)]},
        device=options.device,
    )
    validation = sl.Loader(
        views["val"],
        options.batch_size,
        fields=["features"],
        collate={"features": "pad"},
        device=options.device,
    )
    return train, validation


@torch.no_grad()
def count_right(model: nn.Module, loader: sl.Loader) -> int:
    right = 0
    for batch in loader:
        logits = model(batch["features"], batch["features_mask"])
        right += int((logits.argmax(dim=1) == batch["label"]).sum())
    return right


def main() -> None:
    options = parse_options()
    loader, validation = make_loaders(options)
    width = loader.dataset[0]["features"].shape[1]
    torch.manual_seed(0)
    model = AttentionPooling(width, len(loader.dataset.classes)).to(options.device)
    optimiser = torch.optim.AdamW(model.parameters(), options.learning_rate)

    for epoch in range(options.epochs):
        for batch in loader:
            loss = nn.functional.cross_entropy(model(batch["features"]), batch["label"])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
        right, slides = count_right(model, validation), len(validation.dataset)
        print(f"epoch {epoch}: {right} of {slides} held-out slides right")


if __name__ == "__main__":
    main()
