"""Scripts that were written for `DataLoader` stop, resume and end as an unbroken run.

This file is also the script that torchrun starts: see `work`.
"""

import contextlib
import hashlib
import io
import json
import os
import runpy
import sys
from pathlib import Path

import pytest
import shardlens as sl
import torch
from launching import EXAMPLES, Stopped, launch, one_group
from pictures import write_tree
from torch import distributed
from torch.utils.data import DistributedSampler

EPOCHS, STEPS_AN_EPOCH, BATCH_SIZE = 2, 4, 3
TRAIN_SAMPLES, VALIDATION_SAMPLES = 2 * STEPS_AN_EPOCH * BATCH_SIZE + 2, 7
SAVED = STEPS_AN_EPOCH + 2
RESNET = [EXAMPLES / "train_resnet.py", "--classes=3", "--size=64", "--lr=0.01"]
SHARED = [f"--epochs={EPOCHS}", f"--batch-size={BATCH_SIZE}", f"--save-every={SAVED}"]


def torch_loaders(options, train_steps, val_steps, _device):
    """The ResNet script's `make_loaders`, as it would be without shardlens."""
    from torchdata.stateful_dataloader import StatefulDataLoader
    from torchvision.datasets import ImageFolder

    train, val = ImageFolder("train", train_steps), ImageFolder("val", val_steps)
    share = range(distributed.get_rank(), len(val), distributed.get_world_size())
    sampler, size = DistributedSampler(train), options.batch_size
    return (
        StatefulDataLoader(train, size, sampler=sampler, drop_last=True),
        StatefulDataLoader(val, size, sampler=share),
    )


def run(script, *arguments, stop_after=None, **replaced):
    """A hash of each batch that the first layer takes, and of that layer's weights."""
    seen, printed = {"trained": [], "evaluated": []}, io.StringIO()

    def watch(layer, inputs):
        if getattr(layer, "in_channels", None) != 3:
            return
        if layer.training and len(seen["trained"]) == stop_after:
            raise Stopped
        images, weights = (
            hashlib.sha256(it.detach().numpy()).hexdigest()
            for it in (inputs[0], layer.weight)
        )
        seen["trained" if layer.training else "evaluated"].append(images)
        seen["weights"] = weights

    sys.argv = [str(script), "train.shards", "val.shards", *SHARED, *arguments]
    main = runpy.run_path(str(script))["main"]
    main.__globals__.update(replaced)
    with (
        torch.nn.modules.module.register_module_forward_pre_hook(watch),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(Stopped),
    ):
        main()
    distributed.barrier()
    return {**seen, "printed": printed.getvalue()}


@one_group()
def work():
    trainer, stop = EXAMPLES / "with_trainer.py", {"stop_after": SAVED + 1}
    distributed.init_process_group("gloo")
    runs = {
        "resnet": [
            run(*RESNET, "--checkpoint=whole.pt"),
            run(*RESNET, **stop),
            run(*RESNET),
        ],
        "torch's": run(*RESNET, "--checkpoint=torch.pt", make_loaders=torch_loaders),
        "trainer": [
            run(trainer, "--out=whole"),
            run(trainer, "--out=stopped", **stop),
            run(trainer, "--out=resumed", f"--resume=stopped/checkpoint-{SAVED}"),
        ],
    }
    Path(f"rank-{distributed.get_rank()}.json").write_text(json.dumps(runs))


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    """They train on the corpus's photographs, if there are any."""
    folder, corpus = tmp_path_factory.mktemp("drop-in"), os.getenv("SHARDLENS_CORPUS")
    photos = iter(sorted(Path(corpus, "photos").iterdir()) if corpus else ())
    for name, count in [("train", TRAIN_SAMPLES), ("val", VALIDATION_SAMPLES)]:
        keys = [f"class-{n % 3}/{n}.jpg" for n in range(count)]
        write_tree(folder / name, keys)
        for key, photo in zip(keys, photos, strict=False):
            (folder / name / key).write_bytes(photo.read_bytes())
        sl.pack(folder / name, folder / f"{name}.shards")
    launch(2, __file__, folder=folder, home=folder)
    return [json.loads((folder / f"rank-{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("script", ["resnet", "trainer"])
def test_a_run_that_was_stopped_in_mid_epoch_ends_as_an_unbroken_one(ranks, script):
    for whole, stopped, resumed in (rank[script] for rank in ranks):
        assert stopped["trained"] == whole["trained"][: SAVED + 1]
        assert resumed["trained"] == whole["trained"][SAVED:]
        assert resumed["weights"] == whole["weights"] != stopped["weights"]
    trained = {batch for rank in ranks for batch in rank[script][0]["trained"]}
    assert len(trained) == 2 * EPOCHS * STEPS_AN_EPOCH


def test_the_resnet_script_runs_on_torchs_loaders_if_only_they_are_replaced(ranks):
    for rank in ranks:
        ours, theirs = rank["resnet"][0], rank["torch's"]
        assert ours["evaluated"] == theirs["evaluated"] != []
        assert len(ours["trained"]) == len(theirs["trained"])
    printed = ranks[0]["resnet"][0]["printed"]
    assert printed.count(f"of {VALIDATION_SAMPLES} right") == EPOCHS


if __name__ == "__main__":
    work()
