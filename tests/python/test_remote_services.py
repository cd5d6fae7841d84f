"""Web servers, and stand-ins for the Hub, GCS and Azure."""

import base64
import hashlib
import hmac
import os
import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
import shardlens as sl
from proxy import Answer, Proxy, refusal
from stores import epoch, files, loader, script

NO_CLOUD = {"instance_metadata": False}


@pytest.fixture
def expected(varied):
    return epoch(loader(sl.Dataset(varied)))


def test_nginx_serves_a_dataset_also_behind_a_redirect(nginx, web, varied, expected):
    path = nginx.publish(varied)
    direct = f"http://127.0.0.1:{nginx.port}"
    assert epoch(loader(sl.Dataset(f"{direct}/{path}/"))) == expected
    web.rule = lambda request: Answer(
        302, headers={"location": direct + request.target}
    )
    assert epoch(loader(sl.Dataset(f"{web.url}/{path}"))) == expected


def test_https_needs_a_certificate_that_is_trusted(nginx, web, varied):
    url = f"https://127.0.0.1:{nginx.secure_port}/{nginx.publish(varied)}"
    code = "print(sl.Dataset(sys.argv[1])[9]['key'])"
    trusting = os.environ | {"SSL_CERT_FILE": str(nginx.certificate)}
    assert script(code, url, env=trusting).communicate()[0] == "class-0/027.jpg\n"
    with pytest.raises(ConnectionError, match="certificate"):
        sl.Dataset(url)


def test_the_hub_is_asked_once_for_each_file_until_its_answer_expires(
    nginx, web, varied, expected, monkeypatch
):
    path, signature = nginx.publish(varied), "first"
    folder = "/datasets/lab/birds/resolve/v2/train.shards/"

    def hub(request):
        name = request.target.rpartition("/")[2]
        if request.headers.get("authorization") != "Bearer hf_secret":
            return Answer(401, headers={"x-error-code": "RepoNotFound"})
        if not request.target.startswith(folder):
            return None
        if name == "manifest.json":
            return Answer(307, headers={"location": f"/{path}/{name}"})
        assert "range" not in request.headers
        return Answer(302, headers={"location": f"{cdn.url}/{path}/{name}?{signature}"})

    def resolves():
        return sum(it.target.startswith(folder) for it in web.requests)

    url, web.rule = "hf://datasets/lab/birds@v2/train.shards", hub
    with Proxy(nginx.port).running() as cdn:
        cdn.rule = lambda it: None if it.target.endswith(signature) else Answer(403)
        with pytest.raises(PermissionError, match="HF_TOKEN"):
            sl.Dataset(url)
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        web.requests.clear()
        dataset = sl.Dataset(url)
        assert epoch(loader(dataset)) == expected and resolves() == len(files(varied))
        signature = "second"
        assert epoch(loader(dataset)) == expected
        assert resolves() == 2 * len(files(varied)) - 2
        assert not any("authorization" in it.headers for it in cdn.requests)


def test_google_gets_a_bearer_token_at_its_xml_api(nginx, web, varied, expected):
    nginx.publish(varied, "gs-bucket/train.shards")
    web.rule = lambda request: (
        None
        if request.headers.get("authorization") == "Bearer ya29.secret"
        else refusal(401, "AuthenticationRequired")
    )
    url, storage = "gs://gs-bucket/train.shards", NO_CLOUD | {"endpoint": web.url}
    dataset = sl.Dataset(url, storage=storage | {"token": "ya29.secret"})
    assert epoch(loader(dataset)) == expected
    with pytest.raises(PermissionError, match="401 AuthenticationRequired"):
        sl.Dataset(url, storage=storage | {"anonymous": True})


class Azure:
    """Get Blob by nginx, Put Blob, Put Block and Put Block List, under a shared key."""

    KEY = b"the account's key"
    SIGNED = (
        *("content-encoding", "content-language", "content-length", "content-md5"),
        *("content-type", "date", "if-modified-since", "if-match", "if-none-match"),
        *("if-unmodified-since", "range"),
    )

    def __init__(self, root):
        self.root, self.blocks = root, {}

    def is_allowed(self, request, path, query):
        headers = {name: it for name, it in request.headers.items() if it != "0"}
        lines = [request.method, *(headers.get(name, "") for name in self.SIGNED)]
        lines += [f"{it}:{headers[it]}" for it in sorted(headers) if "x-ms-" in it]
        lines += [f"/me{path}", *(f"{it}:{query[it]}" for it in sorted(query))]
        digest = hmac.digest(self.KEY, "\n".join(lines).encode(), "sha256")
        signed = f"SharedKey me:{base64.b64encode(digest).decode()}"
        return query.get("sig") == "a+b" or headers.get("authorization") == signed

    def __call__(self, request):
        _, _, path, query, _ = urlsplit(request.target)
        query, body = dict(parse_qsl(query)), request.body
        if not self.is_allowed(request, path, query):
            return Answer(403, headers={"x-ms-error-code": "AuthenticationFailed"})
        if request.method == "GET":
            return None
        md5 = base64.b64decode(request.headers["content-md5"])
        if md5 != hashlib.md5(body).digest():
            return Answer(400)
        if query.get("comp") == "block":
            self.blocks[query["blockid"].encode()] = body
            return Answer(201)
        if query.get("comp") == "blocklist":
            body = b"".join(map(self.blocks.pop, re.findall(rb"<Latest>(.*?)<", body)))
        elif request.headers.get("x-ms-blob-type") != "BlockBlob":
            return Answer(400)
        (file := self.root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body)
        return Answer(201)


@pytest.mark.parametrize(
    "identity",
    [
        {"account_key": base64.b64encode(Azure.KEY).decode()},
        {"sas_token": "?sig=a%2Bb"},
    ],
    ids=["key", "sas"],
)
def test_azure_is_written_and_read(nginx, web, tmp_path, identity):
    rows = np.random.default_rng(0).random((1100, 1024))
    with sl.Writer(tmp_path / "packed") as writer:
        writer.add("a", rows=rows)
    web.rule, path = Azure(nginx.root), f"container/{tmp_path.name}"
    storage = NO_CLOUD | {"endpoint": web.url, "account": "me"}
    sl.copy(tmp_path / "packed", f"az://{path}", storage=storage | identity)
    assert files(nginx.root / path) == files(tmp_path / "packed")
    assert (
        sl.Dataset(f"az://{path}", storage=storage | identity)[0]["rows"] == rows
    ).all()
    with pytest.raises(PermissionError, match="AuthenticationFailed"):
        sl.Dataset(f"az://{path}", storage=storage | {"account_key": "b3RoZXI="})
