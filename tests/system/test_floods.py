"""Garbage and floods at a node's port neither disturb its calls nor take much of its memory."""

import collections
import contextlib
import random
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster import MIB, Team, call, wait_until
from proxy import COMMAND, LONG, MORE, Proxy, frame

# Above what the node held before. MOST_OPEN unfinished commands that nobody cut would hold 123 MiB.
MEMORY_BOUND = 64 * MIB
SECONDS = 1.5
MOST_CONNECTIONS, MOST_OPEN = 20_000, 500

GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00PLAIN").ljust(64, b"\0")
READY = frame(COMMAND, b"\x05READY\x0bSocket-Type\0\0\0\x06ROUTER")
LARGE_PARTS = frame(MORE, bytes(200_000)) * 5
TINY_PARTS = frame(MORE, b"") * 500_000
rng = random.Random(6)


def hello(password):
    return frame(COMMAND, b"\x05HELLO\x01-" + bytes([len(password)]) + password)


def connections(port):
    """As many as the time allows. The latest stay open."""
    held, end = collections.deque(), time.monotonic() + SECONDS
    try:
        for _ in range(MOST_CONNECTIONS):
            if time.monotonic() > end:
                return
            held.append(socket.socket())
            held[-1].settimeout(SECONDS)
            held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            if held[-1].connect_ex(("127.0.0.1", port)) == 0:
                yield held[-1]
            if len(held) > MOST_OPEN:
                held.popleft().close()
    finally:
        for connection in held:
            connection.close()


def flood(port, opening, endless=b""):
    """Each connection sends `opening()`, and then `endless` until the node cuts it."""
    count = 0
    for connection in connections(port):
        count += 1
        end = time.monotonic() + SECONDS
        with contextlib.suppress(OSError):
            connection.sendall(opening())
            while endless and time.monotonic() < end:
                connection.sendall(endless)
    return count


def command_of(size):
    return GREETING + bytes([COMMAND | LONG]) + size.to_bytes(8, "big")


FLOODS = {
    "idle connections": [lambda: b""],
    "garbage": [lambda: rng.randbytes(rng.randrange(1, 5000))],
    "garbage after a greeting": [lambda: GREETING + rng.randbytes(rng.randrange(1, 5000))],
    "endless garbage": [lambda: GREETING, rng.randbytes(MIB)],
    "false passes": [lambda: GREETING + hello(rng.randbytes(108))],
    "oversized commands": [lambda: command_of(1 << rng.randrange(19, 64)), bytes(MIB)],
    "unfinished commands": [lambda: command_of(260_000) + bytes(259_000)],
    "endless multipart": [lambda: GREETING + hello(rng.randbytes(108)) + READY, LARGE_PARTS],
    "endless multipart with no gate": [
        lambda: GREETING.replace(b"PLAIN", b"NULL\0") + READY,
        LARGE_PARTS,
    ],
    "endless multipart in ZMTP 2": [lambda: GREETING[:10] + b"\x01\x06\0\0", LARGE_PARTS],
    "endless multipart in ZMTP 1": [lambda: b"\x01\0", b"\x02\x01x" * 100_000],
}


def withstand(team, sanitizers, *attack):
    """Calls go on during the attack, which is on team[1]. Returns what the attack does."""
    steps = [call("allreduce", 200_000), call("alltoall", 10)]
    team.do(*steps * 3)
    before = team[1].peak_memory()
    with ThreadPoolExecutor(1) as pool:
        attacking, rounds = pool.submit(*attack), 0
        while not attacking.done():
            team.do(*steps)
            rounds += 1
    team.do(*steps)
    grown = team[1].peak_memory() - before
    print(f"{rounds} rounds, grew by {grown / MIB:.1f} MiB")
    assert sanitizers or grown < MEMORY_BOUND
    assert not any("closed" in node.log.read_text() for node in team), "a peer was cut off"
    return attacking.result()


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood(cluster, sanitizers, kind):
    overlay = cluster.overlay(3)
    assert withstand(cluster.open(overlay), sanitizers, flood, overlay.port("w1"), *FLOODS[kind])


def open_through(cluster, overlay, proxy):
    seen = overlay.changed("w1", address=proxy.address)
    team = Team([cluster.start(seen, "w0"), cluster.start(overlay, "w1")])
    team.expect("ok")
    return team


def replay(port, recordings, endless):
    """Returns those that passed the gate."""
    admitted = []
    for recording, connection in zip(recordings, connections(port), strict=False):
        greeting, pass_, *rest = recording
        end = time.monotonic() + SECONDS
        with contextlib.suppress(OSError):
            connection.sendall(greeting + pass_)
            reply = b""
            while len(reply) < len(greeting) + 10 and (more := connection.recv(4096)):
                reply += more
            if b"WELCOME" in reply:
                admitted.append(recording)
            connection.sendall(b"".join(rest))
            while time.monotonic() < end:
                connection.sendall(endless)
    return admitted


@pytest.mark.parametrize("endless", [LARGE_PARTS, TINY_PARTS], ids=["large", "tiny"])
@pytest.mark.parametrize("frames", [2, 3, 20], ids=["silent", "speaks", "with its frames"])
def test_replayed_handshakes_and_then_an_endless_multipart(cluster, sanitizers, frames, endless):
    """A node remembers the passes of its own run, so those of an earlier run get furthest."""
    switches = {name: {"role": "switch"} for name in ("left", "right")}
    links = [[end, switch] for end in ("w0", "w1") for switch in switches]
    overlay = cluster.overlay({"w0": {"address": None}, "w1": {}, **switches}, links)
    with contextlib.closing(Proxy(overlay.port("w1"))) as proxy:
        team = open_through(cluster, overlay, proxy)
        team.do(call("allreduce", 1000), "close", "open", "close")
        recordings = [record[: 1 + frames] for record in proxy.inward if len(record) > 4]
        team.do("open")
        wait_until(lambda: len(proxy.inward) > len(recordings))
        for node in team:
            node.log.write_text("")
        admitted = withstand(team, sanitizers, replay, overlay.port("w1"), recordings, endless)
        assert admitted
        assert not withstand(team, sanitizers, replay, overlay.port("w1"), admitted, endless)
        cluster.finish()


def test_a_peer_connects_during_a_flood(cluster):
    overlay = cluster.overlay({"w0": {"address": None}, "w1": {}})
    team = Team([cluster.start(overlay, "w1")])
    with ThreadPoolExecutor(1) as pool:
        attacking = pool.submit(flood, overlay.port("w1"), *FLOODS["false passes"])
        time.sleep(SECONDS / 3)
        team.append(cluster.start(overlay, "w0"))
        team.expect("ok")
    assert attacking.result() > 0
    team.do(call("allreduce", 1000))
