"""The form of a batch: `output=`, and the mistake that it cures."""

import pickle

import numpy as np
import pytest
import shardlens as sl
import torch
from shardlens import transforms as T
from tqdm import tqdm

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Its bags differ in length, so a loader that reads them has to be told how."""
    path = tmp_path_factory.mktemp("packed")
    with sl.Writer(path, fields={"image": "image", "text": "text"}) as writer:
        for n in range(6):
            image = np.random.default_rng(n).integers(0, 256, (8, 8, 3), np.uint8)
            writer.add(
                n, image=image, bag=np.ones((n + 1, 2)), text="a", label="ab"[n % 2]
            )
    return sl.Dataset(path)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_batch_is_a_tuple_a_dict_or_one_value(dataset, device):
    def first(**options):
        options |= {"transform": T.RandomCrop(4), "shuffle": True, "device": device}
        return next(iter(sl.Loader(dataset, 4, **options)))

    whole = first(fields="image")
    images, labels, keys = first(output=("image", "label", "key"))
    named = first(output={"pixel_values": "image", "labels": "label"})
    assert list(named) == ["pixel_values", "labels"] and keys == whole["key"]
    for found in images, named["pixel_values"], first(output="image"):
        assert torch.is_tensor(found) == (device == "cpu")
        np.testing.assert_array_equal(found, whole["image"])
    assert labels.tolist() == named["labels"].tolist() == whole["label"].tolist()


@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ({"output": ["label"]}, [(6,)]),
        ({"output": ["label"], "transform": T.CenterCrop(2)}, [(6,)]),
        ({"output": ["bag"], "transform": {"bag": T.SampleRows(3)}}, [(6, 3, 2)]),
        ({"output": ["bag"], "transform": T.SampleRows(3)}, [(6, 3, 2)]),
        ({"output": ["bag_mask"], "collate": {"bag": "pad"}}, [(6, 6)]),
        (
            {"output": ["b"], "transform": T.Branch({"a": [], "b": T.CenterCrop(2)})},
            [(6, 3, 2, 2)],
        ),
        (
            {"output": ["image", "text"], "sampler": sl.Tuples()},
            [(6, 2, 3, 8, 8), (6, 2)],
        ),
    ],
)
def test_only_the_fields_that_are_needed_are_read(dataset, options, shapes):
    (batch,) = sl.Loader(dataset, 6, **options)
    assert [np.shape(part) for part in batch] == shapes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": ("image", "labels"), "fields": "image"}, "did you mean 'label'"),
        ({"output": ("imag",)}, "did you mean 'image'"),
        ({"output": "image", "fields": []}, "a batch has no 'image'"),
        ({"output": "draws"}, "record=True"),
        ({"output": {"image", "label"}}, "give names"),
        ({"output": ()}, "give names"),
        ({"output": tuple}, "give names"),
        ({"collate": torch.utils.data.default_collate}, "no function.*output="),
        ({"collate": {"bag": len}}, '"list", "pad"'),
        ({"collate": {"bag": "pad", "bag_mask": "list"}}, 'no field "bag_mask"'),
    ],
)
def test_a_wrong_form_is_refused(dataset, options, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Loader(dataset, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": "text", "channels_last": True}, "channels_last has no effect"),
        ({"fields": [], "inexact_jpeg_scaling": True}, "jpeg_scaling has no effect"),
        ({"fields": "text", "collate": {"text": "pad"}}, "always comes as a list"),
        ({"output": "image", "record": True}, "record has no effect"),
    ],
)
def test_an_option_without_effect_is_warned_of(dataset, options, message):
    with pytest.warns(UserWarning, match=message) as warned:
        sl.Loader(dataset, **options)
    assert warned[0].filename == __file__


def test_a_block_without_a_window_is_warned_of():
    with pytest.warns(UserWarning, match="block has no effect"):
        sl.Shuffle(block=8)


def run(code, dataset):
    names = {"loader": sl.Loader(dataset, 2, fields="image"), "tqdm": tqdm}
    exec(code, names)  # noqa: S102
    return names


@pytest.mark.parametrize(
    "code",
    [
        "for x, y in loader: pass",
        "for x, y, index, valid, key in loader: pass",
        "for i, (x, y) in enumerate(loader): pass",
        "for x, y in tqdm(loader, disable=True): pass",
        "for i, (x, y) in enumerate(tqdm(loader, disable=True)): pass",
        "[x for x, y in loader]",
        "list(x for x, y in loader)",
        "x, y = next(iter(loader))",
    ],
)
def test_unpacking_a_dict_names_the_option(dataset, code):
    with pytest.raises(sl.UsageError, match=r'output=\("image", "label"\)'):
        run(code, dataset)


@pytest.mark.parametrize(
    "code",
    [
        "for batch in loader: break",
        "for i, batch in enumerate(loader): break",
        "for batch, other in zip(loader, 'ab'): break",
        "for i, batch in enumerate(tqdm(loader, disable=True)): break",
        "bar = tqdm(enumerate(loader), disable=True)\nfor i, batch in bar: break",
        "batch = next(iter(loader))",
    ],
)
def test_other_loops_get_a_plain_dict(dataset, code):
    assert type(run(code, dataset)["batch"]) is dict


def test_a_batch_beside_a_tuple_that_is_unpacked_is_a_dict_all_the_same(dataset):
    batch = run("for batch, (a, b) in zip(loader, ['ab']): pass", dataset)["batch"]
    assert list(batch) == ["image", "label", "index", "valid", "key"]
    assert type(pickle.loads(pickle.dumps(batch))) is dict
