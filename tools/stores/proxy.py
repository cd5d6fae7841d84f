"""An HTTP proxy on 127.0.0.1 that adds delay and faults, and notes each request."""

import asyncio
import contextlib
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

HOST = "127.0.0.1"


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def is_payload(self) -> bool:
        return ".shard" in self.target.rpartition("/")[2] and self.method == "GET"


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


Fault = Literal["reset", "stall", "cut", "stall midway", "short", "flip"]
# It may change the request. None passes that on.
Rule = Callable[[Request], Answer | Fault | None]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def refusal(status: int, code: str, **headers: str) -> Answer:
    body = f"<Error><Code>{code}</Code></Error>".encode()
    return Answer(status, body, {it.replace("_", "-"): headers[it] for it in headers})


def limited(rate: float) -> Rule:
    """Answers as S3 does beyond so many requests a second."""
    allowance, last = rate, time.monotonic()

    def rule(_: Request) -> Answer | None:
        nonlocal allowance, last
        allowance = min(rate, allowance + rate * (time.monotonic() - last))
        last = time.monotonic()
        if allowance < 1:
            return refusal(503, "SlowDown")
        allowance -= 1
        return None

    return rule


async def _read_head(reader: asyncio.StreamReader) -> tuple[list[str], dict[str, str]]:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
    pairs = (line.partition(":") for line in lines)
    return first.split(" ", 2), {it[0].lower(): it[2].strip() for it in pairs}


async def _read_body(reader: asyncio.StreamReader, headers: dict[str, str]) -> bytes:
    if headers.pop("transfer-encoding", None) is None:
        return await reader.readexactly(int(headers.get("content-length", 0)))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readline()
    return body


def _head(first: str, headers: dict[str, str]) -> bytes:
    lines = (f"{name}: {value}" for name, value in headers.items())
    return "\r\n".join([first, *lines, "", ""]).encode()


class Proxy:
    def __init__(self, upstream: int, delay: float = 0) -> None:
        self.upstream, self.delay = upstream, delay
        self.rule: Rule = lambda request: None
        self.requests: list[Request] = []
        self.sent = self.most_at_once = self._at_once = 0
        self._listener = socket.create_server((HOST, 0), backlog=1024)
        self.url = f"http://{HOST}:{self._listener.getsockname()[1]}"

    @contextlib.contextmanager
    def running(self) -> Iterator["Proxy"]:
        """Serves on a thread of its own."""
        stop = threading.Event()

        async def serve() -> None:
            server = await asyncio.start_server(
                self._serve, sock=self._listener, limit=1 << 20, backlog=1024
            )
            while not stop.is_set():
                await asyncio.sleep(0.02)
            server.close()

        thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        upstream = await asyncio.open_connection(HOST, self.upstream, limit=1 << 20)
        try:
            while await self._exchange((reader, writer), upstream):
                await writer.drain()
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()
            upstream[1].close()

    async def _ask(self, request: Request, upstream: Streams) -> Answer:
        first = f"{request.method} {request.target} HTTP/1.1"
        upstream[1].write(_head(first, request.headers) + request.body)
        status = 100
        while status == 100:
            (_, code, *_), headers = await _read_head(upstream[0])
            status = int(code)
        if request.method == "HEAD":
            return Answer(status, b"", headers)
        return Answer(status, await _read_body(upstream[0], headers), headers)

    async def _exchange(self, client: Streams, upstream: Streams) -> bool:
        """Returns whether the connection stays open."""
        (method, target, _), headers = await _read_head(client[0])
        request = Request(method, target, headers, await _read_body(client[0], headers))
        self.requests.append(request)
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await asyncio.sleep(self.delay)
        self._at_once -= 1
        verdict, writer = self.rule(request), client[1]
        if verdict == "reset":
            linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(*linger)
        elif verdict == "stall":
            await client[0].read()
        else:
            is_own = isinstance(verdict, Answer)
            answer = verdict if is_own else await self._ask(request, upstream)
            assert isinstance(answer, Answer)
            return await self._answer(client, answer, verdict, method == "HEAD")
        return False

    async def _answer(
        self, client: Streams, answer: Answer, fault: object, is_head: bool
    ) -> bool:
        body, half = answer.body, len(answer.body) // 2
        if fault == "flip":
            body = body[:half] + bytes([body[half] ^ 1]) + body[half + 1 :]
        length = {"content-length": str(half if fault == "short" else len(body))}
        headers = length | answer.headers if is_head else answer.headers | length
        if fault in ("cut", "stall midway", "short"):
            body = body[:half]
        client[1].write(_head(f"HTTP/1.1 {answer.status} Answer", headers))
        client[1].write(b"" if is_head else body)
        self.sent += len(body)
        if fault == "stall midway":
            await client[0].read()
        return fault not in ("cut", "stall midway") and "close" not in headers.values()
