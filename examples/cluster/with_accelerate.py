"""Train with Accelerate.

    torchrun --nproc-per-node 2 with_accelerate.py train.shards val.shards

The loader divides the data and places the batches itself, so it needs no `prepare`.
Registering it puts its state in every checkpoint, in place of `skip_first_batches`.
"""

import recipe
import shardlens as sl
import torch
from accelerate import Accelerator
from torch import nn


def evaluate(
    network: nn.Module, loader: sl.Loader, accelerator: Accelerator
) -> torch.Tensor:
    network.eval()
    totals = torch.zeros(2, dtype=torch.int64, device=accelerator.device)
    for batch in loader:
        totals += recipe.score(network, batch)
    # `gather_for_metrics` would keep the fillers: it knows only prepared loaders.
    summed: torch.Tensor = accelerator.reduce(totals, "sum")
    return summed


def main() -> None:
    options = recipe.parse_options(__doc__)
    # Without a GPU, the processes form a group only if `cpu` is set.
    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    device = accelerator.device
    loader = recipe.train_loader(options.train, options.batch_size, device)
    validation = recipe.validation_loader(
        options.validation, options.batch_size, device
    )
    network = recipe.tiny_network(len(options.train.classes))
    network, optimiser = accelerator.prepare(network, recipe.optimiser(network))

    accelerator.register_for_checkpointing(loader)
    step = 0
    if options.resume:
        accelerator.load_state(options.resume)
        step = int(options.resume.name.removeprefix("step-"))

    for epoch in range(loader.epoch, options.epochs):
        network.train()
        for batch in loader:
            optimiser.zero_grad()
            accelerator.backward(recipe.loss(network, batch))
            optimiser.step()
            step += 1
            if step % options.save_every == 0:
                accelerator.save_state(options.out / f"step-{step}")

        totals = evaluate(network, validation, accelerator)
        if accelerator.is_main_process:
            recipe.report(epoch, totals)
    accelerator.end_training()


if __name__ == "__main__":
    main()
