"""One measurement of remote.py, in a process of its own: FUNCTION ARGUMENTS-AS-JSON."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benches.image_loaders import BATCH_SIZE, consume, torchvision_steps
from benches.recipe import THREADS
from benches.streaming_loaders import decode_with_torch, file_and_label, photographs

Figures = dict[str, float]


def timed(open_batches: Callable[[], Iterable[Any]]) -> Figures:
    """An epoch, with whatever opening it takes."""
    began, used, first = time.perf_counter(), time.process_time(), []

    def batches() -> Iterator[Any]:
        for batch in open_batches():
            first.append(time.perf_counter() - began)
            yield batch

    samples = consume(batches())
    return {
        "samples": samples,
        "first": first[0],
        "rate": samples / (time.perf_counter() - began),
        "by processor": THREADS * samples / (time.process_time() - used),
    }


def shardlens(path: str, window: int = 0, ranks: int = 1, **options: Any) -> Figures:
    import shardlens as sl
    from shardlens import transforms as T

    loaders: list[sl.Loader] = []

    def epoch() -> Iterable[Any]:
        if not loaders:
            loader = sl.Loader(
                sl.Dataset(path, **options),
                BATCH_SIZE,
                sampler=sl.Shuffle(window=window, block=32) if window else sl.Shuffle(),
                transform=torchvision_steps(T, validate=False),
                num_threads=THREADS,
                rank=0,
                world_size=ranks,
            )
            loaders.append(loader)
        return (batch["image"] for batch in loaders[0])

    first = timed(epoch)
    before = loaders[0].stats()
    later = {f"later {name}": it for name, it in timed(epoch).items()}
    after = loaders[0].stats()
    counts = {it: after.get(it, 0) - before.get(it, 0) for it in ("requests", "bytes")}
    if ranks > 1:
        loaders[0].set_epoch(1)
        indices = (it for batch in loaders[0] for it in batch["index"])
        counts["own"] = sum(len(loaders[0].dataset.raw(it) or b"") for it in indices)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return first | later | counts | {"peak": peak}


def one_of_many(path: str, rank: int, ranks: int, block: int, seconds: int) -> Figures:
    """A rank that does little but fetch. It starts when a line comes."""
    import shardlens as sl
    from shardlens import transforms as T

    # Looking further ahead would find neighbours, which a large dataset does not have.
    dataset = sl.Dataset(path, storage={"buffer": "8MB"})
    dataset.keys()
    order = sl.Shuffle(window=32, block=block) if block > 1 else sl.Shuffle()
    loader = sl.Loader(
        dataset.subset(list(range(len(dataset))) * ranks),
        32,
        sampler=order,
        transform=T.CenterCrop(8),
        rank=rank,
        world_size=ranks,
    )
    print(flush=True)
    input()
    began, marks = time.perf_counter(), []
    for _ in loader:
        if (now := time.perf_counter() - began) > seconds / 2:
            marks.append({"seconds": now, **loader.stats()})
        if now > seconds and len(marks) > 1:
            break
    spent = {name: it - marks[0][name] for name, it in marks[-1].items()}
    return {"rate": spent["samples"] / spent["seconds"], **spent}


def decoder() -> Callable[[Any], Any]:
    from torchvision.transforms import v2

    return partial(decode_with_torch, v2.Compose(torchvision_steps(v2, validate=False)))


def write_litdata(folder: str, out: str, shard_bytes: int) -> Figures:
    import litdata

    files = photographs(Path(folder))
    litdata.optimize(
        file_and_label, files, out, chunk_bytes=shard_bytes, num_workers=THREADS
    )
    return {}


def litdata(url: str) -> Figures:
    import litdata

    # Its fastest downloader has no option for a store without TLS.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True

    def epoch() -> Iterable[Any]:
        dataset = litdata.StreamingDataset(
            url, cache_dir=cache, shuffle=True, transform=decode, max_pre_download=8
        )
        loader = litdata.StreamingDataLoader(
            dataset, batch_size=BATCH_SIZE, num_workers=THREADS
        )
        return (images for images, _ in loader)

    decode = decoder()
    with tempfile.TemporaryDirectory() as cache:
        return timed(epoch)


def write_streaming(folder: str, out: str, shard_bytes: int) -> Figures:
    from streaming import MDSWriter

    columns = {"image": "bytes", "label": "int"}
    with MDSWriter(out=out, columns=columns, size_limit=shard_bytes) as writer:
        for file in photographs(Path(folder)):
            writer.write(dict(zip(columns, file_and_label(file), strict=True)))
    return {}


def streaming(url: str) -> Figures:
    from streaming import StreamingDataset
    from torch.utils.data import DataLoader

    class Decoded(StreamingDataset):  # type: ignore[misc]
        def get_item(self, sample_id: int, retry: int = 7) -> Any:
            sample = super().get_item(sample_id, retry)
            return decode((sample["image"], sample["label"]))

    def epoch() -> Iterable[Any]:
        dataset = Decoded(remote=url, local=cache, shuffle=True, batch_size=BATCH_SIZE)
        # The forked workers would share the connection that has fetched the index.
        dataset.streams[0]._downloader.clean_up()
        loader: Any = DataLoader(dataset, BATCH_SIZE, num_workers=THREADS)
        return (images for images, _ in loader)

    decode = decoder()
    with tempfile.TemporaryDirectory() as cache:
        return timed(epoch)


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
