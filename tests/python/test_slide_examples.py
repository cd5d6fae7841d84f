"""The whole road: slides, features on two ranks, folds of patients, and a heat map."""

import re
import sys

import numpy as np
import pretrained
import pytest
import shardlens as sl
import slide_features
import slide_heat_map
from launching import Stopped, launch
from PIL import Image
from slide_files import section, tissue, write_slide

PATIENTS, SIDE = 12, 768
TINY = ["--model", "test_resnet", "--no-pretrained", "--size", "32"]
# Where every slide of a patient with a tumour has dense nuclei.
LESION = np.s_[256:384, 384:512]


def run(example, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [example.__file__, *map(str, arguments)])
        example.main()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every third patient has two slides."""
    folder = tmp_path_factory.mktemp("road")
    table = ["slide_id,case_id,label,site"]
    cases = [*range(PATIENTS), *range(0, PATIENTS, 3)]
    for number, case in enumerate(cases):
        pixels = section(SIDE, SIDE, number, nuclei=0.3).copy()
        if case % 2:
            pixels[LESION] = tissue(128, 128, number, nuclei=3)
        write_slide(folder / f"slides/s{number:02}.svs", pixels)
        label = ("normal", "tumour")[case % 2]
        table.append(f"s{number:02},p{case},{label},{'ab'[case // 6]}")
    (folder / "clinical.csv").write_text("\n".join(table))
    sl.pack(folder / "slides", folder / "slides.shards")
    return folder


def merged(parts):
    sl.merge(sorted(parts.iterdir()), parts.with_suffix(".shards"))
    return sl.Dataset(parts.with_suffix(".shards"))


def test_two_ranks_and_a_resumed_run_write_the_same_whole_bags(folder, tmp_path):
    slides, script = folder / "slides.shards", slide_features.__file__
    launch(2, script, slides, "two", *TINY, folder=tmp_path, home=tmp_path)

    embedded, embed = [], slide_features.embed

    def stop_once(*arguments):
        embedded.append(arguments)
        if len(embedded) == 6:
            raise Stopped
        return embed(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slide_features, "embed", stop_once)
        with pytest.raises(Stopped):
            run(slide_features, slides, tmp_path / "one", *TINY, "--device", "cpu")
        run(slide_features, slides, tmp_path / "one", *TINY, "--device", "cpu")
    assert len(embedded) == 16 + 1

    one, two = merged(tmp_path / "one"), merged(tmp_path / "two")
    counts = sl.Dataset(slides).patches(32, mag=["20x", "10x", "5x"]).counts("slide")
    assert len(one) == len(two) == len(counts) == 16
    for name, count in counts.items():
        alone, shared = (it.where(slide=name)[0] for it in (one, two))
        assert len(shared["features"]) == count and set(shared["mags"]) == {20, 10, 5}
        np.testing.assert_array_equal(alone["coords"], shared["coords"])
        np.testing.assert_allclose(alone["features"], shared["features"], 2e-3, 1e-4)


def test_attention_finds_the_lesion_of_a_held_out_patient(folder, tmp_path, capsys):
    pretrained.download()
    slides, picture = folder / "slides.shards", tmp_path / "heat.png"
    run(slide_features, slides, tmp_path / "parts", "--size", 64)
    merged(tmp_path / "parts")
    inputs = slides, tmp_path / "parts.shards", folder / "clinical.csv", picture
    options = "--size", 64, "--folds", 3, "--rows", 64, "--slide", "s01"
    run(slide_heat_map, *inputs, *options)
    right = re.findall(r"(\d) of 4 held-out patients", capsys.readouterr().out)
    assert len(right) == 3 and sum(map(int, right)) >= 11

    thumbnail = sl.Dataset(slides)[1]["image"].astype(int)
    redder = Image.fromarray((np.asarray(Image.open(picture)) - thumbnail)[..., 0] > 20)
    redder = np.asarray(redder.resize((SIDE, SIDE)))
    assert redder[LESION].mean() > 0.5 and redder.mean() < 0.12
