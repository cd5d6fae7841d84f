"""Adds delay to a server on 127.0.0.1 for little processor time, since it parses nothing."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Iterator

HOST = "127.0.0.1"


async def _pass_on(source: socket.socket, target: socket.socket, delay: float) -> None:
    loop, buffer = asyncio.get_running_loop(), memoryview(bytearray(256 << 10))
    with contextlib.suppress(OSError):
        while count := await loop.sock_recv_into(source, buffer):
            if delay:
                await asyncio.sleep(delay)
            await loop.sock_sendall(target, buffer[:count])
        target.shutdown(socket.SHUT_WR)


async def _serve(client: socket.socket, upstream: int, delay: float) -> None:
    with client, socket.create_connection((HOST, upstream)) as server:
        for end in (client, server):
            end.setblocking(False)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.gather(
            _pass_on(client, server, delay), _pass_on(server, client, 0)
        )


@contextlib.contextmanager
def delayed(upstream: int, delay: float) -> Iterator[str]:
    """Yields its URL. It suits requests without a body, which come in one piece."""
    stop = threading.Event()

    async def serve() -> None:
        loop, tasks = asyncio.get_running_loop(), []
        while not stop.is_set():
            client, _ = await loop.sock_accept(listener)
            tasks.append(loop.create_task(_serve(client, upstream, delay)))

    with socket.create_server((HOST, 0), backlog=1024) as listener:
        listener.setblocking(False)
        thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        thread.start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}"
        finally:
            stop.set()
            socket.create_connection(listener.getsockname()).close()
            thread.join()
