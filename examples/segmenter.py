"""Train a torchvision segmentation model on packed images and masks, and score it on whole images."""

import argparse
from itertools import chain, islice, repeat
from typing import Any

import shardlens as sl
import torch
from shardlens import transforms as T
from torchvision import models

IGNORED = 255
NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def make_loader(dataset: sl.Dataset, steps: list[T.Step], **options: Any) -> sl.Loader:
    """The masks come as N x 1 x H x W class ids, with `IGNORED` wherever they are padded."""
    return sl.Loader(
        dataset,
        transform={("image", "mask"): [*steps, NORMALIZE]},
        masks={"mask": IGNORED},
        output=("image", "mask"),
        **options,
    )


def augmentation(side: int) -> list[T.Step]:
    return [
        T.RandomResize(side // 2, 2 * side),
        T.RandomCrop(side, pad_if_needed=True),
        T.RandomHorizontalFlip(),
    ]


@torch.no_grad()
def mean_iou(model: torch.nn.Module, loader: sl.Loader, classes: int) -> float:
    """Over the classes that occur or are predicted."""
    model.eval()
    counts = torch.zeros(classes * classes)
    for images, masks in loader:
        found, truth = model(images)["out"].argmax(1), masks[:, 0].long()
        pairs = (truth * classes + found)[truth != IGNORED]
        counts += pairs.bincount(minlength=classes * classes).cpu()
    table = counts.view(classes, classes)
    return float(
        (table.diag() / (table.sum(0) + table.sum(1) - table.diag())).nanmean()
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=sl.Dataset, help="packed images and masks")
    parser.add_argument(
        "--classes", type=int, required=True, help="with the background"
    )
    parser.add_argument("--model", default="lraspp_mobilenet_v3_large")
    parser.add_argument("--size", type=int, default=512, help="of the crops")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument(
        "--device", default="cuda" if torch.cuda.is_available() else "cpu"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    parts = options.dataset.having("mask").split({"train": 0.8, "val": 0.2})
    usual = {"batch_size": options.batch_size, "device": options.device}
    loader = make_loader(
        parts["train"], augmentation(options.size), shuffle=True, **usual
    )
    model = models.get_model(
        options.model, weights_backbone=None, num_classes=options.classes
    )
    optimiser = torch.optim.AdamW(model.to(options.device).parameters(), 1e-3)

    batches = islice(chain.from_iterable(repeat(loader)), options.steps)
    for step, (images, masks) in enumerate(batches, 1):
        scores = model(images)["out"]
        loss: Any = torch.nn.functional.cross_entropy(
            scores, masks[:, 0].long(), ignore_index=IGNORED
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        print(f"step {step:3}  loss {loss.item():.3f}")

    whole = make_loader(
        parts["val"], [], collate={"image": "pad", "mask": "pad"}, **usual
    )
    print(f"mean IoU {mean_iou(model, whole, options.classes):.3f}")


if __name__ == "__main__":
    main()
