"""MinIO and nginx on 127.0.0.1, for tests and benchmarks. Neither contacts anything."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).parents[2] / "build/servers/bin"
HOST = "127.0.0.1"
KEY, SECRET, REGION = "tester", "a-secret-that-no-message-shows", "eu-west-1"

# What a client might otherwise find credentials, an endpoint or a proxy in.
_FOREIGN = ("AWS_", "AZURE_", "AZBLOB_", "GOOGLE_", "HF_", "MINIO_")
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log errors.log; {user}
events {{ worker_connections 2048; }}
http {{
    access_log off; sendfile on; keepalive_requests 1000000;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen {host}:{plain}; listen {host}:{secure} ssl; root "{root}";
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location /no-ranges/ {{ alias "{root}/"; max_ranges 0; }}
    }}
}}
"""


def environment(endpoint: str) -> dict[str, str]:
    """This process's, changed so that clients know one S3 server and nothing else."""
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN) and not name.lower().endswith("_proxy")
    }
    return own | {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "HF_ENDPOINT": endpoint,
        "HF_TOKEN_PATH": os.devnull,
    }


def client(endpoint: str, service: str = "s3") -> Any:
    import boto3

    return boto3.Session(KEY, SECRET, region_name=REGION).client(
        service, endpoint_url=endpoint
    )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port: int = probe.getsockname()[1]
        return port


def _answers(port: int, path: str) -> bool:
    try:
        with socket.create_connection((HOST, port), 1) as server:
            server.sendall(f"GET {path} HTTP/1.0\r\nHost: {HOST}\r\n\r\n".encode())
            return server.recv(12)[9:] in (b"200", b"404")
    except OSError:
        return False


@contextmanager
def _running(
    command: list[Any], folder: Path, is_up: Callable[[], bool], **variables: str
) -> Iterator[None]:
    if not Path(command[0]).exists():
        raise RuntimeError(f"{command[0]} is missing; run make build/servers/bin/minio")
    log, deadline = folder / "output.log", time.monotonic() + 60
    with log.open("w") as output:
        variables["HOME"] = str(folder)
        server = subprocess.Popen(command, env=variables, stdout=output, stderr=output)
    try:
        while not is_up():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
            time.sleep(0.05)
        yield
    finally:
        server.kill()
        server.wait()


@contextmanager
def minio(folder: Path) -> Iterator[int]:
    """Yields its port."""
    port = free_port()
    command = [PROGRAMS / "minio", "server", "--quiet", "--address", f"{HOST}:{port}"]
    with _running(
        [*command, folder / "data"],
        folder,
        lambda: _answers(port, "/minio/health/cluster"),
        MINIO_ROOT_USER=KEY,
        MINIO_ROOT_PASSWORD=SECRET,
        MINIO_SITE_REGION=REGION,
        MINIO_UPDATE="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_BROWSER="off",
    ):
        yield port


@contextmanager
def nginx(folder: Path, root: Path) -> Iterator[tuple[int, int]]:
    """Serves `root`, and yields its ports without and with TLS.

    The certificate is `certificate.pem` in `folder`.
    """
    plain, secure = free_port(), free_port()
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests "
        f"-addext subjectAltName=IP:{HOST} -addext basicConstraints=critical,CA:FALSE "
        "-keyout key.pem -out certificate.pem"
    )
    openssl = [str(PROGRAMS / "openssl"), *request.split()]
    subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
    # As root it would look for the group "nobody", which not every system has.
    user = "user root;" if os.geteuid() == 0 else ""
    settings = _NGINX.format(
        user=user, host=HOST, plain=plain, secure=secure, root=root
    )
    (folder / "nginx.conf").write_text(settings)
    program = PROGRAMS.with_name("sbin") / "nginx"
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "errors.log"]
    with _running(command, folder, lambda: _answers(plain, "/absent")):
        yield plain, secure
