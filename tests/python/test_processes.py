"""Signals, forks, exits and imports."""

import ctypes
import multiprocessing
import os
import re
import socket
import sys
import threading
import time

import numpy as np
import pytest
from launching import (
    PROGRAM,
    ROOT,
    as_workers,
    await_post,
    command_for,
    interrupted,
    post,
    run,
    write_overlay,
)

import fedcomm
from fedcomm import _handle, _library


def open_alone():
    with interrupted():
        fedcomm.open()
    with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))):
        pass


def test_ctrl_c_ends_opening_and_frees_the_port(tmp_path):
    run(PROGRAM, "init", write_overlay(tmp_path, 2), "--dir", tmp_path / "fleet")
    overlay = tmp_path / "fleet/overlay.yaml"
    port = re.search(r"127\.0\.0\.1:(\d+)", overlay.read_text())[1]
    shared = {"PORT": port, "RANK": "0", "WORLD_SIZE": "2", "FEDCOMM_CONNECT_TIMEOUT": "1000"}
    command = command_for(open_alone)
    run(*command, FEDCOMM_OVERLAY=str(overlay), FEDCOMM_KEY=str(overlay.parent), **shared)
    run(*command, FEDCOMM_RENDEZVOUS=f"127.0.0.1:{port}", FEDCOMM_SECRET="s" * 32, **shared)


@as_workers(3)
def test_ctrl_c_ends_calls_and_peers_hear_of_it(comm):
    calls = [comm.sync, lambda: comm.allreduce(np.ones(9)), lambda: comm.average(np.ones(9))]
    if comm.rank == 0:
        for call in calls:
            with interrupted():
                call()
        comm.close()
        post("left")
    else:
        await_post("left")
        for call in calls:
            with pytest.raises(fedcomm.CancelledError, match="w0"):
                call()
        with pytest.raises(fedcomm.PeerLostError, match="w0"):
            comm.barrier()


@as_workers(2)
def test_an_interrupt_that_outlasts_its_grace_cancels_no_later_call(comm):
    """C takes longer to give up than Python waits, and so ends with nobody watching."""
    if comm.rank == 0:
        _handle.GRACE = 0
        with interrupted():
            comm.sync()
        with comm._handle._lock:
            post("interrupted")
    else:
        await_post("interrupted")
        with pytest.raises(fedcomm.CancelledError, match="w0"):
            comm.sync()
        time.sleep(0.3)
    assert comm.split(0).size == 2


@as_workers(2)
def test_forked_children_leave_the_parent_alone(comm):
    for _ in range(3):
        request = comm.iaverage(np.full(10, float(comm.rank)))
        if not (child := os.fork()):
            with pytest.raises(fedcomm.Error, match="forked child"):
                comm.barrier()
            with pytest.raises(fedcomm.Error, match="forked child"):
                request.wait()
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0 and request.wait()[0] == 0.5


@as_workers(2)
def test_closing_ends_another_threads_wait(comm):
    if comm.rank == 0:
        request = comm.ibarrier()
        threading.Timer(0.1, comm.close).start()
        with pytest.raises(fedcomm.CancelledError, match="closed"):
            request.wait()
        post("closed")
    else:
        await_post("closed")


@as_workers(3)
def test_exit_without_closing():
    comm = fedcomm.open()
    assert comm.allreduce(np.ones(1 << 20))[-1] == 3
    comm.iaverage(np.ones(1 << 20))


@as_workers(2)
def test_a_failing_worker_does_not_wait_for_its_peers(comm):
    comm.subset([0, 1]).barrier()
    if comm.rank == 0:
        with pytest.raises(KeyError), comm:
            raise KeyError
        post("gone")
    await_post("gone")
    comm._handle.is_hurried = True


def broadcast_late():
    comm = fedcomm.open()
    if comm.rank:
        threading.Event().wait(1.5)
    assert comm.broadcast(np.array(comm.rank + 5)) == 5


@as_workers(2, FEDCOMM_PEER_TIMEOUT="2")
def test_children_of_multiprocessing_close_too():
    child = multiprocessing.get_context("fork").Process(target=broadcast_late)
    child.start()
    child.join()
    assert child.exitcode == 0


@as_workers(2, FEDCOMM_PEER_TIMEOUT="1.5")
def test_a_worker_that_holds_the_gil_stays_a_member(comm):
    if comm.rank:
        ctypes.PyDLL(None).sleep(8)
    comm.barrier()


def test_errors_name_their_cause(monkeypatch):
    monkeypatch.delenv("FEDCOMM_OVERLAY", raising=False)
    with pytest.raises(fedcomm.ConfigError, match="FEDCOMM_OVERLAY is not set") as caught:
        fedcomm.open()
    assert caught.exconly().startswith("fedcomm.ConfigError: ")


def test_the_structs_are_those_of_the_header(tmp_path):
    checks = []
    for name in ("Config", "Report", "Options", "Buffer", "State", "Tensor", "Round"):
        struct, c_name = getattr(_library, name), f"fedcomm_{name.lower()}"
        checks.append(f"sizeof({c_name}) == {ctypes.sizeof(struct)}")
        for field, _ in struct._fields_:
            checks.append(f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}")
    source = tmp_path / "layout.c"
    source.write_text(
        "#include <fedcomm.h>\n" + "".join(f'_Static_assert({c}, "");\n' for c in checks)
    )
    run("cc", "-fsyntax-only", f"-I{ROOT}/libfedcomm/include", source)
    assert f'\nversion = "{fedcomm.__version__}"' in (ROOT / "pyproject.toml").read_text()
