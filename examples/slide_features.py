"""Extract the features of whole slides at several magnifications, on any number of ranks.

    shardlens pack slides slides.shards
    torchrun --nproc-per-node 2 slide_features.py slides.shards parts
    shardlens merge parts/* features.shards

Each rank takes whole slides. A run that was stopped goes on after its last slide.
"""

import argparse
import os
from pathlib import Path

import numpy as np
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
    parser.add_argument("slides", help="packed whole slides")
    parser.add_argument("parts", type=Path, help="gets a dataset from each rank")
    parser.add_argument("--model", default="resnet18.a1_in1k", help="a name in timm")
    parser.add_argument("--no-pretrained", dest="pretrained", action="store_false")
    parser.add_argument("--mag", nargs="+", default=["20x", "10x", "5x"])
    parser.add_argument("--size", type=int, default=224, help="of a patch")
    parser.add_argument("--batch-size", type=int, default=64)
    own_gpu = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
    parser.add_argument(
        "--device", default=own_gpu if torch.cuda.is_available() else "cpu"
    )
    return parser.parse_args()


@torch.no_grad()
def embed(
    model: nn.Module, patches: sl.Dataset, options: argparse.Namespace
) -> torch.Tensor:
    config = resolve_data_config(model=model)  # type: ignore[no-untyped-call]
    loader = sl.Loader(
        patches,
        options.batch_size,
        transform=T.Normalize(config["mean"], config["std"]),
        device=options.device,
        world_size=1,  # all of this slide's patches are for this rank
    )
    return torch.cat([model(batch["image"]).cpu() for batch in loader])


def main() -> None:
    options = parse_options()
    rank = int(os.environ.get("RANK", "0"))
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    torch.manual_seed(0)
    model = timm.create_model(options.model, options.pretrained, num_classes=0)
    model = model.to(options.device).eval()

    slides = sl.Dataset(options.slides)
    folder = options.parts / str(rank)
    with sl.Writer(folder, resume=True, part=(rank, ranks), cast="f16") as writer:
        for index, key in enumerate(slides.keys()):
            if index % ranks != rank or key in writer:
                continue
            # A slide without tissue is named in a warning.
            patches = slides.subset([index]).patches(options.size, mag=options.mag)
            if len(patches) == 0:
                continue
            mags = np.array(list(patches.magnifications.values()))
            writer.add(
                key,
                slide=list(patches.counts("slide"))[patches[0]["slide"]],
                features=embed(model, patches, options),
                coords=np.stack([patches.column("x"), patches.column("y")], axis=1),
                mags=mags[patches.column("mag")],
            )
            writer.commit()


if __name__ == "__main__":
    main()
