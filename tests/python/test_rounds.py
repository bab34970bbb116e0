"""Federated rounds among real processes."""

import os
import time

import numpy as np
import pytest
from launching import as_workers, await_post, crash, post
from numpy.testing import assert_allclose

import fedcomm

LINE = {"links": [{"between": [f"w{rank}", f"w{rank + 1}"]} for rank in range(4)]}
HUB = {
    "others": [{"name": "hub", "role": "aggregator"}],
    "links": [{"between": [f"w{rank}", "hub"]} for rank in range(5)],
}


def noise(seed, count=100_000):
    return np.random.default_rng(seed).standard_normal(count, np.float32)


def assert_same_bits(comm, values):
    every = comm.allgather(values.view(np.uint8))[comm.contributors]
    assert (every == every[0]).all()


@as_workers(2)
def test_weights(comm):
    own = np.array([1.0, 2]) + 2 * comm.rank
    with pytest.raises(fedcomm.TooFewError, match="the total weight is zero"):
        comm.average(own, weight=0, out=own)
    assert own[0] == 1 + 2 * comm.rank
    assert comm.average(own, weight=5 * comm.rank).tolist() == [3, 4] and comm.contributors == [1]
    mean = comm.average(
        {"loss": float(comm.rank), "note": "kept", "n": 10 + 4 * comm.rank}, 1 + 2 * comm.rank
    )
    assert mean == {"loss": 0.75, "note": "kept", "n": 13} and comm.report.total_weight == 4


@as_workers(4)
def test_narrow_floats_neither_overflow_nor_underflow(comm):
    extremes = np.array([60000, 2.0**-24], np.float16)
    assert comm.average(extremes, weight=60000).tolist() == extremes.tolist()
    largest = np.full(3, np.finfo(np.float32).min)
    assert_allclose(comm.average(largest, weight=1 + comm.rank / 3), largest, rtol=1e-6)


@as_workers(3)
def test_what_is_not_finite_is_named(comm):
    model = {"good": np.ones(3), "bad": np.full(3, np.nan if comm.rank == 1 else comm.rank, "f4")}
    with pytest.raises(fedcomm.NotFiniteError, match=r"w1 \(rank 1\) has a NaN .* in 'bad'"):
        comm.average(model)
    assert comm.average(model, skip_not_finite=True)["bad"].tolist() == [1, 1, 1]
    assert (comm.contributors, comm.report.not_finite) == ([0, 2], [1])


@as_workers(3)
def test_the_key_that_differs_is_named_on_all(comm):
    is_odd = comm.rank == 2
    for entries, phrase in [
        ({"extra": np.ones(1)} if is_odd else {}, r"w2 \(rank 2\) has the tensor 'extra', and w0"),
        ({"w": np.ones((3, 2) if is_odd else (2, 3))}, r"'w' is 6 f64 of shape \[2, 3\] at w0"),
        ({"w": np.ones(2, "f2" if is_odd else "f4")}, "'w' is 2 f32 .* but 2 f16"),
    ]:
        with pytest.raises(fedcomm.MismatchError, match=phrase):
            comm.average({"a": np.ones(2), **entries})
    entries = [("a", np.array(1.0)), ("b", np.array(2.0))]
    assert comm.average(dict(entries[:: -1 if is_odd else 1])) == {"a": 1, "b": 2}


def compress(comm):
    algorithms = [
        "auto",
        "ring",
        "recursive-doubling",
        "halving-doubling",
        "direct",
        "server",
        "trees",
    ]
    mean = np.mean([noise(rank) for rank in range(comm.size)], 0)
    for algorithm in algorithms:
        comm.average(noise(comm.rank), algorithm=algorithm)
        plain = comm.allreduce(np.array(comm.report.bytes_sent))
        for compression, share, error in [("bf16", 0.52, 0.03), ("int8", 0.28, 0.06)]:
            got = comm.average(
                noise(comm.rank), compression=compression, algorithm=algorithm, name=algorithm
            )
            sent = comm.allreduce(np.array(comm.report.bytes_sent))
            assert algorithm == "auto" or sent < share * plain
            assert_allclose(got, mean, atol=error)
            assert_same_bits(comm, got)
    base = noise(99)
    got = comm.average(
        base + noise(comm.rank), base=base, compression="topk", density=0.01, name="w"
    )
    assert 1000 <= np.count_nonzero(got - base) <= 1001 * comm.size
    assert_same_bits(comm, got)


@as_workers(5, LINE, FEDCOMM_SHM="0")
def test_compression_on_a_line(comm):
    compress(comm)


@as_workers(5, HUB)
def test_compression_through_an_aggregator(comm):
    compress(comm)


@as_workers(2)
def test_error_feedback_stays_with_its_name(comm):
    with pytest.raises(ValueError, match="`name`"):
        comm.average(noise(0), compression="topk")
    comm.average(noise(0), compression="topk", name="a")
    assert not comm.average(0 * noise(0), compression="topk", name="b").any()
    assert comm.average(0 * noise(0), compression="topk", name="a").any()


@as_workers(2)
def test_small_tensors_are_not_compressed(comm):
    model = {"large": noise(comm.rank), "variance": np.array([1e-4, 500], np.float32)}
    for compression in ("bf16", "int8", "topk"):
        assert_allclose(comm.average(model, compression=compression)["variance"], [1e-4, 500], 1e-7)


@as_workers(5, {**HUB, "secure": 4})
def test_an_overlay_that_requires_masks(comm):
    own = noise(comm.rank)
    got = comm.average(own, weight=comm.rank + 1)
    assert_allclose(got, np.average([noise(r) for r in range(5)], 0, range(1, 6)), atol=1e-6)
    assert_same_bits(comm, got)
    for refused in (
        lambda: comm.allreduce(own),
        lambda: comm.reduce(own),
        lambda: comm.scan(own),
        lambda: comm.reduce_scatter(own),
        lambda: comm.gossip(own),
        lambda: comm.average([own], compression="int8"),
    ):
        with pytest.raises(fedcomm.InvalidError, match="the overlay requires secure averages"):
            refused()
    with pytest.raises(fedcomm.TooFewError, match="secure round needs 4 workers, and has 3"):
        comm.average(own, weight=comm.rank > 1)
    with comm.split(comm.rank < 3) as part, pytest.raises(fedcomm.TooFewError, match="needs 4"):
        part.average(own)


@as_workers(5, {**HUB, "voters": ["hub"]}, FEDCOMM_ELASTIC="1", FEDCOMM_PEER_TIMEOUT="8")
def test_secure_rounds_go_on_through_crashes(comm):
    for step in range(4):
        own = {"w": np.full(1_000_000, 10.0**comm.rank, np.float32), "n": comm.rank}
        request = comm.iaverage(own, secure=True)
        if step == comm.rank + 1 and comm.rank < 2:
            request.test(0.02 + 0.03 * comm.rank)
            crash()
        mean, counted = request.wait(), comm.contributors
        assert_allclose(mean["w"], np.mean([10.0**rank for rank in counted]), rtol=1e-5)
        assert abs(mean["n"] - np.mean(counted)) < 0.51
    assert counted == [2, 3, 4]


def lose_the_third_halfway(comm):
    """Rank 1 calls late, so only a part of rank 2's values can have been added by then."""
    own = np.full(4_000_000, [2, 4, 100][comm.rank], np.float32)
    third = comm.allgather(np.array(os.getpid()))[2]
    comm.allreduce(own.copy(), algorithm="ring")
    while comm.rank == 1 and os.path.exists(f"/proc/{third}"):
        time.sleep(0.01)
    request = comm.iallreduce(own, "mean", algorithm="ring")
    if comm.rank == 2:
        assert not request.test(0.2)
        crash()
    return request.wait()


@as_workers(3, FEDCOMM_ELASTIC="1", FEDCOMM_PEER_TIMEOUT="4", FEDCOMM_WINDOW="1MiB")
def test_a_worker_that_dies_halfway_counts_nowhere(comm):
    assert (lose_the_third_halfway(comm) == 3).all() and comm.contributors == [0, 1]


@as_workers(3, FEDCOMM_PEER_TIMEOUT="4", FEDCOMM_WINDOW="1MiB")
def test_a_worker_that_dies_halfway_fails_a_plain_call(comm):
    with pytest.raises(fedcomm.PeerLostError, match=r"w2 \(rank 2\)"):
        lose_the_third_halfway(comm)


def straggle(comm):
    if comm.rank == 4:
        await_post("finished")
    for step in range(3):
        compression = [None, "int8", "topk"][step]
        own = np.full(64, comm.rank + step, np.float32)
        got = comm.average(own, close_after=0.05, minimum=4, compression=compression, name="w")
        assert_allclose(got[0], 1.5 + step, rtol=0.01)
        assert (comm.contributors, comm.report.late) == ([0, 1, 2, 3], [4])
    post("finished")


@as_workers(5, HUB)
def test_a_straggler_gets_its_results_after_the_rest_have_left(comm):
    straggle(comm)


@as_workers(5, LINE, FEDCOMM_ELASTIC="1")
def test_a_straggler_in_an_elastic_group(comm):
    straggle(comm)
    comm.barrier()


@as_workers(5, LINE, FEDCOMM_SHM="0")
def test_gossip(comm):
    own = np.full(50_000, comm.rank, np.float32)
    assert_allclose(comm.gossip(own), [1 / 3, 1, 2, 3, 11 / 3][comm.rank], rtol=1e-6)
    assert comm.report.bytes_sent < 1.01 * own.nbytes * (1 if comm.rank in (0, 4) else 2)
    comm.gossip(own, "exact", out=own)
    for _ in range(comm.report.period - 1):
        comm.gossip(own, "exact", out=own)
    assert_allclose(own, 2, rtol=1e-6)


@as_workers(3)
def test_what_would_break_the_masks_is_refused(comm):
    own = np.ones(2)
    with pytest.raises(ValueError, match="cannot be compressed"):
        comm.average([own], secure=True, compression="topk")
    with pytest.raises(ValueError, match="only the model has 'b'"):
        comm.average({"a": own, "b": own}, base={"a": own})
    with pytest.raises(TypeError, match="state_dict"):
        comm.average(os)
    with pytest.raises(TypeError, match="'model' is a module"):
        comm.sync({"model": os})
    assert_allclose(comm.average(3 * own, secure=True, clip=2**0.5), 1)
