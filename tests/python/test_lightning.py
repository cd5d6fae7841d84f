"""Lightning in one process: what resumes exactly, and the warning where it does not."""

import own_samplers as own
import pytest
import shardlens as sl
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint


class Recorder(LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(1, 1), []

    def training_step(self, indices):
        self.seen.append(indices.tolist())
        return self.layer.weight.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.fixture
def fit(tmp_path):
    """Trains on six batches an epoch. A run's checkpoints are called `<name>-<step>`."""
    dataset = own.numbers(tmp_path / "numbers", 12)

    def fit(name, make_sampler, resume=None, steps=2, **limits):
        saver = ModelCheckpoint(
            tmp_path,
            name + "-{step}",
            auto_insert_metric_name=False,
            save_top_k=-1,
            every_n_train_steps=steps,
        )
        quiet = {"enable_progress_bar": False, "enable_model_summary": False}
        trainer = Trainer(
            accelerator="cpu", logger=False, callbacks=[saver], **quiet, **limits
        )
        loader = sl.Loader(
            dataset, 2, sampler=make_sampler(dataset), output="index", device="cpu"
        )
        model = Recorder()
        trainer.fit(model, loader, ckpt_path=resume and tmp_path / f"{resume}.ckpt")
        return model.seen

    return fit


@pytest.mark.parametrize(
    "make",
    [
        lambda ds: sl.Shuffle(),
        lambda ds: sl.Shuffle(num_samples=10**12),
        lambda ds: torch.utils.data.DistributedSampler(ds, 1, 0),
        lambda ds: own.Strided(ds, 2, 1),
    ],
)
def test_with_max_steps_a_second_resume_is_exact(fit, make, recwarn):
    whole = fit("whole", make, max_steps=14)
    assert fit("once", make, "whole-6", max_steps=14) == whole[6:]
    assert fit("twice", make, "once-8", max_steps=14) == whole[8:]
    assert [it for it in recwarn if "Lightning" in str(it.message)] == []


def test_without_max_steps_resuming_from_a_last_batch_is_warned_of(fit):
    def make(_):
        return sl.Shuffle()

    whole = fit("whole", make, max_epochs=2)
    with pytest.warns(UserWarning, match="give the Trainer any max_steps"):
        assert fit("once", make, "whole-6", max_epochs=2) == whole[6:]
    assert fit("twice", make, "once-8", max_epochs=2) == whole[6:]


def test_an_epochs_end_resumes_exactly_unless_max_steps_is_set(fit):
    def make(_):
        return sl.Shuffle()

    whole = fit("whole", make, steps=None, max_epochs=3)
    assert fit("once", make, "whole-6", max_epochs=3) == whole[6:]
    assert fit("twice", make, "once-8", max_epochs=3) == whole[8:]
    with pytest.warns(UserWarning, match="may pass over an epoch"):
        assert fit("by steps", make, "whole-6", max_steps=12) != whole[6:12]


def test_a_checkpoint_of_an_endless_loader_is_warned_of(fit):
    def make(_):
        return sl.Shuffle(endless=True)

    with pytest.warns(UserWarning, match="skips that batch"):
        whole = fit("whole", make, max_steps=6)
    assert fit("once", make, "whole-2", max_steps=5) == whole[3:]


def test_overfit_batches_takes_a_loader_that_does_not_shuffle(fit):
    seen = fit("whole", lambda _: None, overfit_batches=2, max_epochs=2)
    assert seen == [[0, 1], [2, 3]] * 2
    with pytest.raises(ValueError, match="needs to subclass"):
        fit("shuffled", lambda _: sl.Shuffle(), overfit_batches=2, max_epochs=2)
