"""`copy` moves a dataset whole, or leaves no dataset."""

import json
import uuid

import numpy as np
import pytest
import shardlens as sl
from proxy import Answer, refusal
from shardlens import _native
from stores import QUICK, files, key_of


@pytest.fixture
def fresh(s3):
    return f"s3://bucket/{uuid.uuid4()}/a b+c.shards"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """One shard, which is sent in three parts."""
    path = tmp_path_factory.mktemp("large") / "packed"
    with sl.Writer(path) as writer:
        writer.add("a", rows=np.random.default_rng(0).random((2200, 1024)))
    return path


def writes(s3):
    return [it.target for it in s3.proxy.requests if it.method != "GET"]


def test_a_dataset_goes_up_across_and_down_unchanged(
    s3, varied, fresh, tmp_path, capfd
):
    count = len(list(varied.glob("*.shard")))
    s3.proxy.delay = 0.02
    assert _native.command(["shardlens", "copy", str(varied), fresh, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["copied"] == count
    assert s3.files(fresh) == files(varied) and s3.proxy.most_at_once > 2
    assert writes(s3)[-1].endswith("/manifest.json")
    sl.copy(fresh, fresh + "2")
    sl.copy(fresh + "2", tmp_path / "down")
    sl.copy(tmp_path / "down", tmp_path / "beside")
    assert files(tmp_path / "beside") == files(varied)
    for out in (fresh, tmp_path / "down"):
        report = sl.copy(varied, out)
        assert (report["copied"], report["skipped"], report["bytes"]) == (0, count, 0)


def test_a_large_shard_goes_in_parts_past_faults(s3, large, fresh, tmp_path):
    faults = {"partNumber=2": "reset", "?uploadId": refusal(200, "InternalError")}

    def once(request):
        if (
            "partNumber=3" in request.target
            and faults.setdefault("harmed", request) is request
        ):
            request.body = b"!" + request.body[1:]
        is_end = request.method == "POST"
        due = [it for it in faults if it in request.target and ("?" in it) == is_end]
        return faults.pop(due[0]) if due else None

    s3.proxy.rule = once
    sl.copy(large, fresh)
    assert list(faults) == ["harmed"] and s3.files(fresh) == files(large)
    sl.copy(fresh, tmp_path / "down")
    assert files(tmp_path / "down") == files(large)


@pytest.mark.parametrize("fault", [Answer(200, b"  "), "cut"], ids=["empty", "lost"])
def test_an_upload_ends_only_with_its_result(s3, large, fresh, fault):
    faults = [fault]
    is_end = lambda it: it.method == "POST" and "uploadId" in it.target
    s3.proxy.rule = lambda it: faults.pop() if faults and is_end(it) else None
    sl.copy(large, fresh)
    assert not faults and s3.files(fresh) == files(large)


def test_a_failed_upload_leaves_no_parts(s3, large, fresh):
    s3.proxy.rule = lambda it: Answer(403) if "partNumber=2" in it.target else None
    with pytest.raises(PermissionError, match="cannot write"):
        sl.copy(large, fresh)
    assert "Uploads" not in s3.client.list_multipart_uploads(Bucket="bucket")


@pytest.mark.parametrize("is_upload", [True, False])
def test_a_copy_that_failed_is_no_dataset_and_goes_on(
    s3, url, varied, fresh, tmp_path, is_upload
):
    source, out = (varied, fresh) if is_upload else (url, tmp_path / "down")
    names = [
        it["hash"][:32] for it in json.loads(files(varied)["manifest.json"])["shards"]
    ]
    s3.proxy.rule = lambda request: "reset" if names[5] in request.target else None
    with pytest.raises(ConnectionError, match=names[5]):
        sl.copy(source, out, storage=QUICK | {"retry_for": 0.1}, num_threads=1)
    with pytest.raises((FileNotFoundError, sl.DataError), match=r"no manifest\.json"):
        sl.Dataset(out)
    s3.proxy.rule = lambda request: None
    assert sl.copy(source, out)["skipped"] >= 5
    assert (s3.files(out) if is_upload else files(out)) == files(varied)


def test_damage_is_not_copied_and_a_damaged_copy_is_mended(s3, small, fresh, tmp_path):
    sound = tmp_path / "sound"
    sl.copy(small.path, sound)
    shard = small.damage("cat/1.jpg")
    damaged = s3.upload(small.path)
    for source, out in ((small.path, fresh), (damaged, tmp_path / "down")):
        with pytest.raises(sl.DamagedError, match=shard.name):
            sl.copy(source, out)
    assert s3.keys(fresh) == [] and not (tmp_path / "down").exists()
    assert sl.copy(sound, damaged, recheck=True)["copied"] == 1
    assert sl.copy(damaged, small.path)["copied"] == 1
    assert files(small.path) == files(sound)


def test_another_dataset_is_replaced_only_on_request(s3, small, varied, tmp_path):
    url = s3.upload(varied)
    sl.copy(varied, tmp_path / "old")
    s3.client.put_object(Bucket="bucket", Key=f"{key_of(url)}/notes", Body=b"mine")
    (tmp_path / "old/notes").write_text("mine")
    for out in (url, tmp_path / "old"):
        with pytest.raises(sl.UsageError, match="--overwrite"):
            sl.copy(small.path, out)
        sl.copy(small.path, out, overwrite=True)
    expected = files(small.path) | {"notes": b"mine"}
    assert s3.files(url) == files(tmp_path / "old") == expected
    with pytest.raises(sl.UsageError, match="holds other files"):
        sl.copy(url, small.source)
