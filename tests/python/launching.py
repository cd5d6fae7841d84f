"""Starts a test's script under torchrun, on 127.0.0.1 alone. It is that launcher too."""

import contextlib
import functools
import os
import socket
import subprocess
import sys
from pathlib import Path

from torch import distributed

EXAMPLES = Path(__file__).parents[2] / "examples" / "cluster"
sys.path.insert(0, str(EXAMPLES))

TIMEOUT_SECONDS = 240
ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    # torch looks up host names for its logs; this keeps glibc from asking a server.
    "RES_OPTIONS": "attempts:0",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
# Nothing else is passed on, so no framework finds a scheduler, a cloud or a tracker.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "TMPDIR")


class Stopped(Exception):
    """Ends a run without warning, as a scheduler would."""


def torchrun(*arguments):
    """Runs torchrun, whose store would by itself listen on every interface.

    Stores of one process and port share a server, so torchrun takes over this one.
    """
    from torch.distributed.run import main

    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    _store = distributed.TCPStore(
        host,
        port,
        is_master=True,
        multi_tenant=True,
        master_listen_fd=listener.detach(),
    )
    addresses = [f"--master-addr={host}", f"--master-port={port}"]
    main(["--rdzv-backend=static", f"--local-addr={host}", *addresses, *arguments])


@contextlib.contextmanager
def one_group():
    """Lets scripts that each make and destroy a process group run one after another."""
    leave_group = distributed.destroy_process_group
    distributed.init_process_group = functools.cache(distributed.init_process_group)
    distributed.destroy_process_group = lambda *_, **__: None
    yield
    leave_group()


def launch(processes, script, *arguments, folder, home):
    environment = {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **ENVIRONMENT,
        "HOME": str(home),
    }
    if sys.dont_write_bytecode:
        # Else each process would compile torch again.
        environment["PYTHONPYCACHEPREFIX"] = str(home / "bytecode")
    workers = [f"--nproc-per-node={processes}", script, *arguments]
    log = folder / "log.txt"
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, __file__, *workers],
            cwd=folder,
            env=environment,
            stdout=stream,
            stderr=stream,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(TIMEOUT_SECONDS)
    finally:
        # Killing torchrun would strand its workers; on this signal it ends them.
        process.terminate()
        process.wait(60)
    assert process.returncode == 0, log.read_text()


if __name__ == "__main__":
    torchrun(*sys.argv[1:])
