"""What someone on the path can do: see no tensor, and never cause a wrong result."""

import random

import pytest
from cluster import MIB, Team, call, chain
from proxy import Cut, Proxy

BULK = 2000  # bytes; larger frames hold tensors


@pytest.fixture(params=["neighbours", "through a relay"])
def tapped(request, cluster):
    """Two workers, and a proxy that carries all of w0's traffic."""
    between = {"relay": {"role": "relay"}} if request.param != "neighbours" else {}
    nodes = {"w0": {"address": None}, **between, "w1": {}}
    overlay = cluster.overlay(nodes, chain(*nodes))
    target = list(nodes)[1]
    proxy = Proxy(overlay.port(target))
    request.addfinalizer(proxy.close)
    settings = {"peer_timeout": 4}
    for name in between:
        cluster.start(overlay, name, **settings)
    seen = overlay.changed(target, address=proxy.address)
    team = Team([cluster.start(seen, "w0", **settings), cluster.start(overlay, "w1", **settings)])
    team.expect("ok")
    return team, proxy


def test_a_capture_holds_no_tensor_bytes(tapped, algorithms):
    team, proxy = tapped
    for collective, algorithm in algorithms:
        settings = {"type": "u8", "data": "text", "algorithm": algorithm}
        team.do(call(collective, 32, **settings), call(collective, MIB // 2, **settings))
    for direction in (proxy.inward, proxy.outward):
        capture = b"".join(frame for connection in direction for frame in connection)
        assert len(capture) > len(algorithms) * MIB // 2
        assert b"confiden" not in capture and b"relay" not in capture
        # The tensors repeat every 16 bytes, or are zeros: a reused key stream would repeat too.
        frames = [frame for connection in direction for frame in connection if len(frame) > BULK]
        pieces = [frame[i : i + 16] for frame in frames for i in range(16, len(frame) - 16, 16)]
        assert len(set(pieces)) == len(pieces)


def flip(frame, position):
    changed = bytearray(frame)
    changed[position] ^= 0x10
    return bytes(changed)


def cut(frame, earlier, rng):
    raise Cut(frame[: rng.randrange(len(frame))])


# Each takes a frame and the earlier ones of both directions. Bytes 0 to 8 are ZeroMQ's.
HARMS = {
    "flip in a header": lambda frame, earlier, rng: flip(frame, rng.randrange(9, 40)),
    "flip in a body": lambda frame, earlier, rng: flip(frame, -rng.randrange(1, 1000)),
    "flip in the length": lambda frame, earlier, rng: flip(frame, 8),
    "repeat": lambda frame, earlier, rng: frame + frame,
    "replay": lambda frame, earlier, rng: rng.choice(earlier),
    "drop": lambda frame, earlier, rng: b"",
    "cut": cut,
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_frame_gives_the_right_result_or_an_error(request, tapped, harm):
    team, proxy = tapped
    rng, earlier, due = random.Random(harm), [], {}

    def meddle(frame, inward):
        if len(frame) < BULK:
            return frame
        if inward in due and len(earlier) >= due[inward]:
            del due[inward]
            return HARMS[harm](frame, earlier, rng)
        earlier.append(frame)
        return frame

    proxy.meddle = meddle
    # A relay cannot check what is sealed end to end, so it cannot ask for it again.
    recoverable = "neighbours" in request.node.name or harm != "flip in a body"
    for turn in range(6):
        due[turn % 2 == 0] = len(earlier) + rng.randint(1, 3)
        team.send(call("alltoall" if turn % 3 else "allreduce", MIB // 4, seed=turn))
        answers = [worker.answer() for worker in team]  # which fails on a wrong element
        assert not due
        for answer in answers:
            if answer.status != "ok":
                assert not recoverable, answer.error
                answer.expect("security", "changed")
        assert recoverable or any(answer.status != "ok" for answer in answers)
    assert not recoverable or len(proxy.inward) > 1, "the harm went unnoticed"
    team.do(call("allreduce", 100_000))


@pytest.mark.parametrize("tapped", ["neighbours"], indirect=True)
def test_a_path_that_harms_every_frame_ends_the_call(tapped):
    team, proxy = tapped
    proxy.meddle = lambda frame, inward: flip(frame, -1) if len(frame) > BULK else frame
    team.send(call("allreduce", MIB))
    for worker in team:
        answer = worker.answer(patience=30)
        assert answer.status in ("security", "peer_lost") and "changed" in answer.error
