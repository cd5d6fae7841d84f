"""Cross-validate attention pooling over patients, and show where it looks on a slide.

    python slide_heat_map.py slides.shards features.shards clinical.csv heat.png

The features are those of slide_features.py. The table has the columns slide_id, case_id,
label and site. The slide that is drawn was not trained on.
"""

import argparse
from typing import Any

import numpy as np
import shardlens as sl
import torch
from numpy.typing import NDArray
from PIL import Image
from shardlens import transforms as T
from slide_bags import AttentionPooling, count_right
from torch import nn

RED = np.array([255, 0, 0])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("slides", help="packed whole slides")
    parser.add_argument("features", help="their features")
    parser.add_argument("table", help="a CSV file")
    parser.add_argument("picture", help="the heat map's file")
    parser.add_argument("--slide", help="the one to draw (default: the first)")
    parser.add_argument("--size", type=int, default=224, help="of the patches")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=4096, help="of a bag in training")
    parser.add_argument("--epochs", type=int, default=20)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", default=device)
    return parser.parse_args()


def fit(patients: sl.Dataset, options: argparse.Namespace) -> AttentionPooling:
    loader = sl.Loader(
        patients,
        4,
        sampler=sl.Balanced("label"),
        fields=["features"],
        transform=T.SampleRows(options.rows, short="pad"),
        device=options.device,
    )
    torch.manual_seed(0)
    width = patients[0]["features"].shape[1]
    model = AttentionPooling(width, len(patients.classes)).to(options.device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(options.epochs):
        for batch in loader:
            logits = model(batch["features"], batch["features_mask"])
            loss = nn.functional.cross_entropy(logits, batch["label"])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
    return model


@torch.no_grad()
def attention(model: AttentionPooling, bag: dict[str, Any]) -> NDArray[Any]:
    """Each row's weight, as a share of the largest."""
    rows = torch.tensor(bag["features"]).float().to(next(model.parameters()).device)
    scores: NDArray[Any] = model.score(model.embed(rows))[:, 0].cpu().numpy()
    return np.asarray(np.exp(scores - scores.max()))


def heat_map(
    slide: sl.Dataset, bag: dict[str, Any], weights: NDArray[Any], size: int
) -> Image.Image:
    """The thumbnail, reddened by the largest weight of the patches over each pixel."""
    sample = slide[0]
    thumbnail, power = sample["image"], sample["objective_power"]
    power = 10 / sample["mpp"] if np.isnan(power) else power
    scale = len(thumbnail) / slide.sizes()[0, 0]
    heat = np.zeros((*thumbnail.shape[:2], 1))
    for (x, y), mag, weight in zip(bag["coords"], bag["mags"], weights, strict=True):
        side = size * power / float(mag)
        left, top, right, bottom = (
            round(scale * it) for it in (x, y, x + side, y + side)
        )
        heat[top:bottom, left:right] = heat[top:bottom, left:right].clip(weight / 2)
    return Image.fromarray((thumbnail + heat * (RED - thumbnail)).astype(np.uint8))


def main() -> None:
    options = parse_options()
    features = sl.Dataset(options.features).with_columns(options.table)
    features = features.where(label=features.classes)
    drawn = features.where(slide=options.slide) if options.slide else features
    if len(drawn) == 0:
        raise SystemExit(f"{options.table} has no label for the slide to draw")
    bag = drawn[0]

    patients = features.bags(by="case_id")
    folds = patients.kfold(options.folds, by="case_id", stratify=["label", "site"])
    for fold, (train, held_out) in enumerate(folds):
        model = fit(train, options)
        whole_bags = sl.Loader(
            held_out,
            fields=["features"],
            collate={"features": "pad"},
            device=options.device,
        )
        right = count_right(model, whole_bags)
        print(f"fold {fold}: {right} of {len(held_out)} held-out patients right")
        if bag["case_id"] in held_out.column("case_id"):
            slides = sl.Dataset(options.slides)
            slide = slides.subset([slides.keys().index(bag["key"])])
            picture = heat_map(slide, bag, attention(model, bag), options.size)
            picture.save(options.picture)


if __name__ == "__main__":
    main()
