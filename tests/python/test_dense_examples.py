"""The examples of diffusion, detection and segmentation, on made-up data with something to learn."""

import detector
import diffusion
import numpy as np
import pytest
import segmenter
import shardlens as sl
import torch
from annotation_files import write_text
from pictures import open_rgb, write_picture
from PIL import Image
from test_training_examples import numbers
from torchvision import transforms
from torchvision.transforms import functional as F


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """A red or a green block on noise, with YOLO's files in one folder and masks in another."""
    folder, random = tmp_path_factory.mktemp("blocks"), np.random.default_rng(0)
    for number in range(40):
        (height, width), (top, left), label = (
            random.integers(64, 90, 2),
            random.integers(0, 28, 2),
            number % 2,
        )
        pixels, mask = (
            random.integers(0, 90, (height, width, 3), np.uint8),
            np.zeros((height, width), np.uint8),
        )
        if number % 10:
            (
                pixels[top : top + 36, left : left + 36, label],
                mask[top : top + 36, left : left + 36],
            ) = 250, 1 + label
            box = np.array([left + 18, top + 18, 36, 36]) / [
                width,
                height,
                width,
                height,
            ]
            write_text(
                folder / f"boxes/labels/{number}.txt", " ".join(map(str, [label, *box]))
            )
        for name, array in {
            "boxes/images": pixels,
            "masks/images": pixels,
            "masks/masks": mask,
        }.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(folder / name / f"{number}.png")
    for name in ("boxes", "masks"):
        sl.pack(folder / name, folder / f"{name}.shards")
    return folder


def test_the_detector_learns(blocks, run):
    torch.manual_seed(0)
    losses = numbers(
        r"loss (\S+)",
        run(detector, blocks / "boxes.shards", "--size", 64, "--steps", 12),
    )
    assert len(losses) == 12 and np.mean(losses[-4:]) < 0.8 * np.mean(losses[:2])


def test_the_segmenter_learns(blocks, run):
    torch.manual_seed(0)
    printed = run(
        segmenter, blocks / "masks.shards", "--classes", 3, "--size", 64, "--steps", 25
    )
    losses = numbers(r"loss (\S+)", printed)
    assert np.mean(losses[-5:]) < 0.5 * losses[0]
    assert 0 < numbers(r"mean IoU (\S+)", printed)[0] <= 1


def test_the_diffusion_loader_gives_each_caption_once_with_what_sdxl_conditions_on(
    tmp_path,
):
    for number in range(11):
        write_picture(
            tmp_path / f"art/{number}.jpg", (60 + 9 * number, 140 - 7 * number), number
        )
        write_text(tmp_path / f"art/{number}.txt", f"picture {number}")
    sl.pack(tmp_path / "art", tmp_path / "art.shards")
    captions, weight = [], 0
    for batch in diffusion.train_loader(tmp_path / "art.shards", 48, 16, record=True):
        captions += [
            it for it, valid in zip(batch["text"], batch["valid"], strict=True) if valid
        ]
        weight += 4 * diffusion.mean_loss(torch.ones_like(batch["image"]), batch)
        for at, (*original, top, left, height, width) in enumerate(
            diffusion.time_ids(batch).tolist()
        ):
            picture = open_rgb(tmp_path / "art" / batch["key"][at])
            assert (
                original == [picture.height, picture.width]
                and height * width <= 48 * 48
            )
            picture = F.resize(
                picture,
                batch["image_resized_size"][at].tolist(),
                transforms.InterpolationMode.LANCZOS,
            )
            picture = (
                F.hflip(picture) if batch["draws"][at]["image"][1]["flip"] else picture
            )
            expected = F.normalize(
                F.to_tensor(F.crop(picture, top, left, height, width)), [0.5], [0.5]
            )
            assert batch["image"][at].equal(expected)
    assert (sorted(captions), weight) == (
        sorted(f"picture {it}" for it in range(11)),
        11,
    )
