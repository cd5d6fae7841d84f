"""`shardlens.ray.pack` on a real cluster, which stays on the loopback address."""

import contextlib
import fcntl
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
import pytest
import shardlens as sl
from manual import PAGES, blocks
from pictures import write_picture

STOPPED = psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP

# Ray reads some of these when it is imported.
OFFLINE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_enable_metrics_collection": "false",
    "RAY_enable_gpu_metrics_collection": "false",
}


@pytest.fixture(scope="module")
def pack():
    # The folder's name is short because it holds sockets.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        for name, value in {**OFFLINE, "HOME": home}.items():
            patch.setenv(name, value)
        import ray
        import shardlens.ray
        from ray._private import accelerators, node, ray_constants

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported too early"
        # With the dashboard and usage statistics off, Ray still starts the dashboard's
        # process. That asks the clouds' metadata addresses unless it finds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            # A stated number of accelerators is not detected.
            resources=dict.fromkeys(
                accelerators.get_all_accelerator_resource_names() - {"GPU"}, 0
            ),
            include_dashboard=False,
            object_store_memory=80 << 20,
            _node_ip_address="127.0.0.1",
            _temp_dir=home,
        )
        try:
            assert [it["NodeManagerAddress"] for it in ray.nodes()] == ["127.0.0.1"]
            yield shardlens.ray.pack
        finally:
            ray.shutdown()


def contents(path):
    dataset = sl.Dataset(path)
    images = [dataset.raw(index) for index in range(len(dataset))]
    return dataset.keys(), dataset.classes, dataset.column("label").tolist(), images


def writer_of(folder):
    """The process of our cluster that has the folder open."""
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(OSError):
            if folder in map(Path.readlink, Path(f"/proc/{process.pid}/fd").iterdir()):
                return process
    return None


def kill_a_worker_midway(parts, call):
    """Returns the shards that it had finished, of a part that it had not."""
    while not call.done():
        for journal in parts.glob("*/shard-1.journal"):
            if worker := writer_of(journal.parent):
                worker.suspend()
                while worker.status() not in STOPPED:
                    time.sleep(0.001)
                if not (journal.parent / "manifest.json").exists():
                    finished = len(list(journal.parent.glob("*.journal")))
                    worker.kill()
                    return finished
                worker.resume()
        time.sleep(0.002)
    call.result()
    pytest.fail("no worker was caught in the middle of a part")


def test_a_killed_worker_changes_no_sample_order_or_label(pack, skewed, tmp_path):
    out = tmp_path / "out"
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(pack, skewed.source, out, parts=3, shard_size=1)
        finished = kill_a_worker_midway(tmp_path / "out.parts", call)
        report = call.result()
    assert report["resumed"] == finished >= 2
    assert report["samples"] == 600
    assert contents(out) == contents(skewed.path)
    assert sl.verify(out)["ok"]
    assert os.listdir(tmp_path) == ["out"]


def test_bad_files_are_named_together_and_a_second_call_sees_changes(
    pack, small, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for key in ("cat/1.jpg", "dog/2.jpg"):
        (small.source / key).write_bytes(b"no picture")
    with pytest.raises(sl.DataError) as single:
        sl.pack(small.source, "single")
    with pytest.raises(sl.DataError, match="2 bad file") as joint:
        pack("source", "out", parts=3, shard_size=1)
    assert joint.value.files == single.value.files
    assert all(file["path"] in str(joint.value) for file in single.value.files)
    assert not Path("out").exists()

    assert Path("out.parts/1-of-3/manifest.json").exists()
    write_picture(small.source / "dog/0.jpg", seed=99)
    expected = sl.pack(small.source, "single", skip_bad=True)
    report = pack("source", "out", shard_size=1, skip_bad=True)
    assert contents("out") == contents("single")
    assert report["resumed"] == 2
    for name in ("layout", "samples", "ignored", "converted", "left_out"):
        assert report[name] == expected[name]


def test_a_task_waits_for_its_predecessors_lock(pack, small, tmp_path):
    part = tmp_path / "out.parts/0-of-2"
    part.mkdir(parents=True)
    lock = os.open(part, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(pack, small.source, tmp_path / "out", retries=0)
        was_waiting = not wait([call], timeout=1).done
        os.close(lock)
        assert call.result()["samples"] == 6 and was_waiting


def test_an_unfit_destination_is_refused_before_any_part_is_packed(pack, small):
    with pytest.raises(sl.UsageError, match="already holds a dataset"):
        pack(small.source, small.path)
    with pytest.raises(sl.UsageError, match="lies in the source"):
        pack(small.source, small.source / "out")
    assert not list(small.path.parent.rglob("*.parts"))
    before = contents(small.path)
    assert pack(small.source, small.path, parts=8, overwrite=True)["samples"] == 6
    assert contents(small.path) == before


def test_the_manuals_snippets_run(pack, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.source.rename("photos")
    for block in blocks(*PAGES):
        if block.uses("ray"):
            exec(block.compiled(), {})  # noqa: S102
    assert contents("ray.shards") == contents(small.path)


def test_ray_is_needed_only_by_its_own_module():
    script = "import sys, shardlens; assert 'ray' not in sys.modules; "
    script += "sys.modules['ray'] = None; import shardlens.ray"
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert "pip install 'shardlens[ray]'" in run.stderr
