"""Fixtures for datasets at URLs. Every address in them is 127.0.0.1."""

import os
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import servers
import shardlens as sl
from pictures import write_picture
from proxy import Proxy
from shardlens import transforms as T

QUICK = {"timeout": 0.5, "retry_for": 1}


@dataclass
class S3:
    """The bucket `bucket`, behind a proxy that the environment names."""

    proxy: Proxy
    client: Any

    def upload(self, folder, prefix=None):
        """With boto3, as users' own tools would."""
        prefix = prefix or f"{uuid.uuid4()}/data set+é.shards"
        for file in folder.iterdir():
            body = file.read_bytes()
            self.client.put_object(
                Bucket="bucket", Key=f"{prefix}/{file.name}", Body=body
            )
        return f"s3://bucket/{prefix}"

    def keys(self, url):
        listed = self.client.list_objects_v2(Bucket="bucket", Prefix=key_of(url) + "/")
        return [it["Key"] for it in listed.get("Contents", [])]

    def files(self, url):
        read = self.client.get_object
        return {
            key.rpartition("/")[2]: read(Bucket="bucket", Key=key)["Body"].read()
            for key in self.keys(url)
        }


@dataclass
class Web:
    root: Path
    port: int
    secure_port: int
    certificate: Path

    def publish(self, folder, path=None):
        path = path or str(uuid.uuid4())
        shutil.copytree(folder, self.root / path, dirs_exist_ok=True)
        return path


def key_of(url):
    return url.removeprefix("s3://bucket/")


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as port:
        endpoint = f"http://{servers.HOST}:{port}"
        with mock.patch.dict(os.environ, servers.environment(endpoint), clear=True):
            client = servers.client(endpoint)
            client.create_bucket(Bucket="bucket")
        yield port, client


@pytest.fixture
def s3(minio):
    with (
        Proxy(minio[0]).running() as proxy,
        mock.patch.dict(os.environ, servers.environment(proxy.url), clear=True),
    ):
        yield S3(proxy, minio[1])


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("nginx"), tmp_path_factory.mktemp("site")
    with servers.nginx(folder, root) as ports:
        yield Web(root, *ports, folder / "certificate.pem")


@pytest.fixture
def web(nginx):
    """A proxy in front of nginx."""
    with (
        Proxy(nginx.port).running() as proxy,
        mock.patch.dict(os.environ, servers.environment(proxy.url), clear=True),
    ):
        yield proxy


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """192 JPEGs that all differ, each of two or three chunks, in a dozen shards."""
    source = tmp_path_factory.mktemp("varied") / "source"
    for number in range(192):
        path = source / f"class-{number % 3}/{number:03}.jpg"
        write_picture(path, (200 + number, 200), number, quality=98)
    sizes = sum(file.stat().st_size for file in source.rglob("*.jpg"))
    sl.pack(source, source.with_name("packed"), shard_size=sizes // 12)
    return source.with_name("packed")


@pytest.fixture
def url(s3, varied):
    """That of `varied`, which no test changes there."""
    url = "s3://bucket/varied"
    return url if s3.keys(url) else s3.upload(varied, "varied")


def loader(dataset, batch_size=16, **options):
    if "sampler" not in options and "batch_sampler" not in options:
        options.setdefault("shuffle", True)
    options.setdefault("transform", [T.RandomResizedCrop(24), T.RandomHorizontalFlip()])
    return sl.Loader(dataset, batch_size, **options)


def plain(value):
    """What can be compared with ==."""
    if isinstance(value, dict):
        return {name: plain(it) for name, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), value.tobytes()
    return value


def epoch(batches):
    return [plain(batch) for batch in batches]


def script(code, *arguments, **options):
    """Starts Python that has `sl`, `T` and `sys`."""
    start = "import sys, shardlens as sl\nfrom shardlens import transforms as T\n"
    command = [sys.executable, "-c", start + code, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, **pipes, **options)
