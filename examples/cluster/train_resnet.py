"""Train a ResNet with a plain script, in the style of torch's ImageNet example.

    torchrun --nproc-per-node 2 train_resnet.py train.shards val.shards

Only `make_loaders` knows of shardlens. The rest runs just as well on an `ImageFolder` in
torchdata's `StatefulDataLoader`. Run it again to resume, also from within an epoch.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import shardlens as sl
import torch
from torch import distributed, nn
from torch.utils.data import DistributedSampler
from torchvision import models, transforms


def make_loaders(
    options: argparse.Namespace, train_steps: Any, val_steps: Any, device: torch.device
) -> tuple[Any, Any]:
    train: Any = sl.Dataset(options.train)
    val = sl.Dataset(options.val)
    # Unlike a DistributedSampler, this repeats no sample to even out the ranks.
    val_share = range(distributed.get_rank(), len(val), distributed.get_world_size())
    both: dict[str, Any] = {"output": ("image", "label"), "device": device}
    train_loader = sl.Loader(
        train,
        options.batch_size,
        sampler=DistributedSampler(train),
        transform=train_steps,
        drop_last=True,
        **both,
    )
    val_loader = sl.Loader(
        val,
        options.batch_size,
        sampler=val_share,
        per_rank=True,
        transform=val_steps,
        **both,
    )
    return train_loader, val_loader


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train")
    parser.add_argument("val")
    parser.add_argument("--arch", default="resnet18")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=32, help="of each process")
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--save-every", type=int, default=1000, help="in steps")
    return parser.parse_args()


def make_steps(size: int) -> tuple[Any, Any]:
    floats = [
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    train = [transforms.RandomResizedCrop(size), transforms.RandomHorizontalFlip()]
    val = [transforms.Resize(size * 8 // 7), transforms.CenterCrop(size)]
    return transforms.Compose(train + floats), transforms.Compose(val + floats)


@torch.no_grad()
def validate(model: nn.Module, loader: Any, device: torch.device) -> list[int]:
    """The right answers and the samples, of all ranks together."""
    model.eval()
    totals = torch.zeros(2, dtype=torch.int64, device=device)
    for images, labels in loader:
        totals[0] += (model(images.to(device)).argmax(1) == labels.to(device)).sum()
        totals[1] += len(labels)
    distributed.all_reduce(totals)
    return totals.tolist()


def save(parts: dict[str, Any], epoch: int, step: int, path: Path) -> None:
    states = {name: part.state_dict() for name, part in parts.items()}
    torch.save({**states, "epoch": epoch, "step": step}, f"{path}.new")
    os.replace(f"{path}.new", path)


def train(options: argparse.Namespace, device: torch.device) -> None:
    train_loader, val_loader = make_loaders(options, *make_steps(options.size), device)
    torch.manual_seed(0)
    model = models.get_model(options.arch, num_classes=options.classes).to(device)
    parallel: nn.Module = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), options.lr, 0.9, weight_decay=1e-4)

    parts = {"model": model, "optimizer": optimizer, "loader": train_loader}
    start_epoch = step = 0
    if options.checkpoint.exists():
        checkpoint = torch.load(options.checkpoint, map_location="cpu")
        for name, part in parts.items():
            part.load_state_dict(checkpoint[name])
        start_epoch, step = checkpoint["epoch"], checkpoint["step"]

    for epoch in range(start_epoch, options.epochs):
        train_loader.sampler.set_epoch(epoch)
        optimizer.param_groups[0]["lr"] = options.lr * 0.1 ** (epoch // 30)
        parallel.train()
        for images, labels in train_loader:
            logits = parallel(images.to(device))
            loss = nn.functional.cross_entropy(logits, labels.to(device))
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            step += 1
            if step % options.save_every == 0 and distributed.get_rank() == 0:
                save(parts, epoch, step, options.checkpoint)

        right, samples = validate(model, val_loader, device)
        if distributed.get_rank() == 0:
            print(f"epoch {epoch}: {right} of {samples} right", flush=True)


def main() -> None:
    options, device = parse_options(), torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)

    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    train(options, device)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
