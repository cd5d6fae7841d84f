"""Train with Lightning.

    torchrun --nproc-per-node 2 with_lightning.py train.shards val.shards

Lightning sets the loader's epoch and keeps its state in every checkpoint.
"""

import argparse
import os

import recipe
import shardlens as sl
import torch
from lightning import LightningModule, Trainer
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.callbacks import ModelCheckpoint


class Classifier(LightningModule):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.options = options
        self.network = recipe.tiny_network(len(options.train.classes))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return recipe.optimiser(self.network)

    def train_dataloader(self) -> sl.Loader:
        dataset, batch_size = self.options.train, self.options.batch_size
        return recipe.train_loader(dataset, batch_size, self.device)

    def val_dataloader(self) -> sl.Loader:
        dataset, batch_size = self.options.validation, self.options.batch_size
        return recipe.validation_loader(dataset, batch_size, self.device)

    def training_step(self, batch: recipe.Batch) -> torch.Tensor:
        return recipe.loss(self.network, batch)

    def on_validation_epoch_start(self) -> None:
        self.totals = torch.zeros(2, dtype=torch.int64, device=self.device)

    def validation_step(self, batch: recipe.Batch) -> None:
        self.totals += recipe.score(self.network, batch)

    def on_validation_epoch_end(self) -> None:
        # Sums, since a mean of the ranks' means would weigh their samples unequally.
        totals = self.trainer.strategy.reduce(self.totals, reduce_op="sum")
        if self.trainer.is_global_zero:
            recipe.report(self.current_epoch, totals)


def main() -> None:
    options = recipe.parse_options(__doc__)
    by_step = ModelCheckpoint(
        options.out,
        "step-{step}",
        auto_insert_metric_name=False,
        save_top_k=-1,
        every_n_train_steps=options.save_every,
    )
    by_epoch = ModelCheckpoint(
        options.out,
        "epoch-{epoch}",
        auto_insert_metric_name=False,
        save_top_k=-1,
        save_on_train_epoch_end=True,
    )
    environment = TorchElasticEnvironment()
    devices = int(os.environ["LOCAL_WORLD_SIZE"])
    trainer = Trainer(
        accelerator="cuda" if torch.cuda.is_available() else "cpu",
        strategy="ddp",
        devices=devices,
        num_nodes=environment.world_size() // devices,
        plugins=[environment],
        max_epochs=options.epochs,
        callbacks=[by_step, by_epoch],
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Classifier(options), ckpt_path=options.resume)


if __name__ == "__main__":
    main()
