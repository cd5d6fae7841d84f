"""A pretrained model cannot tell shardlens from torchvision's ImageFolder."""

import os
import shutil
from importlib import resources
from pathlib import Path

import pretrained
import pytest
import shardlens as sl
import timm
import torch
from shardlens import transforms as T
from timm.data import ImageNetInfo, create_transform, resolve_model_data_config
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

BATCH_SIZE = 16
# Pictures in scikit-image's wheel, and the nearest of ImageNet's classes.
SHIPPED = {
    "chelsea.png": "n02123045",  # tabby cat
    "coffee.png": "n07920052",  # espresso
    "motorcycle_left.png": "n03785016",  # moped
    "motorcycle_right.png": "n03785016",
    "rocket.jpg": "n03773504",  # missile
}


@pytest.fixture
def class_folders(tmp_path):
    """Photographs in folders that are named by their WordNet ids."""
    if corpus := os.environ.get("SHARDLENS_CORPUS"):
        photos = Path(corpus, "photos").iterdir()
        wnids = {photo: photo.name.partition("_")[0] for photo in photos}
    else:
        shipped = resources.files("skimage") / "data"
        wnids = {shipped / name: wnid for name, wnid in SHIPPED.items()}
    for photo, wnid in wnids.items():
        (tmp_path / "photos" / wnid).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, tmp_path / "photos" / wnid / photo.name)
    return tmp_path / "photos"


def validation_steps(config):
    size = config["input_size"][1]
    return [
        T.Resize(int(size / config["crop_pct"]), config["interpolation"]),
        T.CenterCrop(size),
        T.Normalize(config["mean"], config["std"]),
    ]


@torch.no_grad()
def test_resnet18_gives_the_logits_of_torchvision_bit_for_bit(class_folders, tmp_path):
    pretrained.download()
    model = timm.create_model(pretrained.NAME, pretrained=True).eval()
    config = resolve_model_data_config(model)
    reference = DataLoader(
        ImageFolder(class_folders, create_transform(**config)), BATCH_SIZE
    )
    sl.pack(class_folders, tmp_path / "packed")
    dataset = sl.Dataset(tmp_path / "packed")
    steps = validation_steps(config)
    loader = sl.Loader(dataset, BATCH_SIZE, transform=steps, device="cpu")

    wnids, recognised = ImageNetInfo().label_names(), 0
    for batch, (images, labels) in zip(loader, reference, strict=True):
        logits = model(batch["image"])
        assert torch.equal(batch["label"], labels)
        assert torch.equal(batch["image"], images)
        assert torch.equal(logits, model(images))
        for label, best in zip(batch["label"], logits.topk(5).indices, strict=True):
            recognised += wnids.index(dataset.classes[label]) in best

    print(f"{recognised} of {len(dataset)} are among the model's five best guesses")
    assert recognised >= 0.75 * len(dataset)
