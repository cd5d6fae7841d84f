"""Train with plain DistributedDataParallel.

    torchrun --nproc-per-node 2 with_ddp.py train.shards val.shards

A checkpoint resumes under any number of processes. Keep processes x batch size the
same, and the batches are those of the uninterrupted run.
"""

import argparse
import os

import recipe
import shardlens as sl
import torch
from torch import distributed, nn


def evaluate(
    network: nn.Module, loader: sl.Loader, device: torch.device
) -> torch.Tensor:
    network.eval()
    totals = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        totals += recipe.score(network, batch)
    distributed.all_reduce(totals)
    return totals


def train(options: argparse.Namespace, device: torch.device) -> None:
    loader = recipe.train_loader(options.train, options.batch_size, device)
    validation = recipe.validation_loader(
        options.validation, options.batch_size, device
    )
    model = recipe.tiny_network(len(options.train.classes)).to(device)
    network: nn.Module = nn.parallel.DistributedDataParallel(model)
    optimiser = recipe.optimiser(network)

    step = 0
    if options.resume:
        checkpoint = torch.load(options.resume, map_location=device)
        network.load_state_dict(checkpoint["network"])
        optimiser.load_state_dict(checkpoint["optimiser"])
        loader.load_state_dict(checkpoint["loader"])
        step = checkpoint["step"]

    for epoch in range(loader.epoch, options.epochs):
        network.train()
        for batch in loader:
            optimiser.zero_grad()
            torch.autograd.backward(recipe.loss(network, batch))
            optimiser.step()
            step += 1

            # The loader's state is the same on every rank, so one of them saves it.
            if step % options.save_every == 0 and distributed.get_rank() == 0:
                checkpoint = {
                    "network": network.state_dict(),
                    "optimiser": optimiser.state_dict(),
                    "loader": loader.state_dict(),
                    "step": step,
                }
                torch.save(checkpoint, options.out / f"step-{step}.pt")

        totals = evaluate(network, validation, device)
        if distributed.get_rank() == 0:
            recipe.report(epoch, totals)


def main() -> None:
    options = recipe.parse_options(__doc__)
    options.out.mkdir(parents=True, exist_ok=True)
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)

    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    train(options, device)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
