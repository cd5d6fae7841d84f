"""Time loading from an S3 server beside LitData and Streaming, into docs/performance.md."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benches import ROOT, photos, report, section
from benches.image_loaders import FILES
from benches.recipe import THREADS, BenchmarkError
from benches.remote_loaders import Figures

sys.path.append(str(ROOT / "tools/stores"))
import servers
from proxy import Proxy, limited
from relay import delayed

FOLDER = ROOT / "build/bench/remote"
SAMPLES, SHARDS, DELAY, ROUNDS, WINDOW = 6400, 64, 0.02, 3, 1024
# So many of the ranks really run, against their share of S3's requests a second.
RANKS, REAL_RANKS, S3_LIMIT, SECONDS = 256, 4, 5500, 30
PEERS = {"litdata": ".venv-peers", "streaming": ".venv-streaming"}
URL = "s3://bench/shardlens"


def write_files(found: list[Path]) -> None:
    """Each photograph many times, with another margin cut off."""
    from PIL import Image

    for number in range(SAMPLES):
        file = FOLDER / FILES / f"{number % photos.CLASSES:02}/{number:06}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        left, top = divmod(number // len(found), 12)
        with Image.open(found[number % len(found)]) as photo:
            photo.convert("RGB").crop((left, top, *photo.size)).save(file, quality=95)


def start(function: str, endpoint: str, **arguments: Any) -> subprocess.Popen[str]:
    own = PEERS.get(function.removeprefix("write_"), ".venv")
    command = [f"{ROOT}/{own}/bin/python", "-m", "benches.remote_loaders", function]
    variables = servers.environment(endpoint) | {
        "S3_ENDPOINT_URL": endpoint,
        "LITDATA_DISABLE_VERSION_CHECK": "1",
        "HF_HUB_OFFLINE": "1",
    }
    return subprocess.Popen(
        [*command, json.dumps(arguments)],
        cwd=ROOT,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process: subprocess.Popen[str]) -> Figures:
    output = process.communicate()[0]
    if process.returncode:
        raise BenchmarkError(f"{process.args!r} failed")
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def prepare(found: list[Path], endpoint: str) -> None:
    import shardlens as sl

    if not (FOLDER / "shardlens").exists():
        shutil.rmtree(FOLDER, ignore_errors=True)
        write_files(found)
        size = sum(it.stat().st_size for it in FOLDER.rglob("*.jpg")) // SHARDS
        for peer in PEERS:
            places = {"folder": str(FOLDER), "out": str(FOLDER / peer)}
            finish(start(f"write_{peer}", endpoint, shard_bytes=size, **places))
        sl.pack(FOLDER / FILES, FOLDER / "shardlens", shard_size=size)
    client = servers.client(endpoint)
    client.create_bucket(Bucket="bench")
    for name in ("shardlens", *PEERS):
        for file in (FOLDER / name).iterdir():
            client.upload_file(str(file), "bench", f"{name}/{file.name}")


def run_all(s3: str, web: str, cache: str) -> dict[str, Figures]:
    jobs: dict[str, tuple[str, dict[str, Any]]] = {
        "local": ("shardlens", {"path": str(FOLDER / "shardlens")}),
        "shuffled": ("shardlens", {"path": URL}),
        "nginx": ("shardlens", {"path": f"{web}/shardlens"}),
        "windows": ("shardlens", {"path": URL, "window": WINDOW}),
        "cached": ("shardlens", {"path": URL, "cache": cache}),
        "a rank": ("shardlens", {"path": URL, "ranks": 8}),
        **{peer: (peer, {"url": f"s3://bench/{peer}"}) for peer in PEERS},
    }
    runs: dict[str, list[Figures]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        shutil.rmtree(cache, ignore_errors=True)
        for name, (function, arguments) in jobs.items():
            runs[name].append(figures := finish(start(function, s3, **arguments)))
            print(name, figures, file=sys.stderr)
            if figures["samples"] != SAMPLES // arguments.get("ranks", 1):
                raise BenchmarkError(f"{name} gave {figures['samples']} samples")
    return {
        name: {key: statistics.median(it[key] for it in own) for key in own[0]}
        for name, own in runs.items()
    }


def loaders_table(runs: dict[str, Figures]) -> list[dict[str, str]]:
    titles = {
        "local": "shardlens, from the local disk",
        "shuffled": "shardlens, fully shuffled",
        "nginx": "The same, from nginx",
        "windows": f"With a window of {WINDOW:,}, in blocks of 32",
        "cached": "With a cache",
        "litdata": "LitData",
        "streaming": "MosaicML Streaming",
    }
    columns = {
        "First epoch, images/s": "rate",
        "Second epoch": "later rate",
        "By processor time": "later by processor",
        "Its requests": "requests",
    }
    return [
        {"From S3": title, "First batch": f"{runs[name]['first']:.2f} s"}
        | {
            column: f"{runs[name][key]:,.0f}" if key in runs[name] else ""
            for column, key in columns.items()
        }
        for name, title in titles.items()
    ]


def targets_table(runs: dict[str, Figures]) -> list[dict[str, str]]:
    def row(title: str, shown: str, target: str, is_met: bool) -> dict[str, str]:
        verdict = f"{target}: {report.verdict(is_met)}"
        return {"From S3": title, "Measured": shown, "Target": verdict}

    def share(title: str, name: str, key: str, least: float) -> dict[str, str]:
        own = runs[name][key] / runs["local"][key]
        return row(title, f"{own:.0%}", f"{least:.0%}", own >= least)

    def lead(peer: str, title: str) -> dict[str, str]:
        own = runs["shuffled"]["rate"] / runs[peer]["rate"]
        return row(f"First epoch ÷ {title}'s", f"{own:.1f}×", "3×", own >= 3)

    first, rank = runs["shuffled"]["first"], runs["a rank"]
    peak = max(it.get("peak", 0) for name, it in runs.items() if name != "local")
    fetched = rank["bytes"] / rank["own"]
    return [
        row("First batch", f"{first:.2f} s", "1 s", first < 1),
        share(
            "Fully shuffled ÷ local, by processor time",
            "shuffled",
            "later by processor",
            0.7,
        ),
        lead("litdata", "LitData"),
        lead("streaming", "Streaming"),
        share("Cached ÷ local", "cached", "later rate", 0.9),
        row(
            "One of 8 ranks: bytes fetched ÷ its files'",
            f"{fetched:.2f}×",
            "1.15×",
            fetched <= 1.15,
        ),
        row(
            "Peak memory", f"{peak / report.MEBIBYTE:.0f} MiB", "1 GiB", peak < 1 << 30
        ),
    ]


def simulate(proxy: Proxy, block: int) -> dict[str, str]:
    shared = {"path": URL, "ranks": RANKS, "block": block, "seconds": SECONDS}
    proxy.rule = lambda request: None
    ranks = [
        start("one_of_many", proxy.url, rank=it, **shared) for it in range(REAL_RANKS)
    ]
    for rank in ranks:
        assert rank.stdout
        rank.stdout.readline()
    proxy.rule = limited(S3_LIMIT * REAL_RANKS / RANKS)
    for rank in ranks:
        print(file=rank.stdin, flush=True)
    runs = list(map(finish, ranks))
    total = {
        key: sum(it[key] for it in runs) for key in ("rate", "retries", "requests")
    }
    order = "Full shuffle" if block == 1 else f"`Shuffle(window=32, block={block})`"
    return {
        f"{RANKS} ranks, simulated": order,
        "Samples/s of the job": f"{round(total['rate'] * RANKS / REAL_RANKS, -2):,.0f}",
        "Requests that were repeated": f"{total['retries'] / total['requests']:.0%}",
    }


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch,
        servers.minio(Path(scratch)) as port,
        servers.nginx(Path(scratch), FOLDER) as (plain, _),
        Proxy(port, DELAY).running() as s3,
        delayed(port, DELAY) as store,
        delayed(plain, DELAY) as web,
    ):
        prepare(photos.find(arguments.photos), f"http://{servers.HOST}:{port}")
        runs = run_all(store, web, f"{scratch}/cache")
        simulated = [simulate(s3, block) for block in (1, 8)]
    return [loaders_table(runs), targets_table(runs), simulated]


def conditions() -> str:
    shards = list((FOLDER / "shardlens").glob("*.shard"))
    size = sum(it.stat().st_size for it in (FOLDER / FILES).rglob("*.jpg")) / SAMPLES
    return (
        f"Measured by `make bench-remote` on {SAMPLES:,} JPEG files that all differ ({size / 1000:.0f} KB on "
        f"average) in {len(shards)} shards. The store is MinIO without TLS, behind a proxy that adds "
        f"{DELAY * 1000:.0f} ms to each request. Both share the loader's {THREADS} logical processors of: "
        f"{report.processor_name()}. Medians of {ROUNDS} fresh processes; the first epoch includes opening. "
        f'"By processor time" is the second epoch\'s rate if the loader had the processors to itself. '
        f"The peers shuffle within shards, write them to a new cache, and decode with torchvision in "
        f"{THREADS} workers. The simulation runs {REAL_RANKS} of the ranks for {SECONDS} s, times the second half, with batches of "
        f"32, against their share of {S3_LIMIT:,} requests a second, and multiplies. Real S3 was not used."
    )


def main() -> None:
    parser = section.parser("remote", __doc__, photos=True)
    section.publish("remote", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
