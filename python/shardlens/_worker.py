"""One forked process that makes batches, and hands them over in shared memory."""

import contextlib
import gc
import mmap
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
from multiprocessing import Pipe
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._maker import Maker
from .errors import WorkerError

# A process that the worker has started can keep its pipe open, so its end is looked for.
_PATIENCE = 0.1
_DEBUG = "pass num_threads=0 to run the steps in this process"


class WorkerTraceback(Exception):
    """Where an exception was raised in a worker."""


class _Mailbox:
    """Memory that both processes map. It is no file in /dev/shm, whose size may be small."""

    def __init__(self) -> None:
        if hasattr(os, "memfd_create"):
            self._file = open(os.memfd_create("shardlens"), "r+b", buffering=0)  # noqa: SIM115
        else:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._bytes: NDArray[np.uint8] = np.zeros(0, np.uint8)

    def slots(
        self, sizes: list[int], *, may_grow: bool = False
    ) -> list[NDArray[np.uint8]]:
        ends = np.cumsum([0, *sizes]).tolist()
        if ends[-1] > len(self._bytes):
            if may_grow:
                self._file.truncate(ends[-1] * 5 // 4)
            self._bytes = np.frombuffer(mmap.mmap(self._file.fileno(), 0), np.uint8)
        return [
            self._bytes[end - size : end]
            for size, end in zip(sizes, ends[1:], strict=True)
        ]

    def close(self) -> None:
        self._bytes = np.zeros(0, np.uint8)
        self._file.close()


class Worker:
    """It is forked, so that functions need no pickling and scripts no guard."""

    def __init__(self, maker: Maker) -> None:
        self._maker, self._mailbox = maker, _Mailbox()
        self._lock = threading.Lock()
        self._end: str | None = None
        (self._line, theirs), (free, self._free) = Pipe(), Pipe(duplex=False)
        parent = os.getpid()
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._serve(parent, theirs, free)
        theirs.close()
        free.close()
        self._send(self._free, None)

    def order(self, request: str) -> None:
        self._send(self._line, request)

    @staticmethod
    def _send(pipe: Any, message: object) -> None:
        # If the worker has died, `collect` says so.
        with contextlib.suppress(ConnectionError):
            pipe.send(message)

    def collect(
        self,
    ) -> tuple[bytes, list[_native.Buffer], list[dict[str, Any]], dict[str, float]]:
        """The next batch in the loader's own memory, with its replacements and times."""
        try:
            while not self._line.poll(_PATIENCE):
                if self._reap(os.WNOHANG):
                    raise EOFError
            failure, rest, sizes, replacements, seconds = self._line.recv()
        except (EOFError, ConnectionError):
            raise WorkerError(
                f"a worker for the Python steps {self._reap(0)}"
            ) from None
        buffers = [*map(self._maker.native.receive, self._mailbox.slots(sizes))]
        self._send(self._free, None)
        if failure:
            raise pickle.loads(rest) from WorkerTraceback(failure)
        return rest, buffers, replacements, seconds

    def _reap(self, options: int) -> str | None:
        """How the process has ended, if it has."""
        with self._lock:
            try:
                if self._end is None and (found := os.waitpid(self._pid, options))[0]:
                    self._end = _describe_end(os.waitstatus_to_exitcode(found[1]))
            except ChildProcessError:
                self._end = f"has ended; {_DEBUG}"
            return self._end

    def kill(self) -> None:
        if self._end is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def close(self) -> None:
        """It has been killed, and nothing collects from it."""
        self._reap(0)
        for resource in (self._line, self._free, self._mailbox):
            resource.close()

    def _serve(self, parent: int, line: Any, free: Any) -> NoReturn:
        try:
            _settle_in(parent)
            while True:
                self._answer(line.recv(), line, free)
        except (EOFError, ConnectionError):
            pass
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
        finally:
            # The parent's exit handlers and open files are not this process's to touch.
            os._exit(1)

    def _answer(self, request: str, line: Any, free: Any) -> None:
        before, failure = self._maker.seconds(), ""
        try:
            made = self._maker.make(request)
            rest, arrays, replacements = made.rest, made.arrays, made.replacements
        except BaseException as error:  # noqa: BLE001
            (failure, rest), arrays, replacements = _pack_error(error), [], []
        _flush()
        free.recv()
        sizes = [len(array) for array in arrays]
        for slot, array in zip(
            self._mailbox.slots(sizes, may_grow=True), arrays, strict=True
        ):
            slot[:] = array
        seconds = {
            name: it - before[name] for name, it in self._maker.seconds().items()
        }
        line.send((failure, rest, sizes, replacements, seconds))


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _settle_in(parent: int) -> None:
    # Collecting the parent's garbage would copy its pages, and free its CUDA tensors.
    gc.freeze()
    _native.become_worker(parent)
    # Signals reach the whole group, and are the parent's to answer, as with a checkpoint.
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(
                number, signal.SIG_IGN if number != signal.SIGCHLD else signal.SIG_DFL
            )
    # Their pools of threads have not survived the fork, and the other cores have workers.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(0)


def _pack_error(error: BaseException) -> tuple[str, bytes]:
    """Its traceback, and itself or else one that can be unpickled."""
    notes = getattr(error, "__notes__", [])
    lines = "".join(traceback.format_exception(error)).splitlines()
    text = "\n".join(
        ["in a worker process:", *lines, *(it for it in notes if it not in lines)]
    )
    try:
        copy = pickle.loads(pickle.dumps(error))
        copy = copy if str(copy) == str(error) else None
    except Exception:  # noqa: BLE001
        copy = None
    if copy is None:
        copy = WorkerError(f"{type(error).__name__}: {error}")
    vars(copy)["__notes__"] = notes
    return text, pickle.dumps(copy)


def _describe_end(code: int) -> str:
    if code == -signal.SIGKILL:
        return (
            "was killed, as the system does when memory runs out; lower num_threads, "
            "prefetch or batch_size"
        )
    cause = f"the signal {signal.strsignal(-code)!r}" if code < 0 else f"status {code}"
    return f"has ended with {cause}; to find the cause, {_DEBUG}"
