"""Train a torchvision detector on a dataset that was packed from COCO, YOLO or VOC files."""

import argparse
from itertools import chain, islice, repeat
from typing import Any

import shardlens as sl
import torch
from shardlens import transforms as T
from torchvision import models


def train_loader(dataset: sl.Dataset, side: int = 320, **options: Any) -> sl.Loader:
    """SSD's augmentation. `image`, `boxes` and `labels` are lists, as torchvision's models take them."""
    steps = [
        T.RandomZoomOut(fill=(123, 117, 104), side_range=(1, 2)),
        T.RandomIoUCrop(),
        T.RandomHorizontalFlip(),
        T.RandomShortestSize(side, max_size=2 * side),
        T.SanitizeBoundingBoxes(),
        T.ToTensor(),
    ]
    return sl.Loader(
        dataset,
        shuffle=True,
        transform=steps,
        boxes={"boxes": "xyxy"},
        follow={"boxes": ["labels"]},
        collate={"image": "list"},
        output=("image", "boxes", "labels"),
        **options,
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=sl.Dataset, help="packed images with boxes")
    parser.add_argument("--model", default="fasterrcnn_mobilenet_v3_large_320_fpn")
    parser.add_argument("--size", type=int, default=320, help="of the shorter side")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument(
        "--device", default="cuda" if torch.cuda.is_available() else "cpu"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    dataset, side = options.dataset, options.size
    loader = train_loader(
        dataset, side, batch_size=options.batch_size, device=options.device
    )
    # torchvision keeps the label 0 for the background, and YOLO's classes start there.
    shift = int(dataset.counts()[dataset.classes[0]] > 0)
    model = models.get_model(
        options.model,
        weights_backbone=None,
        num_classes=len(dataset.classes) + shift,
        min_size=side,
        max_size=2 * side,
    ).to(options.device)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-4)

    batches = islice(chain.from_iterable(repeat(loader)), options.steps)
    for step, (images, boxes, labels) in enumerate(batches, 1):
        targets = [
            {"boxes": own, "labels": it + shift}
            for own, it in zip(boxes, labels, strict=True)
        ]
        loss: Any = sum(model(images, targets).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        print(f"step {step:3}  loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
