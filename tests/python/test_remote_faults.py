"""A store's faults are retried or named, and are never taken for damage."""

import itertools
import json
import os
import pickle
import shutil
import signal
import time
import warnings
from collections import Counter
from pathlib import Path

import pytest
import servers
import shardlens as sl
from annotation_files import write_coco
from conftest import Packed
from proxy import Answer, limited, refusal
from stores import QUICK, epoch, key_of, loader, script

FAULTS = {
    **{it: it for it in ("reset", "stall", "cut", "stall midway", "short")},
    "429": Answer(429),
    "500": refusal(500, "InternalError"),
    "503": refusal(503, "SlowDown"),
}


@pytest.mark.parametrize("fault", [*FAULTS, "flip"])
def test_a_fault_that_passes_changes_nothing(s3, url, varied, fault):
    seen = Counter()

    def at_first(request):
        seen[key := (request.target, request.headers.get("range"))] += 1
        is_due = seen[key] == 1 and len(seen) % 5 == 2
        return FAULTS.get(fault, fault) if is_due else None

    s3.proxy.rule = at_first
    made = loader(sl.Dataset(url, storage={"timeout": 0.5}), on_error="replace")
    assert epoch(made) == epoch(loader(sl.Dataset(varied)))
    assert made.stats()["retries"] > 0 and made.errors == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_stays_names_the_object_and_gets_no_stand_in(s3, url, fault):
    dataset = sl.Dataset(url, storage={"timeout": 0.2, "retry_for": 0.3})
    dataset.keys()
    s3.proxy.rule = lambda request: FAULTS[fault]
    made = loader(dataset, on_error="replace")
    with pytest.raises(
        ConnectionError, match=rf"{url}/\w+\.shard: .*attempt.*retry_for"
    ):
        epoch(made)
    assert made.errors == []
    s3.proxy.rule = lambda request: None
    made.set_epoch(1)
    assert len(epoch(made)) == 12


def test_an_outage_before_the_first_batch_is_waited_for_once(s3, url):
    made = loader(sl.Dataset(url, storage={"retry_for": 0.5}), batch_size=192)
    s3.proxy.rule = lambda request: Answer(503, headers={"retry-after": "1"})
    s3.proxy.requests.clear()
    with pytest.raises(ConnectionError, match="503"):
        next(iter(made))
    assert max(Counter(it.target for it in s3.proxy.requests).values()) == 2


def test_a_failure_is_not_kept_once_the_store_is_back(s3, url, varied):
    dataset = sl.Dataset(url, storage={"retry_for": 0.1})
    s3.proxy.rule = lambda request: "reset"
    batches = iter(loader(dataset, shuffle=False))
    with pytest.raises(ConnectionError):
        next(batches)
    s3.proxy.rule = lambda request: None
    time.sleep(1.1)
    assert dataset.raw(0) == sl.Dataset(varied).raw(0)


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("read", [lambda it: it.raw(0), lambda it: it[0]])
def test_a_read_right_after_a_failed_one_asks_again(s3, url, tmp_path, read, is_cached):
    cache = tmp_path / "cache" if is_cached else None
    dataset = sl.Dataset(url, cache=cache, storage={"retry_for": 0.001})
    dataset.keys()
    for status in [500, 502] * 100:
        s3.proxy.rule = lambda request, status=status: Answer(status)
        with pytest.raises(ConnectionError, match=f"answer.* {status}"):
            read(dataset)


def test_an_outage_chooses_no_stand_in_and_passes_no_check(s3, skewed, tmp_path):
    copy = Packed(skewed.source, Path(shutil.copytree(skewed.path, tmp_path / "copy")))
    shard = copy.damage("common/000.jpg")
    sl.pack(write_coco(tmp_path / "coco"), tmp_path / "boxes")
    damaged, boxes = (
        sl.Dataset(s3.upload(it), storage={"retry_for": 0.05})
        for it in (copy.path, tmp_path / "boxes")
    )
    s3.proxy.rule = lambda it: None if shard.name in it.target else "reset"
    with pytest.raises(ConnectionError):
        for seed in range(20):
            options = {"sampler": [0], "on_error": "replace", "seed": seed}
            with warnings.catch_warnings(action="ignore"):
                epoch(loader(damaged, **options))
    with pytest.raises(ConnectionError):
        loader(boxes)


def test_a_login_page_in_a_shards_place_is_no_damage(nginx, web, varied):
    made = loader(sl.Dataset(f"{web.url}/{nginx.publish(varied)}"), on_error="replace")
    (nginx.root / "login.html").write_text("Log in")
    web.rule = lambda request: setattr(request, "target", "/login.html")
    with pytest.raises(FileNotFoundError, match="a login has run out"):
        epoch(made)


def test_retries_back_off_and_obey_retry_after(s3, url):
    dataset, times = sl.Dataset(url, storage={"retry_for": 1.5}), []
    dataset.keys()
    s3.proxy.rule = lambda request: times.append(time.monotonic()) or Answer(503)
    with pytest.raises(ConnectionError):
        dataset.raw(0)
    assert 3 <= len(times) <= 12
    times.clear()
    answers = iter([Answer(429, headers={"retry-after": "1"}), None])
    s3.proxy.rule = lambda request: times.append(time.monotonic()) or next(answers)
    dataset[0]
    assert times[1] - times[0] >= 1


def test_a_request_limit_slows_an_epoch_and_loses_nothing(s3, url, varied):
    s3.proxy.rule, ranks = limited(30), {"rank": 0, "world_size": 3}
    made = loader(sl.Dataset(url, storage={"connections": 32}), **ranks)
    assert epoch(made) == epoch(loader(sl.Dataset(varied), **ranks))
    assert made.stats()["retries"] > 0


def test_damage_in_the_store_is_damage(s3, small):
    shard = small.damage("dog/1.jpg")
    url = s3.upload(small.path)
    with pytest.raises(sl.DamagedError, match=f"{shard.name} is damaged.*dog/1.jpg"):
        epoch(loader(sl.Dataset(url), transform=None))
    local, remote = (
        loader(sl.Dataset(it), transform=None, on_error="replace")
        for it in (small.path, url)
    )
    with pytest.warns(UserWarning):
        assert epoch(remote) == epoch(local)
    assert [it["key"] for it in sl.verify(url)["problems"]] == ["dog/1.jpg"]

    key = f"{key_of(url)}/{shard.name}"
    for body in (shard.read_bytes()[:500], shard.read_bytes() + b"!", None):
        if body:
            s3.client.put_object(Bucket="bucket", Key=key, Body=body)
        else:
            s3.client.delete_object(Bucket="bucket", Key=key)
        with pytest.raises(sl.DamagedError, match="expected" if body else "missing"):
            sl.Dataset(url)[0]
        assert not sl.verify(url)["ok"]


def test_a_dataset_that_is_replaced_in_mid_epoch_says_so(s3, varied, small):
    url = s3.upload(varied)
    made = loader(sl.Dataset(url, storage={"buffer": 1}), on_error="replace")
    batches = iter(made)
    next(batches)
    sl.copy(small.path, url, overwrite=True)
    with pytest.raises(
        FileNotFoundError, match="replaced or removed after it was opened"
    ):
        list(batches)
    assert made.errors == []


def test_wrong_places_and_credentials_each_have_a_message(s3, url, monkeypatch):
    with pytest.raises(FileNotFoundError, match="no such bucket"):
        sl.Dataset("s3://another/varied")
    with pytest.raises(FileNotFoundError, match=r"bucket/other: it holds no manifest"):
        sl.Dataset("s3://bucket/other")
    with pytest.raises(FileNotFoundError, match="both of its slashes"):
        sl.Dataset(Path(url))
    with pytest.raises(PermissionError, match="403 AccessDenied; access is refused"):
        sl.Dataset(url, storage={"anonymous": True})
    with pytest.raises(ConnectionError, match=r"no connection.*check the URL"):
        sl.Dataset(url, storage={"endpoint": f"http://127.0.0.1:{servers.free_port()}"})
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(PermissionError, match=r"no valid credentials.*anonymous=true"):
        sl.Dataset(url, storage={"instance_metadata": False})
    s3.proxy.rule = lambda request: Answer(200, b"<html>Log in</html>")
    with pytest.raises(FileNotFoundError, match="such as a login page"):
        sl.Dataset(url, storage={"anonymous": True})


def test_a_server_that_ignores_ranges_is_named(nginx, web, varied):
    with pytest.raises(ConnectionError, match="ignores the header Range"):
        sl.Dataset(f"{web.url}/no-ranges/{nginx.publish(varied)}")


def test_the_buckets_own_region_is_found(s3, url):
    def elsewhere(request):
        if f"/{servers.REGION}/" not in request.headers["authorization"]:
            return refusal(301, "PermanentRedirect", x_amz_bucket_region=servers.REGION)

    s3.proxy.rule = elsewhere
    assert len(sl.Dataset(url, storage={"region": "us-west-2"}).keys()) == 192


def temporary_keys(minio):
    sts = servers.client(f"http://127.0.0.1:{minio[0]}", "sts")
    role = {"RoleArn": "arn:aws:iam::0:role/reader", "RoleSessionName": "tests"}
    return sts.assume_role(**role)["Credentials"]


def test_credentials_that_say_when_they_expire_are_renewed(
    s3, minio, url, tmp_path, monkeypatch
):
    def issue(seconds):
        end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
        keys = temporary_keys(minio) | {"Version": 1, "Expiration": end}
        (tmp_path / "keys").write_text(json.dumps(keys))
        return keys["SessionToken"]

    process = f"credential_process = {shutil.which('cat')} {tmp_path}/keys"
    (tmp_path / "config").write_text(f"[profile lab]\n{process}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    first = issue(60)
    dataset = sl.Dataset(url, storage={"profile": "lab"})
    second = issue(3600)
    dataset[0]
    issue(3600)
    dataset[100]
    tokens = (it.headers["x-amz-security-token"] for it in s3.proxy.requests[1:])
    assert [it for it, _ in itertools.groupby(filter(None, tokens))] == [first, second]


def test_credentials_that_are_refused_are_read_again(
    s3, minio, url, varied, tmp_path, monkeypatch
):
    def issue():
        keys = temporary_keys(minio)
        (tmp_path / "keys").write_text(
            "[default]\naws_access_key_id={AccessKeyId}\n"
            "aws_secret_access_key={SecretAccessKey}\n"
            "aws_session_token={SessionToken}\n".format(**keys)
        )
        return keys["SessionToken"]

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    expired = issue()
    made = loader(sl.Dataset(url, storage={"instance_metadata": False}))
    s3.proxy.rule = lambda request: (
        refusal(400, "ExpiredToken") if expired in request.headers.values() else None
    )
    with pytest.raises(PermissionError, match="log in again"):
        next(iter(made))
    issue()
    made = loader(made.dataset)
    assert epoch(made) == epoch(loader(sl.Dataset(varied)))


def test_secrets_are_shown_nowhere(nginx, web, varied, small, tmp_path, capfd):
    path, shown = nginx.publish(varied), []
    url = f"{web.url.replace('//', '//me:HUSH@')}/{path}?signature=HUSH"
    dataset = sl.Dataset(url, cache=tmp_path / "cache", storage=QUICK)
    made = loader(dataset)
    next(iter(made))
    assert all(it.target.endswith("?signature=HUSH") for it in web.requests)
    assert all(it.headers["authorization"].startswith("Basic") for it in web.requests)
    shown += [dataset, made, made.state_dict(), made.explain(), dataset._recipe]
    shown += [*(tmp_path / "cache").rglob("*"), sl.verify(url)]
    pickled = pickle.dumps(dataset)

    def fail(call, *arguments, **options):
        with pytest.raises((sl.Error, OSError)) as raised:
            call(*arguments, **options)
        shown.append(raised.value)

    for command in (
        "info",
        "duplicates",
        "repair",
        "remove --key a",
        "ls --storage HUSH",
    ):
        sl._native.command(["shardlens", *command.split(), url])
    sl._native.command(["shardlens", "copy", url, str(tmp_path / "copy")])
    nginx.publish(small.path, path)
    fail(pickle.loads, pickled)
    fail(sl.pack, url, tmp_path / "out")
    fail(sl.pack, small.source, url)
    fail(sl.copy, small.path, url)
    fail(sl.Dataset, Path(url))
    fail(sl.Dataset, "s3://bucket/a", storage={"endpoint": "KEY:HUSH@127.0.0.1:1"})
    fail(sl.Dataset, "s3://KEY:HU/SH/HUSH@bucket/a")
    fail(sl.Dataset, url, storage={"token": "HUSH\nHUSH"})
    fail(sl.Dataset, url, storage={"token": ["HUSH"]})
    echo = Answer(403, b"<Error><Code>a=HUSH</Code><Message>HUSH</Message></Error>")
    for fault in ("reset", echo, Answer(302, headers={"location": "?signature=HUSH"})):
        web.rule = lambda request, fault=fault: fault
        fail(sl.Dataset, url, storage={"retry_for": 0.1})
    text = "".join([*capfd.readouterr(), *(f"{it} {it!r}" for it in shown)])
    assert path in text and "HUSH" not in text


@pytest.mark.parametrize(
    "work",
    [
        "sl.Dataset(url)",
        "ds[0]",
        "ds.keys()",
        "ds.where(label='class-1').keys()",
        "list(sl.Loader(ds, 4, transform=T.CenterCrop(8)))",
        "sl.stats(ds)",
        "sl.copy(url, sys.argv[2])",
    ],
)
def test_ctrl_c_ends_a_wait_for_the_store(s3, url, tmp_path, work):
    start = "url = sys.argv[1]; ds = sl.Dataset(url); print(flush=True); input()\n"
    read, write = os.pipe()
    with script(start + work, url, tmp_path / "copy", stdin=read) as child:
        child.stdout.readline()
        stalled = []
        is_spared = lambda request: "copy" in work and not request.is_payload
        s3.proxy.rule = lambda it: (
            None if is_spared(it) else stalled.append(it) or "stall"
        )
        os.write(write, b"\n")
        while not stalled and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in child.communicate(timeout=8)[0]
        finally:
            child.kill()
            os.close(read)
            os.close(write)
