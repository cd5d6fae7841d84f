"""The cluster examples under torchrun, held against training in a single process.

Starting torch is most of the cost, so one launch runs an example several times. This
file is also the script of that launch: see `work`.
"""

import contextlib
import hashlib
import io
import json
import re
import runpy
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import shardlens as sl
import torch
from launching import EXAMPLES, Stopped, launch, one_group
from pictures import write_tree
from torch import distributed

import recipe  # isort: skip

EPOCHS = 3
GLOBAL_BATCH = 6
STEPS_AN_EPOCH = 4
TRAIN_SAMPLES = STEPS_AN_EPOCH * GLOBAL_BATCH + 3
# The last step has one sample, so every rank but the first gets only a filler.
VALIDATION_SAMPLES = 3 * GLOBAL_BATCH + 1
MID_EPOCH = STEPS_AN_EPOCH + 2
EPOCH_END = 2 * STEPS_AN_EPOCH


@dataclass
class Run:
    """What a run did. A batch is a list of [index, hash of the pixels, valid]."""

    trained: list = field(default_factory=list)
    evaluated: list = field(default_factory=list)
    weights: list = field(default_factory=list)
    printed: str = ""

    @property
    def scores(self):
        lines = re.findall(r"epoch (\d+): (\d+) of (\d+) right", self.printed)
        return [tuple(map(int, line)) for line in lines]


def samples_of(batches):
    return [sample for batch in batches for sample in batch]


def describe(batch):
    pixels = [hashlib.sha256(image.numpy()).hexdigest() for image in batch["image"]]
    samples = zip(batch["index"].tolist(), pixels, batch["valid"].tolist(), strict=True)
    return [list(sample) for sample in samples]


@contextlib.contextmanager
def watching(stop_after=None):
    """Records the batches that reach the model, as opposed to those fetched."""
    run, printed = Run(), io.StringIO()
    loss, score = recipe.loss, recipe.score

    def watched_loss(network, batch):
        if len(run.trained) == stop_after:
            raise Stopped
        run.trained.append(describe(batch))
        return loss(network, batch)

    def watched_score(network, batch):
        run.evaluated.append(describe(batch))
        run.weights = torch.nn.utils.parameters_to_vector(network.parameters()).tolist()
        return score(network, batch)

    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
        patch.setattr(recipe, "loss", watched_loss)
        patch.setattr(recipe, "score", watched_score)
        with contextlib.suppress(Stopped):
            yield run
    run.printed = printed.getvalue()


@one_group()
def work(plan):
    """Runs an example as a script, once for each entry of the plan, in one group."""
    plan = Path(plan)
    runs = {}
    for name, (command, stop_after) in json.loads(plan.read_text()).items():
        sys.argv = command
        with watching(stop_after) as run:
            runpy.run_path(command[0], run_name="__main__")
        runs[name] = vars(run)
        distributed.barrier()
    plan.with_name(f"rank-{distributed.get_rank()}.json").write_text(json.dumps(runs))


def join(ranks):
    """Joins each step's batches in rank order. Unequal numbers of steps are an error."""

    def steps(kind):
        by_step = zip(*(rank[kind] for rank in ranks), strict=True)
        return [samples_of(batches) for batches in by_step]

    first = ranks[0]
    assert all(rank["weights"] == first["weights"] for rank in ranks)
    return Run(steps("trained"), steps("evaluated"), first["weights"], first["printed"])


@dataclass
class Cluster:
    folder: Path

    def launch(self, example, processes, plan):
        """Runs `plan`: for each name, a checkpoint to resume and steps to stop after."""
        folder = self.folder / f"{example}-{processes}"
        folder.mkdir()
        command = [
            str(EXAMPLES / f"with_{example}.py"),
            str(self.folder / "train.shards"),
            str(self.folder / "validation.shards"),
            f"--epochs={EPOCHS}",
            f"--batch-size={GLOBAL_BATCH // processes}",
            "--save-every=2",
        ]
        commands = {}
        for name, (checkpoint, stop_after) in plan.items():
            options = [f"--out={name}"]
            if checkpoint:
                options.append(f"--resume={self.folder / f'{example}-2' / checkpoint}")
            commands[name] = (command + options, stop_after)
        (folder / "plan.json").write_text(json.dumps(commands))

        launch(processes, __file__, "plan.json", folder=folder, home=self.folder)
        files = [folder / f"rank-{rank}.json" for rank in range(processes)]
        ranks = [json.loads(file.read_text()) for file in files]
        return {name: join([rank[name] for rank in ranks]) for name in plan}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    for name, count in [("train", TRAIN_SAMPLES), ("validation", VALIDATION_SAMPLES)]:
        keys = [f"class-{n % 3}/{n}.jpg" for n in range(count)]
        sl.pack(write_tree(folder / name, keys), folder / f"{name}.shards")
    return Cluster(folder)


@pytest.fixture(scope="module")
def single(cluster):
    """The uninterrupted run of one process, with no framework."""
    train = sl.Dataset(cluster.folder / "train.shards")
    validation = sl.Dataset(cluster.folder / "validation.shards")
    loader = recipe.train_loader(train, GLOBAL_BATCH, "cpu")
    network = recipe.tiny_network(len(train.classes))
    optimiser = recipe.optimiser(network)
    with watching() as run:
        for epoch in range(EPOCHS):
            for batch in loader:
                optimiser.zero_grad()
                recipe.loss(network, batch).backward()
                optimiser.step()
            batches = recipe.validation_loader(validation, GLOBAL_BATCH, "cpu")
            recipe.report(epoch, sum(recipe.score(network, batch) for batch in batches))
    return run


def two_processes(cluster, example, suffix, **more):
    plan = {
        "whole": (None, None),
        # The step after the checkpoint is lost, and has to be taken again.
        "stopped": (None, MID_EPOCH + 1),
        "mid_epoch": (f"stopped/step-{MID_EPOCH}{suffix}", None),
        "last_batch": (f"whole/step-{EPOCH_END}{suffix}", None),
    }
    return cluster.launch(example, 2, plan | more)


@pytest.fixture(scope="module")
def ddp(cluster):
    return two_processes(cluster, "ddp", ".pt")


@pytest.fixture(scope="module")
def lightning(cluster):
    between = ("whole/epoch-1.ckpt", None)
    return two_processes(cluster, "lightning", ".ckpt", epoch_end=between)


@pytest.fixture(scope="module")
def accelerate(cluster):
    return two_processes(cluster, "accelerate", "")


@pytest.fixture(params=["ddp", "lightning", "accelerate"])
def runs(request):
    return request.getfixturevalue(request.param)


def assert_continues(run, single, step):
    assert run.trained == single.trained[step:]
    assert run.weights == pytest.approx(single.weights, abs=1e-5)
    assert run.scores[-1] == single.scores[-1]


def assert_evaluates_exactly(run, single):
    samples = samples_of(run.evaluated)
    counted = [index for index, _, valid in samples if valid]
    assert counted == list(range(VALIDATION_SAMPLES)) * len(run.scores)
    assert run.scores == single.scores[-len(run.scores) :]


def test_every_epoch_of_the_single_process_has_its_own_order(single):
    indices = torch.tensor([index for index, *_ in samples_of(single.trained)])
    epochs = indices.reshape(EPOCHS, STEPS_AN_EPOCH * GLOBAL_BATCH)
    assert len(epochs.unique(dim=0)) == EPOCHS


def test_two_processes_train_on_the_batches_of_one(runs, single):
    assert_continues(runs["whole"], single, step=0)


def test_evaluation_counts_each_sample_once(runs, single):
    run = runs["whole"]
    assert len(samples_of(run.evaluated)) == EPOCHS * (VALIDATION_SAMPLES + 1)
    assert_evaluates_exactly(run, single)


def test_a_run_stopped_mid_epoch_resumes_exactly(runs, single):
    assert runs["stopped"].trained == single.trained[: MID_EPOCH + 1]
    assert_continues(runs["mid_epoch"], single, MID_EPOCH)
    assert_evaluates_exactly(runs["mid_epoch"], single)


def test_a_checkpoint_on_the_last_batch_resumes_at_the_next_epoch(runs, single):
    assert_continues(runs["last_batch"], single, EPOCH_END)


def test_lightning_resumes_from_an_end_of_epoch_checkpoint(lightning, single):
    assert_continues(lightning["epoch_end"], single, EPOCH_END)


@pytest.mark.usefixtures("ddp")
@pytest.mark.parametrize("processes", [1, 3])
def test_another_number_of_processes_resumes_exactly(cluster, single, processes):
    plan = {"resumed": (f"stopped/step-{MID_EPOCH}.pt", None)}
    run = cluster.launch("ddp", processes, plan)["resumed"]
    assert_continues(run, single, MID_EPOCH)
    assert_evaluates_exactly(run, single)


if __name__ == "__main__":
    work(sys.argv[1])
