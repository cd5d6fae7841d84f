import itertools
import json

import numpy as np
import pytest
import shardlens as sl
import torch
from shardlens import transforms as T


def augmenting(packed, **options):
    transform = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]
    return sl.Loader(packed.dataset, batch_size=32, transform=transform, **options)


def snapshot(batches):
    return [(batch["key"], batch["image"].tobytes()) for batch in batches]


def test_batches_come_in_order_and_the_last_is_short(small):
    loader = sl.Loader(small.dataset, batch_size=4)
    first, last = loader
    assert len(loader) == 2
    assert (first["image"].shape, first["image"].dtype) == ((4, 3, 20, 24), np.uint8)
    assert last["key"] == ["dog/1.jpg", "dog/2.jpg"]
    expected = {"index": [0, 1, 2, 3], "label": [0, 0, 0, 1], "valid": [True] * 4}
    for name, values in expected.items():
        np.testing.assert_array_equal(first[name], np.array(values), strict=True)


def test_drop_last_leaves_out_the_short_batch(small):
    loader = sl.Loader(small.dataset, batch_size=4, drop_last=True)
    assert len(loader) == len(list(loader)) == 1


def test_a_device_gives_the_same_values_as_tensors(small):
    (arrays,) = sl.Loader(small.dataset, batch_size=6)
    (tensors,) = sl.Loader(small.dataset, batch_size=6, device="cpu")
    for name in ("image", "label", "index", "valid"):
        np.testing.assert_array_equal(tensors[name].numpy(), arrays[name], strict=True)


def test_a_field_that_is_left_out_is_not_read(small):
    small.damage("cat/0.jpg")
    (batch,) = sl.Loader(small.dataset, batch_size=6, fields=[])
    assert "image" not in batch
    assert batch["key"] == small.dataset.keys()


@pytest.mark.parametrize("balanced", [False, True])
def test_the_seed_decides_the_bytes_and_the_thread_count_does_not(skewed, balanced):
    order = {"sampler": sl.Balanced("label")} if balanced else {"shuffle": True}
    one, two, seven = (
        snapshot(augmenting(skewed, seed=5, num_threads=threads, **order))
        for threads in (1, 2, 7)
    )
    assert one == two == seven
    assert one != snapshot(augmenting(skewed, seed=6, **order))


@pytest.mark.parametrize("device", [None, "cpu"])
def test_kept_batches_and_views_of_them_are_never_overwritten(skewed, device):
    dataset = skewed.dataset
    expected = np.stack([dataset[i]["image"].transpose(2, 0, 1) for i in range(600)])
    loader = sl.Loader(dataset, batch_size=10, prefetch=1, device=device)
    batches = list(loader)
    views = [batch["image"][3] for batch in loader]
    assert sum(1 for _ in loader) == 60
    del loader
    np.testing.assert_array_equal(
        np.concatenate([b["image"] for b in batches]), expected
    )
    np.testing.assert_array_equal(np.stack(views), expected[3::10])


def test_each_shuffled_epoch_is_a_new_permutation(skewed):
    loader = augmenting(skewed, shuffle=True)
    first, second = (
        [key for batch in loader for key in batch["key"]] for _ in range(2)
    )
    assert sorted(first) == sorted(second) == skewed.dataset.keys()
    assert sorted(first) != first != second


def test_set_epoch_repeats_that_epochs_augmentation(skewed):
    loader = augmenting(skewed)
    first, second = snapshot(loader), snapshot(loader)
    assert first != second
    loader.set_epoch(0)
    assert loader.epoch == 0
    assert [snapshot(loader), snapshot(loader)] == [first, second]


def test_only_a_pass_that_yielded_a_batch_advances_the_epoch(skewed):
    reference, loader = (augmenting(skewed, shuffle=True) for _ in range(2))
    first, second = snapshot(reference), snapshot(reference)
    iter(loader)
    assert snapshot(itertools.islice(loader, 1)) == first[:1]
    assert snapshot(loader) == second


def test_a_loaded_state_continues_where_it_was_saved(skewed):
    loader = augmenting(skewed, shuffle=True, num_threads=1)
    loader.set_epoch(3)
    batches = iter(loader)
    next(batches)
    state = json.dumps(loader.state_dict())

    resumed = augmenting(skewed, shuffle=True, num_threads=3)
    resumed.load_state_dict(json.loads(state))
    assert snapshot(resumed) == snapshot(batches)
    assert snapshot(resumed) == snapshot(loader)


def test_varying_sizes_are_refused_with_the_remedy(encodings):
    with pytest.raises(sl.UsageError, match="collate"):
        sl.Loader(encodings.dataset, batch_size=2)


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 0}, {"fields": ["depth"]}, {"collate": {"image": "heap"}}],
    ids=str,
)
def test_wrong_options_are_refused(small, options):
    with pytest.raises(sl.UsageError):
        sl.Loader(small.dataset, **{"batch_size": 2, **options})


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA is available")
def test_asking_for_absent_cuda_is_an_error(small):
    with pytest.raises(sl.DeviceError, match="CUDA"):
        sl.Loader(small.dataset, batch_size=2, device="cuda")
