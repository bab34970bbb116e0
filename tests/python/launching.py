"""Runs a test's body as every worker of a group, each in a process of its own."""

import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

import fedcomm

PATIENCE = 240  # seconds; only a hang takes this long
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = Path(sysconfig.get_path("scripts"), "fedcomm")


def environment(**variables):
    """Without its bytecode, importing PyTorch takes three times as long."""
    dropped = ("FEDCOMM_", "PYTHONDONTWRITEBYTECODE")
    clean = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    return {**clean, "OMP_NUM_THREADS": "1", "FEDCOMM_PEER_TIMEOUT": "60", **variables}


@contextlib.contextmanager
def started(command, **variables):
    with subprocess.Popen(
        [str(word) for word in command],
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, **variables):
    with started(command, **variables) as process:
        output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, output
    return output


def command_for(body):
    return [sys.executable, __file__, body.__module__, body.__name__]


def write_overlay(folder, workers, **fields):
    nodes = [{"name": f"w{rank}"} for rank in range(workers)] + fields.pop("others", [])
    path = Path(folder, "sites.yaml")
    path.write_text(json.dumps({"fedcomm": 1, "nodes": nodes, **fields}))
    return path


def as_workers(count, overlay=None, **variables):
    """The body takes a communicator. `overlay` has more fields, and `others` more nodes."""

    def decorate(body):
        def test():
            with tempfile.TemporaryDirectory() as folder:
                sites = write_overlay(folder, count, **(overlay or {}))
                command = [PROGRAM, "run", "--overlay", sites, "--", *command_for(body)]
                assert run(*command, SCRATCH=folder, **variables).count("[done]") >= 1

        test.body = body
        return test

    return decorate


def post(name):
    Path(os.environ["SCRATCH"], name).touch()


def await_post(name):
    while not Path(os.environ["SCRATCH"], name).exists():
        time.sleep(0.01)


@contextlib.contextmanager
def interrupted():
    """A hang fails the test."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        yield
    except KeyboardInterrupt:
        return
    raise AssertionError("it ended without a KeyboardInterrupt")


def crash():
    """Peers see it as a kill, but the launcher sees no failure."""
    os._exit(0)


if __name__ == "__main__":
    function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
    if hasattr(function, "body") and function.body.__code__.co_argcount:
        with fedcomm.open() as comm:
            function.body(comm)
    else:
        getattr(function, "body", function)()
    print("[done]")
