"""One pass over a loader that has Python steps."""

import os
import queue
import threading
import time
import weakref
from typing import Any

from numpy.typing import NDArray

from . import _native, _parcel
from ._delivery import Delivery
from ._maker import Maker
from ._worker import Worker


class _Crew:
    """Worker k makes batches k, k + n and so on. A thread takes them over in that order."""

    def __init__(self, maker: Maker, requests: list[str], count: int) -> None:
        self.process, self.outstanding, self._turn = os.getpid(), 0, 0
        self._expected: queue.SimpleQueue[Worker | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._workers: list[Worker] = []
        thread = threading.Thread(
            target=_collect,
            args=(self._expected, self._done),
            name="shardlens-collect",
            daemon=True,
        )
        self.stop = weakref.finalize(
            self, _stop, self.process, self._workers, self._expected, thread
        )
        for request in requests:
            if len(self._workers) < count:
                self._workers.append(Worker(maker))
            self._order(request, count)
        thread.start()

    def _order(self, request: str, count: int) -> None:
        worker = self._workers[self._turn % count]
        self._turn, self.outstanding = self._turn + 1, self.outstanding + 1
        self._expected.put(worker)
        worker.order(request)

    def order(self, request: str) -> None:
        self._order(request, len(self._workers))

    def take(self) -> Any:
        """What a worker gave, or the exception in its place."""
        outcome = self._done.get()
        self.outstanding -= 1
        return outcome


def _collect(
    expected: "queue.SimpleQueue[Worker | None]", done: "queue.SimpleQueue[Any]"
) -> None:
    while worker := expected.get():
        try:
            done.put(worker.collect())
        except BaseException as error:  # noqa: BLE001
            done.put(error)


def _stop(
    process: int,
    workers: list[Worker],
    expected: "queue.SimpleQueue[Worker | None]",
    thread: threading.Thread,
) -> None:
    if process != os.getpid():
        return
    for worker in workers:
        worker.kill()
    expected.put(None)
    if thread is threading.current_thread():
        # The garbage collector has run here, perhaps within `collect`.
        threading.Thread(
            target=_stop, args=(process, workers, expected, thread)
        ).start()
        return
    if thread.is_alive():
        thread.join()
    for worker in workers:
        worker.close()


class PythonPass:
    """The library's pass decides the batches and counts them. Workers make them."""

    def __init__(
        self,
        native: _native.Pass,
        maker: Maker,
        deliver: Delivery,
        replacements: list[dict[str, Any]],
        workers: int,
        prefetch: int,
    ) -> None:
        self._native, self._maker, self._deliver = native, maker, deliver
        self._replacements, self._workers = replacements, workers
        self._ahead = workers + prefetch
        self._crew: _Crew | None = None

    def rewind(self) -> None:
        self._native.rewind()

    def upcoming(self) -> NDArray[Any] | None:
        return self._native.upcoming()

    def skip_batch(self) -> None:
        if self._crew and self._crew.process == os.getpid() and self._crew.outstanding:
            self._crew.take()
        self._native.skip_batch()

    def __iter__(self) -> "PythonPass":
        return self

    def __next__(self) -> Any:
        start = time.perf_counter()
        try:
            if (request := self._native.request(0)) is None:
                self._native.confirm()
                raise StopIteration
            outcome = self._take() if self._workers else self._make(request)
            rest, buffers, replacements, seconds = outcome
            batch = _parcel.unpack(rest, buffers, self._deliver)
            # The sampler may raise, and then this batch must not count as given.
            if self._crew and not self._keep_busy(self._crew, taken=1):
                self._dismiss()
            self._native.confirm()
        except BaseException:
            self._dismiss()
            raise
        self._replacements += replacements
        self._maker.add({**seconds, "waiting": time.perf_counter() - start})
        return batch

    def _make(self, request: str) -> Any:
        made = self._maker.make_here(request)
        buffers = [*map(self._maker.native.receive, made.arrays)]
        return made.rest, buffers, made.replacements, {}

    def _take(self) -> Any:
        if self._crew is None or self._crew.process != os.getpid():
            requests = filter(None, map(self._native.request, range(self._ahead)))
            self._crew = _Crew(self._maker, list(requests), self._workers)
        self._keep_busy(self._crew)
        if isinstance(outcome := self._crew.take(), BaseException):
            raise outcome
        return outcome

    def _keep_busy(self, crew: _Crew, taken: int = 0) -> bool:
        """Returns whether any batch is left."""
        while crew.outstanding < self._ahead and (
            request := self._native.request(taken + crew.outstanding)
        ):
            crew.order(request)
        return crew.outstanding > 0

    def _dismiss(self) -> None:
        if self._crew:
            self._crew.stop()
        self._crew = None
