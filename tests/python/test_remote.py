"""A dataset at a URL gives what the local one gives, from few requests."""

import json
import os
import pickle
import time
from itertools import islice

import numpy as np
import pytest
import shardlens as sl
import torch
from annotation_files import write_coco
from pictures import write_picture
from shardlens import _native
from shardlens import transforms as T
from slide_files import section, write_slide
from stores import epoch, loader, plain

SAMPLES = 192


def inverted(image):
    return 255 - np.asarray(image)


def shards(folder):
    return len(list(folder.glob("*.shard")))


OPTIONS = {
    "shuffled": {},
    "in order": {"shuffle": False},
    "balanced": {"sampler": sl.Balanced("label")},
    "windows": {"sampler": sl.Shuffle(window=56, block=4, repeats=2)},
    "tuples": {"sampler": sl.Tuples("label", size=2)},
    "a rank": {"rank": 2, "world_size": 5},
    "a batch sampler": {
        "batch_size": None,
        "batch_sampler": [[5, 5, 9], [100], [7, 3]],
    },
    "buckets": {
        "sampler": sl.Buckets([(16, 16), (16, 32)]),
        "transform": T.Resize(T.BUCKET),
    },
    "a Python step": {"transform": [T.CenterCrop(9), inverted], "num_threads": 2},
    "no field": {"fields": [], "transform": None},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_batches_and_states_equal_the_local_ones(url, varied, name):
    local, remote = (loader(sl.Dataset(it), **OPTIONS[name]) for it in (varied, url))
    assert epoch(remote) == epoch(local)
    assert epoch(islice(remote, 2)) == epoch(islice(local, 2))
    assert remote.state_dict() == local.state_dict()
    resumed = loader(sl.Dataset(url), **OPTIONS[name])
    resumed.load_state_dict(local.state_dict())
    local.load_state_dict(local.state_dict())
    assert epoch(resumed) == epoch(local)
    assert remote.stats()["requests"] > 0 and "requests" not in local.stats()


def test_samples_views_and_pickles_equal_the_local_ones(url, varied):
    def views(dataset):
        train, _ = dataset.split({"train": 0.5, "val": 0.5}).values()
        return [dataset.where(label="class-1"), pickle.loads(pickle.dumps(train))]

    local, remote = sl.Dataset(varied), sl.Dataset(url)
    assert plain(remote[77]) == plain(local[77]) and remote.raw(5) == local.raw(5)
    assert (remote.keys(), remote.fingerprint) == (local.keys(), local.fingerprint)
    for own, other in zip(views(remote), views(local), strict=True):
        assert epoch(loader(own)) == epoch(loader(other))
    mixed = sl.Dataset([url, varied], storage={"connections": 4})
    assert epoch(loader(mixed)) == epoch(loader(sl.Dataset([varied, varied])))


def test_a_shuffled_epoch_takes_a_request_a_sample_and_two_a_shard(s3, url, varied):
    dataset = sl.Dataset(url, storage={"connections": 24})
    s3.proxy.requests.clear()
    s3.proxy.delay, s3.proxy.sent = 0.05, 0
    made = loader(dataset, batch_size=4, sampler=range(0, SAMPLES, 3))
    epoch(made)
    stats = made.stats()
    assert stats["requests"] == len(s3.proxy.requests) == 64 + 2 * shards(varied)
    assert (stats["bytes"], stats["retries"]) == (s3.proxy.sent, 0)
    assert s3.proxy.most_at_once == 24


def test_a_rank_fetches_little_more_than_its_own_samples(url, varied):
    dataset = sl.Dataset(url)
    dataset.keys()
    made = loader(dataset, rank=1, world_size=4)
    indices = np.concatenate([batch["index"] for batch in made])
    own = sum(len(sl.Dataset(varied).raw(index)) for index in indices)
    assert own <= made.stats()["bytes"] <= 1.15 * own


@pytest.mark.parametrize(
    ("window", "ranks"), [(64, {}), (8, {"rank": 1, "world_size": 3})]
)
def test_a_window_takes_a_request_a_block(url, varied, window, ranks):
    dataset = sl.Dataset(url)
    dataset.keys()
    made = loader(dataset, 8, sampler=sl.Shuffle(window=window, block=8), **ranks)
    blocks = len(epoch(made))
    # A block may lie in two shards, or go round the dataset's end.
    assert made.stats()["requests"] <= blocks + shards(varied)


def test_no_more_is_fetched_ahead_than_the_buffer_holds(url, varied):
    dataset = sl.Dataset(url, storage={"buffer": "1MB"})
    dataset.keys()
    made = loader(dataset, 2)
    batches = iter(made)
    first = plain(next(batches))
    time.sleep(0.3)
    whole = sum(file.stat().st_size for file in varied.iterdir())
    assert 300_000 < made.stats()["bytes"] < 1_400_000 < whole / 4
    assert [first, *epoch(batches)] == epoch(loader(sl.Dataset(varied), 2))


def test_of_large_values_only_the_needed_parts_are_fetched(s3, tmp_path):
    write_picture(tmp_path / "a.jpg", (1600, 1600), quality=100)
    random = np.random.default_rng(0)
    kinds = {"photo": "image", "tiles": "image"}
    with sl.Writer(tmp_path / "packed", fields=kinds) as writer:
        for number in range(3):
            writer.add(
                str(number),
                photo=(tmp_path / "a.jpg").read_bytes(),
                tiles=random.integers(0, 256, (900, 900, 3), np.uint8),
                rows=random.random((4000, 256), np.float32),
            )
    whole = sum(file.stat().st_size for file in (tmp_path / "packed").iterdir())
    steps = {
        "photo": T.RandomCrop(64),
        "tiles": T.RandomCrop(64),
        "rows": T.SampleRows(8),
    }
    local, remote = (
        loader(sl.Dataset(it), transform=steps)
        for it in (tmp_path / "packed", s3.upload(tmp_path / "packed"))
    )
    assert epoch(remote) == epoch(local)
    assert remote.stats()["bytes"] < whole / 8


def test_patches_and_bags_equal_the_local_ones_and_are_fetched_together(s3, tmp_path):
    (tmp_path / "source").mkdir()
    for number in range(2):
        write_slide(tmp_path / f"source/{number}.svs", section(seed=number))
    sl.pack(tmp_path / "source", tmp_path / "slides")
    with sl.Writer(tmp_path / "features") as writer:
        for number in range(12):
            rows = np.full((600, 256), number, np.float32)
            writer.add(str(number), rows=rows, group=f"patient-{number % 3}")
    uses = {
        "slides": lambda it: loader(it.patches(64, stride=200), transform=None),
        "features": lambda it: loader(it.bags("group"), transform=T.SampleRows(16)),
    }
    for name, use in uses.items():
        remote = use(sl.Dataset(s3.upload(tmp_path / name)))
        s3.proxy.delay, s3.proxy.most_at_once = 0.05, 0
        assert epoch(remote) == epoch(use(sl.Dataset(tmp_path / name)))
        assert s3.proxy.most_at_once >= 2


def test_boxes_come_in_the_request_of_their_image(s3, tmp_path):
    sl.pack(write_coco(tmp_path / "source"), tmp_path / "packed")
    options = {"boxes": {"boxes": "xyxy"}, "shuffle": False}
    local, remote = (
        loader(sl.Dataset(it), **options)
        for it in (tmp_path / "packed", s3.upload(tmp_path / "packed"))
    )
    before = remote.stats()["requests"]
    assert epoch(remote) == epoch(local)
    assert remote.stats()["requests"] - before == 1


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_dataloaders_workers_make_their_own_connections(url, varied, context):
    dataset = sl.Dataset(url)
    dataset[0]
    samples = torch.utils.data.DataLoader(
        dataset, None, sampler=[3, 99], num_workers=1, multiprocessing_context=context
    )
    for sample in samples:
        assert (
            sample["image"].numpy() == sl.Dataset(varied)[sample["index"]]["image"]
        ).all()


def test_a_pass_goes_on_in_both_processes_after_a_fork(s3, url, varied):
    s3.proxy.delay = 0.02
    _, *rest = epoch(loader(sl.Dataset(varied)))
    batches = iter(loader(sl.Dataset(url, storage={"connections": 8})))
    next(batches)
    if (child := os.fork()) == 0:
        try:
            os._exit(epoch(batches) != rest)
        finally:
            os._exit(2)
    assert epoch(batches) == rest and os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "command",
    [
        "info {} --json",
        "ls {}",
        "stats {} --where label=class-2 --json",
        "verify {} --decode",
        "verify {} --quick",
        "duplicates {} --json",
    ],
)
def test_commands_print_what_they_do_for_the_folder(url, varied, command, capfd):
    def output(dataset):
        words = [word.format(dataset) for word in command.split()]
        assert _native.command(["shardlens", *words]) == 0
        return capfd.readouterr().out

    assert output(url) == output(varied)


def test_preview_unpack_and_bench_take_a_url(url, varied, tmp_path, capfd):
    for name, dataset in (("remote", url), ("local", varied)):
        sheet = tmp_path / f"{name}.png"
        assert _native.command(["shardlens", "preview", str(dataset), str(sheet)]) == 0
    assert (tmp_path / "remote.png").read_bytes() == (
        tmp_path / "local.png"
    ).read_bytes()
    assert sl.unpack(url, tmp_path / "files")["samples"] == SAMPLES
    capfd.readouterr()
    bench = ["bench", url, "--seconds", "0.2", "--json", "--cache", str(tmp_path)]
    assert _native.command(["shardlens", *bench]) == 0
    assert json.loads(capfd.readouterr().out)["first"]["samples"] > 0
    assert list(tmp_path.glob("*/*.cached"))


@pytest.mark.parametrize(
    "change",
    [
        lambda url, out: sl.pack(out.parent, url),
        lambda url, out: sl.Writer(url),
        lambda url, out: sl.remove(url, keys=["a"]),
        lambda url, out: sl.repair(url),
        lambda url, out: sl.merge([url], out),
        lambda url, out: sl.Dataset(url).save(out),
    ],
)
def test_what_needs_a_local_folder_says_to_copy(url, small, tmp_path, change):
    with pytest.raises(sl.UsageError, match="shardlens copy"):
        change(url, small.source / "out")


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("ftp://host/a", {}, 'no URL scheme "ftp"'),
        ("s3:///a", {}, "no sound bucket"),
        ("hf://datasets/owner", {}, "names no repository"),
        ("az://container/a", {}, "storage option account"),
        ("s3://b/a", {"storage": {"endpoint_url": "x"}}, 'Did you mean "endpoint"'),
        ("s3://b/a", {"storage": {"endpoint": "host:9000"}}, "no web address"),
        ("s3://b/a", {"storage": {"connections": 0}}, "from 1 to 4096"),
        ("s3://b/a", {"storage": {"access_key_id": "a"}}, "give both"),
        ("s3://b/a", {"storage": {"anonymous": True, "profile": "a"}}, "keep one"),
        ("s3://b/a", {"cache_size": "1GB"}, "no folder"),
        ("s3://b/a", {"cache": "c", "cache_size": "lots"}, "is no size"),
        ("s3://b/a", {"verify": "never"}, "always checked"),
        (".", {"cache": "c"}, "is no URL"),
        (["."], {"cache": "c"}, "has no URL"),
    ],
)
def test_mistakes_are_refused_before_any_request(s3, path, options, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Dataset(path, **options)
    assert s3.proxy.requests == []
