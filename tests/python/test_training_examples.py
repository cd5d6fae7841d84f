"""The examples that train, on made-up data with something to learn."""

import re

import demo
import finetune
import numpy as np
import pretrained
import pytest
import shardlens as sl
import slide_bags
import timm
import torch
from feature_trees import write_h5
from PIL import Image

STRIPES = {"level": 100, "upright": 20}
FROM_SCRATCH = ["--model", "test_resnet", "--no-pretrained", "--learning-rate", 0.003]
SMALL = ["--size", 32, "--batch-size", 16, "--device", "cpu"]


class Stopped(Exception):
    """Ends a run without warning, as a scheduler would."""


def numbers(pattern, printed):
    return [float(number) for number in re.findall(pattern, printed)]


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Noisy stripes of any colour, five times as often level as upright."""
    folder, random = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    for label, count in STRIPES.items():
        (folder / "source" / label).mkdir(parents=True)
        for number in range(count):
            wave = np.sin(np.arange(48) * random.uniform(0.5, 1) + random.uniform(0, 7))
            wave = wave.reshape((48, 1, 1) if label == "level" else (1, 48, 1))
            pixels = random.normal(
                128 + wave * random.uniform(40, 90, 3), 20, (48, 48, 3)
            )
            picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            picture.save(folder / "source" / label / f"{number}.jpg")
    sl.pack(folder / "source", folder / "packed")
    return folder / "packed"


def watch_steps(patch, stop_after=None):
    """Records the batches that `finetune` trains on."""
    batches, train_step = [], finetune.train_step

    def watched(model, optimiser, batch):
        if len(batches) == stop_after:
            raise Stopped
        batches.append(batch)
        train_step(model, optimiser, batch)

    patch.setattr(finetune, "train_step", watched)
    return batches


def test_finetune_learns_the_rare_class_from_balanced_batches(
    run, stripes, monkeypatch
):
    batches = watch_steps(monkeypatch)
    printed = run(finetune, stripes, *SMALL, *FROM_SCRATCH, "--epochs", 8)
    assert numbers(r"accuracy (\S+)", printed)[-1] >= 0.9

    labels = torch.cat([batch["label"] for batch in batches])
    assert 0.4 < labels.float().mean() < 0.6
    seen = {key for batch in batches for key in batch["key"]}
    assert len(seen) <= 0.8 * sum(STRIPES.values())


def test_finetune_starts_from_pretrained_weights_and_learns(run, stripes, tmp_path):
    pretrained.download()
    checkpoint = tmp_path / "run.pt"
    options = ["--size", 48, "--epochs", 3, "--checkpoint", checkpoint]
    printed = run(finetune, stripes, *SMALL, *options)
    assert numbers(r"accuracy (\S+)", printed)[-1] >= 0.9

    tuned = torch.load(checkpoint)["model"]["conv1.weight"]
    original = timm.create_model(pretrained.NAME, pretrained=True).conv1.weight
    assert torch.cosine_similarity(tuned.flatten(), original.flatten(), dim=0) > 0.9


@pytest.mark.parametrize("steps", [6, 8], ids=["end of an epoch", "within an epoch"])
def test_finetune_resumes_to_the_weights_of_an_unbroken_run(
    run, stripes, tmp_path, steps
):
    options = [stripes, *SMALL, *FROM_SCRATCH, "--epochs", 2, "--save-every", 2]
    whole, broken = tmp_path / "whole.pt", tmp_path / "broken.pt"
    run(finetune, *options, "--checkpoint", whole)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped):
        watch_steps(patch, stop_after=steps)
        run(finetune, *options, "--checkpoint", broken)
    with pytest.MonkeyPatch.context() as patch:
        rest = watch_steps(patch)
        run(finetune, *options, "--checkpoint", broken)

    assert len(rest) == 12 - steps
    weights = [torch.load(path)["model"] for path in (whole, broken)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    """100 cases of two slides, and their table, which lacks one more slide.

    A twentieth of a tumour's rows stand out, in opposite directions that cancel, so
    the mean of a slide says nothing.
    """
    folder, random = tmp_path_factory.mktemp("slides"), np.random.default_rng(0)
    table = ["case_id,slide_id,label"]
    for slide in range(201):
        case, rows = slide // 2, random.integers(80, 240)
        features = random.normal(size=(rows, 16)).astype(np.float32)
        if case % 2:
            marked = random.choice(rows, (2, rows // 40), replace=False)
            features[marked[0], :4] += 4
            features[marked[1], :4] -= 4
        arrays = {"features": features, "coords": np.zeros((rows, 2), np.int64)}
        write_h5(folder / f"features/h5_files/slide_{slide}.h5", arrays)
        table.append(f"{case:03},slide_{slide},{('normal', 'tumour')[case % 2]}")
    (folder / "labels.csv").write_text("\n".join(table[:-1]))
    sl.pack(folder / "features", folder / "packed", cast="f16")
    return folder / "packed", folder / "labels.csv"


def test_slide_bags_learns_from_a_few_rows_of_other_cases(run, slides, monkeypatch):
    loaders, make_loaders = [], slide_bags.make_loaders

    def watched(options):
        loaders.extend(make_loaders(options))
        return loaders

    monkeypatch.setattr(slide_bags, "make_loaders", watched)
    with pytest.warns(UserWarning, match="slide_200"):
        printed = run(slide_bags, *slides, "--rows", 64, "--epochs", 8)
    assert numbers(r"(\d+) of 40 held-out", printed)[-1] >= 36

    train, validation = (set(each.dataset.column("case_id")) for each in loaders)
    assert (len(train), len(validation), len(train & validation)) == (80, 20, 0)


def test_attention_pooling_gives_a_padded_slide_the_logits_that_it_has_alone(slides):
    dataset = sl.Dataset(slides[0]).subset(range(8))
    (batch,) = sl.Loader(
        dataset, 8, fields=["features"], collate={"features": "pad"}, device="cpu"
    )
    torch.manual_seed(0)
    model = slide_bags.AttentionPooling(16, 2)
    alone = [model(torch.tensor(dataset[n]["features"])[None]) for n in range(8)]
    assert not batch["features_mask"].all()
    padded = model(batch["features"], batch["features_mask"])
    torch.testing.assert_close(padded, torch.cat(alone))


def test_the_demo_packs_verifies_and_lowers_its_loss(run, tmp_path):
    printed = run(demo, "--out", tmp_path, "--steps", 40)
    assert "Packed 13 images of 3 classes" in printed
    assert "Verified every checksum" in printed
    losses = numbers(r"loss (\S+)", printed)
    assert min(losses[-2:]) < 0.6 * losses[0]
