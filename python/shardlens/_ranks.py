"""Where this process is among a job's, as far as Python knows it."""

import sys


def find_ranks(
    stated: dict[str, int | None], of_sampler: tuple[int, int] | None
) -> dict[str, int | None]:
    """What is stated, else the sampler's, else torch's. The library reads the variables."""
    ranks = dict(stated)
    if of_sampler and ranks["world_size"] in (None, of_sampler[1]):
        ranks["world_size"] = of_sampler[1]
        if ranks["rank"] is None:
            ranks["rank"] = of_sampler[0]

    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        world_size = distributed.get_world_size()
        if ranks["world_size"] is None:
            ranks["world_size"], ranks["is_found"] = world_size, True
        if ranks["rank"] is None and ranks["world_size"] != 1:
            ranks["rank"] = distributed.get_rank()
        # Spawned processes have no launcher's variables, and mostly a GPU each.
        gpus = sys.modules["torch"].cuda.device_count()
        ranks["local_size"] = min(world_size, gpus or world_size)
    return ranks
