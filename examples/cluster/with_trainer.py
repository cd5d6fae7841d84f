"""Train a small ResNet from `transformers` with Hugging Face's `Trainer`.

    torchrun --nproc-per-node 2 with_trainer.py train.shards val.shards

`Trainer` sets the loader's epoch. On resuming it skips the batches that it has trained
on, which are then not loaded.
"""

from typing import Any

import recipe
import shardlens as sl
import torch
import transformers


class Trainer(transformers.Trainer):
    """These methods are all that knows of shardlens."""

    def get_train_dataloader(self) -> Any:
        size = self.args.train_batch_size
        order = {"shuffle": True, "drop_last": True, "seed": self.args.seed}
        return self.loader(self.train_dataset, size, recipe.AUGMENT, **order)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        dataset = eval_dataset or self.eval_dataset
        # Trainer cannot leave out filler, so each rank reads all of the samples.
        size = self.args.eval_batch_size
        return self.loader(dataset, size, recipe.CENTRE, world_size=1)

    def loader(self, dataset: Any, size: int, steps: Any, **order: Any) -> sl.Loader:
        return sl.Loader(
            dataset,
            size,
            transform=steps,
            output={"pixel_values": "image", "labels": "label"},
            device=self.args.device,
            **order,
        )


def accuracy(prediction: Any) -> dict[str, float]:
    right = prediction.predictions.argmax(1) == prediction.label_ids
    return {"accuracy": float(right.mean())}


def main() -> None:
    options = recipe.parse_options(__doc__)
    arguments = transformers.TrainingArguments(
        str(options.out),
        num_train_epochs=options.epochs,
        per_device_train_batch_size=options.batch_size,
        eval_strategy="epoch",
        save_steps=options.save_every,
        use_cpu=not torch.cuda.is_available(),
        ddp_find_unused_parameters=False,
        report_to="none",
    )
    transformers.set_seed(arguments.seed)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    config.id2label = dict(enumerate(options.train.classes))
    build: Any = transformers.ResNetForImageClassification
    trainer = Trainer(
        build(config),
        arguments,
        train_dataset=options.train,
        eval_dataset=options.validation,
        compute_metrics=accuracy,
    )
    trainer.train(resume_from_checkpoint=options.resume and str(options.resume))


if __name__ == "__main__":
    main()
