"""The examples for DINO, CLIP and albumentations, on their libraries' own code."""

import captions
import dino
import numpy as np
import open_clip
import segmentation
import shardlens as sl
import torch
from pictures import write_picture
from PIL import Image
from scipy.stats import ks_2samp


def test_dinos_classes_and_native_steps_give_the_same_kind_of_views(skewed):
    options = {
        "batch_size": 100,
        "sampler": sl.Shuffle(num_samples=100),
        "shuffle": False,
    }
    (python,) = dino.python_loader(skewed.path, **options)
    (native,) = dino.native_loader(skewed.path, **options)
    views = [native["first"], native["second"], *native["small"].swapaxes(0, 1)]
    assert (
        [it.shape for it in python["image"]]
        == [it.shape for it in views]
        == [(100, 3, 224, 224)] * 2 + [(100, 3, 96, 96)] * 8
    )
    for ours, theirs in zip(views[:3], python["image"], strict=False):
        for measure in (np.mean, np.std):
            assert (
                ks_2samp(measure(ours, (1, 2, 3)), measure(theirs, (1, 2, 3))).pvalue
                > 1e-3
            )


def test_clips_pairs_stay_together(tmp_path):
    for number in range(5):
        write_picture(tmp_path / f"in/{number}.png", seed=number)
        (tmp_path / f"in/{number}.txt").write_text(
            f"a photo of {number} cafés", "utf-8"
        )
    sl.pack(tmp_path / "in", tmp_path / "out")
    ((images, tokens),) = loader = captions.clip_loader(tmp_path / "out")
    loader.set_epoch(0)
    texts = [f"a photo of {number} cafés" for number in loader.indices(0, 5)]
    assert images.shape == (5, 3, 224, 224) and torch.equal(
        tokens, open_clip.tokenize(texts)
    )
    assert [name for name in loader.stats() if name.startswith("python: ")] == [
        "python: map_batch"
    ]


def test_albumentations_moves_masks_along_and_repeats_exactly(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(8):
        cells = np.random.default_rng(number).integers(0, 2, (5, 6), np.uint8)
        mask = np.kron(cells, np.ones((30, 30), np.uint8))
        Image.fromarray(mask).save(tmp_path / f"in/{number}_mask.png")
        Image.fromarray(mask * 255).convert("RGB").save(
            tmp_path / f"in/{number}_image.png"
        )
    sl.pack(tmp_path / "in", tmp_path / "out", pattern="{id:int}_{field}.*")
    runs = [
        list(
            segmentation.train_loader(
                tmp_path / "out", 64, batch_size=2, num_threads=it
            )
        )
        for it in (0, 3)
    ]
    np.testing.assert_equal(*runs)
    for batch in runs[0]:
        assert (batch["image"].shape, batch["mask"].dtype) == ((2, 3, 64, 64), np.int64)
        assert ((batch["image"][:, 0] > 0) == (batch["mask"] == 1)).mean() > 0.95
