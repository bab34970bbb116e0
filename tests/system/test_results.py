"""Results are right, the same on every peer, and held in bounded memory."""

import itertools
import random
import time

import pytest
from cluster import MIB, OPS, TYPES, call, chain, random_network, wait_until


@pytest.mark.parametrize("workers", range(1, 18))
def test_random_network(cluster, algorithms, workers):
    rng = random.Random(workers)
    team = cluster.open(cluster.overlay(*random_network(workers, seed=workers)))
    for collective, algorithm in rng.sample(algorithms[:-2], 5) + algorithms[-2:]:
        blocks = workers if collective == "alltoall" else 1
        calls = [
            call(
                collective,
                count,
                type=rng.choice(TYPES),
                op=rng.choice(OPS),
                in_place=rng.random() < 0.5,
                algorithm=algorithm,
                skew=rng.randrange(4),
                seed=rng.randrange(1000),
            )
            for count in (0, 1, workers - 1, workers + 1, 1009, 70_001 // blocks)
        ]
        large = call(collective, 2 * MIB // 8 // blocks + 1, type="i64", algorithm=algorithm)
        ran = {answer.algorithm for answer in team.do(*calls, large)}
        assert ran == {algorithm} or (algorithm == "auto" and len(ran) == 1)
    cluster.finish()
    assert all(agent.process.returncode == 0 for agent in cluster.agents)


@pytest.mark.parametrize("in_place", [False, True])
def test_every_type_and_operation(cluster, algorithms, in_place):
    team = cluster.open(cluster.overlay(*random_network(5, seed=21)))
    for (collective, algorithm), type in itertools.product(algorithms, TYPES):
        ops = OPS if collective == "allreduce" else ["sum"]
        settings = {"type": type, "in_place": in_place, "algorithm": algorithm}
        team.do(*(call(collective, 9001, op=op, **settings) for op in ops))


def test_equal_paths_get_several_connections(cluster):
    switches = {name: {"role": "switch"} for name in ("left", "right")}
    links = chain("w0", "left", "w1") + chain("w0", "right", "w1")
    team = cluster.open(cluster.overlay({"w0": {}, "w1": {}, **switches}, links), log="debug")
    wait_until(lambda: team[0].log.read_text().count("with w1 (rank 1) is up") > 1)
    team.do(call("allreduce", 4 * MIB + 1), call("alltoall", 2 * MIB + 1, in_place=True))


@pytest.mark.parametrize("workers", [4, 9])
def test_rounded_results_have_the_same_bits_on_every_peer_and_run(cluster, algorithms, workers):
    overlay = cluster.overlay(*random_network(workers, seed=33))
    calls = [
        call("allreduce", count, type=type, op=op, data="rounded", algorithm=algorithm)
        for collective, algorithm in algorithms
        if collective == "allreduce"
        for count, type, op in [(300_007, "f32", "sum"), (7, "f32", "sum"), (5003, "bf16", "mean")]
    ]
    runs = []
    for window in ("10MiB", "64KiB"):  # which changes the order of arrival
        team = cluster.open(overlay, window=window)
        runs.append([{answer.hash for answer in team.do(step)} for step in calls])
        cluster.finish()
    assert all(len(hashes) == 1 for hashes in runs[0])
    assert runs[0] == runs[1]
    assert len(set.union(*runs[0][::3])) > 1, "the data should show the order of adding"


def test_a_mean_of_halves_neither_overflows_nor_underflows(cluster, algorithms):
    team = cluster.open(cluster.overlay(4, chain("w0", "w1", "w2", "w3")))
    for collective, algorithm in algorithms:
        team.do(call(collective, 2, type="f16", op="mean", data="extreme", algorithm=algorithm))


@pytest.mark.parametrize("workers, seed", [(2, 1), (5, 2), (8, 3)])
def test_windows_of_one_segment_with_calls_in_flight_and_a_late_peer(
    cluster, algorithms, workers, seed
):
    team = cluster.open(cluster.overlay(*random_network(workers, seed)), window=1)
    calls = [
        call(f"i{collective}", count, algorithm=algorithm, in_place=count % 2, seed=count)
        for collective, algorithm in algorithms
        for count in (40_001, 3, 0, 9000)
    ]
    for late in (team[0], team[-1]):
        early = team.without(late)
        early.do(*calls)
        time.sleep(0.3)
        team.without(*early).do(*calls)
        team.do(*["wait"] * len(calls))


@pytest.mark.parametrize(
    "collective, in_place, calls",
    [
        ("allreduce", True, 1),
        ("allreduce", False, 24),
        ("alltoall", True, 1),
        ("alltoall", True, 24),
    ],
)
def test_memory_does_not_grow_with_the_buffers(cluster, sanitizers, collective, in_place, calls):
    if sanitizers:
        pytest.skip("a sanitizer holds memory of its own")
    nodes = {"w0": {}, "w1": {}, "w2": {}, "w3": {}, "hub": {"role": "aggregator"}}
    nodes["relay"] = {"role": "relay"}
    links = chain("w0", "w1", "hub", "w2", "relay", "w3", "w0", "hub")
    team = cluster.open(cluster.overlay(nodes, links))
    total = 192 * MIB
    count = total // 8 // calls // (len(team) if collective == "alltoall" else 1)
    steps = [call(f"i{collective}", count, type="i64", in_place=in_place)] * calls
    # What the others send must not pile up at a worker that is late.
    team.without(team[2]).do(*steps)
    time.sleep(0.3)
    team.without(team[0], team[1], team[3]).do(*steps)
    team.do(*["wait"] * calls)
    for node in cluster.nodes:
        buffers = total * (1 if in_place else 2) if node in team else 0
        held = node.peak_memory() - buffers
        print(f"{node.name} held {held / MIB:.1f} MiB")
        assert held < 64 * MIB, node.name


@pytest.mark.parametrize("mib, root_waits", [(30, False), (192, True)])
def test_a_broadcast_goes_on_without_a_late_worker_in_bounded_memory(
    cluster, sanitizers, mib, root_waits
):
    team = cluster.open(cluster.overlay(4, chain("w0", "w1", "w2", "w3")))
    step = call("broadcast", mib * MIB // 8, type="i64", in_place=True)
    root, late = team[:2]
    team.without(late).send(step)
    finishers = team.without(late, *[root][:root_waits])
    finishers.expect("ok")
    assert sanitizers or late.peak_memory() < 64 * MIB
    late.send(step)
    team.without(*finishers).expect("ok")
    assert sanitizers or all(node.peak_memory() < (mib + 64) * MIB for node in team)


@pytest.mark.slow
@pytest.mark.parametrize(
    "collective, count, type, size",
    [
        ("allreduce", 2**29 + 1, "f32", 4),
        ("allreduce", 2**31 + 1, "u8", 1),
        ("alltoall", 2**28 + 1, "i64", 2 * 8),
    ],
)
def test_a_buffer_over_2_gib(cluster, sanitizers, collective, count, type, size):
    team = cluster.open(cluster.overlay(2))
    team.do(call(collective, count, type=type, in_place=True), patience=900)
    assert sanitizers or all(node.peak_memory() - count * size < 64 * MIB for node in team)
