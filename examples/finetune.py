"""Fine-tune a timm model on classes of unequal size.

    shardlens pack photos photos.shards
    python finetune.py photos.shards --checkpoint photos.pt

A fifth of each class is held out. A run whose checkpoint exists continues from it,
with the batch that would have come next.
"""

import argparse
from pathlib import Path
from typing import Any

import shardlens as sl
import timm
import torch
from shardlens import transforms as T
from timm.data.config import resolve_data_config
from torch import nn


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", help="packed class folders")
    parser.add_argument("--model", default="resnet18.a1_in1k", help="a name in timm")
    parser.add_argument("--no-pretrained", dest="pretrained", action="store_false")
    parser.add_argument("--size", type=int, help="of the crops (default: the model's)")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--checkpoint", type=Path, help="a file to save and resume")
    parser.add_argument("--save-every", type=int, default=500, help="in steps")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", default=device)
    return parser.parse_args()


def make_loaders(
    dataset: sl.Dataset, model: nn.Module, options: argparse.Namespace
) -> tuple[sl.Loader, sl.Loader]:
    """For training and validation, with the preprocessing that the model knows."""
    config = resolve_data_config(model=model)  # type: ignore[no-untyped-call]
    size = options.size or config["input_size"][1]
    interpolation = config["interpolation"]
    normalize = T.Normalize(config["mean"], config["std"])
    crop = T.RandomResizedCrop(size, scale=(0.35, 1.0), interpolation=interpolation)
    resize = T.Resize(int(size / config["crop_pct"]), interpolation)

    # The frames of one video, or the scans of one patient, stay on one side.
    group = "group" if "group" in dataset.columns else None
    views = dataset.split({"train": 0.8, "val": 0.2}, by=group, stratify="label")
    train = sl.Loader(
        views["train"],
        min(options.batch_size, len(views["train"])),
        sampler=sl.Balanced("label"),
        drop_last=True,
        transform=[crop, T.RandomHorizontalFlip(), normalize],
        device=options.device,
    )
    validation = sl.Loader(
        views["val"],
        options.batch_size,
        transform=[resize, T.CenterCrop(size), normalize],
        device=options.device,
    )
    return train, validation


def train_step(
    model: nn.Module, optimiser: torch.optim.Optimizer, batch: dict[str, Any]
) -> None:
    loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


@torch.no_grad()
def balanced_accuracy(model: nn.Module, loader: sl.Loader) -> float:
    """The mean of the classes' accuracies, so that a rare class counts in full."""
    model.eval()
    guesses = torch.cat([model(batch["image"]).argmax(dim=1) for batch in loader])
    labels = torch.tensor(loader.dataset.column("label"))
    right = (guesses.cpu() == labels).float()
    by_class = [right[labels == label].mean() for label in set(labels.tolist())]
    return torch.stack(by_class).mean().item()


def save(parts: dict[str, Any], path: Path) -> None:
    """A run that is killed while saving keeps its previous checkpoint."""
    partial = path.with_name(f"{path.name}.partial")
    torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
    partial.replace(path)


def main() -> None:
    options = parse_options()
    dataset = sl.Dataset(options.dataset, mode="RGB")
    torch.manual_seed(0)
    model = timm.create_model(
        options.model, options.pretrained, num_classes=len(dataset.classes)
    ).to(options.device)
    optimiser = torch.optim.AdamW(model.parameters(), options.learning_rate)
    loader, validation = make_loaders(dataset, model, options)

    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "loader": loader}
    if options.checkpoint and options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location="cpu").items():
            parts[name].load_state_dict(state)

    for epoch in range(loader.epoch, options.epochs):
        model.train()
        for step, batch in enumerate(loader, start=1):
            train_step(model, optimiser, batch)
            if options.checkpoint and step % options.save_every == 0:
                save(parts, options.checkpoint)
        accuracy = balanced_accuracy(model, validation)
        print(f"epoch {epoch}: balanced accuracy {accuracy:.3f}")
        if options.checkpoint:
            save(parts, options.checkpoint)


if __name__ == "__main__":
    main()
