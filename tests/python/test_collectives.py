"""The binding's collectives, on NumPy arrays."""

import array
import functools
import itertools
import threading
import tracemalloc

import numpy as np
import pytest
from launching import as_workers
from numpy.testing import assert_array_equal

import fedcomm

DTYPES = ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "c8", ">f4"]


def numbers(rank, dtype="f4", rows=6):
    return (np.arange(rows * 2).reshape(rows, 2) % 5 + rank).astype(dtype)


@as_workers(3)
def test_every_collective_on_every_type(comm):
    for dtype in DTYPES:
        every = np.stack([numbers(rank, dtype) for rank in range(3)])
        own, block = every[comm.rank].astype(dtype), slice(2 * comm.rank, 2 * comm.rank + 2)
        assert_array_equal(comm.allreduce(own.copy()), every.sum(0))
        assert_array_equal(comm.allreduce(own.copy(), "mean"), every[1])
        assert_array_equal(comm.scan(own.copy()), every[: comm.rank + 1].sum(0))
        assert_array_equal(comm.reduce(own.copy(), root=1), every.sum(0) if comm.rank == 1 else own)
        assert_array_equal(comm.broadcast(own.copy(), root=2), every[2])
        assert_array_equal(comm.reduce_scatter(own), every.sum(0)[block])
        assert_array_equal(comm.scatter(own, np.empty_like(own[:2]), root=1), every[1][block])
        assert_array_equal(comm.allgather(own), every)
        assert_array_equal(comm.gather(own, root=2), every if comm.rank == 2 else None)
        assert_array_equal(comm.alltoall(own), every[:, block].reshape(6, 2))
        assert comm.allgather(own).dtype == own.dtype and comm.contributors == [0, 1, 2]
    assert comm.allreduce(np.array([comm.rank == 1, False])).tolist() == [True, False]
    assert comm.allreduce(np.array(comm.rank + 1.0), "product") == 6
    assert comm.allreduce(np.empty((0, 3))).shape == (0, 3)
    assert comm.allreduce(array.array("d", [comm.rank]), "max")[0] == 2
    assert comm.broadcast(bytearray(b"%d" % comm.rank), 1) == b"1"
    assert comm.allgather(np.array(f"w{comm.rank}")).tolist() == ["w0", "w1", "w2"]


@as_workers(4)
def test_no_elements_are_legal_in_every_collective(comm):
    around = np.full(8, comm.rank + 1.0)
    nothing, out, none = around[2:2], around[5:5], [0] * 4
    for call in [
        comm.allreduce,
        comm.reduce,
        comm.scan,
        comm.broadcast,
        lambda empty: comm.scatter(empty, out),
        lambda empty: comm.allgather(empty, counts=none, out=out),
        lambda empty: comm.alltoall(empty, send_counts=none, out=out),
        *(
            functools.partial(method, out=out)
            for method in (comm.reduce_scatter, comm.gather, comm.allgather, comm.alltoall)
        ),
    ]:
        call(nothing)
        assert (around == comm.rank + 1).all()
        assert comm.allreduce(around.copy()).tolist() == [10] * 8


@as_workers(4)
def test_a_sum_that_depends_on_its_order_has_the_same_bits_on_all(comm):
    own = np.float32([2**25, 1, -(2**25), 1][comm.rank])
    names = ["auto", "ring", "tree", "direct", "recursive-doubling", "halving-doubling", "trees"]
    sums = set()
    for algorithm, count in itertools.product(names, [1, 50_000]):
        every = comm.allgather(comm.allreduce(np.full(count, own), algorithm=algorithm))
        assert len({row.tobytes() for row in every}) == 1
        sums |= set(every[0].tolist())
    assert len(sums) > 1 and sums <= {0, 1, 2}


@pytest.mark.slow
@as_workers(2, FEDCOMM_SHM="0")
def test_a_block_and_a_model_over_2_gib(comm):
    sent = np.zeros(0 if comm.rank else 2**31 + 1, np.uint8)
    sent[-1:] = 7
    got = comm.alltoall(sent, send_counts=[0, len(sent)])
    assert (len(got), got[-2:].tolist()) == ((2**31 + 1, [0, 7]) if comm.rank else (0, []))
    del sent, got
    model = np.zeros(2**29 + 1, np.float32)
    model[-1] = 1 + 2 * comm.rank
    assert comm.average(model, out=model)[-2:].tolist() == [0, 2]


@as_workers(3)
def test_counts_are_in_rows(comm):
    gathered = comm.allgather(numbers(comm.rank, "i2", comm.rank), counts=[0, 1, 2])
    assert_array_equal(gathered, np.concatenate([numbers(1, rows=1), numbers(2, rows=2)]))
    got = comm.alltoall(np.full((3, 4), comm.rank), send_counts=[0, 1, 2])
    assert_array_equal(got, np.repeat([[0], [1], [2]], comm.rank, 0) * np.ones(4))


@as_workers(2)
def test_strided_arrays_are_written_only_in_the_view(comm):
    calls = [
        comm.allreduce,
        comm.broadcast,
        comm.reduce,
        lambda view: comm.scatter(np.concatenate([view, 2 * view])[::-1], view),
    ]
    for call, cut in itertools.product(calls, [lambda a: a[::2], lambda a: a.reshape(2, 3).T]):
        whole, expected = (np.arange(6.0) + 10 * comm.rank for _ in range(2))
        cut(expected)[...] = call(cut(expected).copy())
        call(cut(whole))
        assert_array_equal(whole, expected)
    evens = comm.allreduce((np.arange(6.0) + 10 * comm.rank)[::2])
    assert evens.tolist() == [10, 14, 18]
    matrix = np.arange(6).reshape(2, 3)
    got = comm.broadcast(matrix.T if comm.rank == 0 else np.zeros((3, 2), int))
    assert_array_equal(got, matrix.T)
    assert_array_equal(comm.broadcast(np.zeros((3, 2), int).T if comm.rank else matrix), matrix)


@as_workers(2)
def test_dense_arrays_are_not_copied(comm):
    values = np.ones(1 << 20)
    tracemalloc.start()
    assert comm.allreduce(values) is values
    assert comm.average({"w": values}, out={"w": values})["w"] is values
    assert tracemalloc.get_traced_memory()[1] < values.nbytes / 20 and values[-1] == 2


@as_workers(2)
def test_requests_keep_their_arrays_and_end_in_any_order(comm):
    requests = [comm.iallreduce(np.full(50_000, float(i))) for i in range(20)]
    for i in reversed(range(20)):
        assert requests[i].wait()[-1] == 2 * i and requests[i].test()
    if comm.rank == 0:
        sends = [comm.isend(np.array([tag]), 1, tag) for tag in (1, 2)]
        assert [send.wait() for send in sends] == [None, None]
        request = comm.ibarrier()
        assert not request.test(0.01)
        request.cancel()
    else:
        assert [comm.recv(np.array([0]), 0, tag)[0] for tag in (2, 1)] == [2, 1]
    comm.send(np.zeros(1), 1) if comm.rank == 0 else comm.recv(np.zeros(1), 0)
    with pytest.raises(fedcomm.CancelledError, match="w0"):
        (request if comm.rank == 0 else comm.ibarrier()).wait()


@as_workers(2)
def test_the_gil_is_free_while_a_call_waits(comm):
    """Rank 1 joins the barrier only after rank 0's main thread has sent it a message."""
    if comm.rank == 0:
        waiting = threading.Thread(target=comm.barrier)
        waiting.start()
        waiting.join(0.1)
        assert waiting.is_alive()
        comm.send(np.ones(1), 1)
        waiting.join()
    else:
        comm.recv(np.zeros(1), 0)
        comm.barrier()


@as_workers(4)
def test_sub_groups(comm):
    half = comm.split(comm.rank % 2, -comm.rank)
    assert half.allgather(np.array(comm.rank)).tolist() == [comm.rank % 2 + 2, comm.rank % 2]
    assert (comm.split(None if comm.rank else 0) is None) == (comm.rank > 0)
    if comm.rank:
        with comm.subset([3, 1, 2]) as three:
            assert three.broadcast(np.array(comm.rank)) == 3
    comm.close()
    with pytest.raises(fedcomm.Error, match="closed"):
        half.barrier()


@as_workers(2)
def test_bad_arguments_make_no_call(comm):
    values = np.ones(4)
    for kind, phrase, call in [
        (TypeError, "not list", lambda: comm.allreduce([1.0])),
        (TypeError, "Python objects", lambda: comm.allgather(np.array([None]))),
        (TypeError, "uint64 cannot be added", lambda: comm.allreduce(np.ones(1, "u8"))),
        (TypeError, "^barrier .*'timeout'.*`deadline`", lambda: comm.barrier(timeout=1)),
        (TypeError, "^average .*'tag'", lambda: comm.average(values, tag=1)),
        (ValueError, "read-only", lambda: comm.allreduce(np.frombuffer(bytes(8)))),
        (ValueError, "'sum', 'mean'", lambda: comm.allreduce(values, "avg")),
        (ValueError, "root must be", lambda: comm.broadcast(values, 1 << 32)),
        (ValueError, "the root is 2", lambda: comm.broadcast(values, 2)),
        (ValueError, "shared evenly", lambda: comm.alltoall(values[:3])),
        (ValueError, "add up to 5", lambda: comm.alltoall(values, send_counts=[1, 4])),
        (ValueError, "must have 8 elements", lambda: comm.allgather(values, out=values)),
        (ValueError, "no algorithm|nonsense", lambda: comm.allreduce(values, algorithm="nonsense")),
    ]:
        with pytest.raises(kind, match=phrase):
            call()
    with pytest.raises(fedcomm.MismatchError, match=r"w0.*4 f64.*w1.*3 f64"):
        comm.allreduce(values[comm.rank :].copy())
    assert comm.allreduce(values).tolist() == [2] * 4


@as_workers(3)
def test_the_first_sync_takes_the_highest_step(comm):
    tied = np.full(4, float(comm.rank))
    state = {
        "a": tied,
        "b": tied,
        "more": [{"rate": 0.5 * comm.rank}, np.full((2, 3), comm.rank).T],
    }
    assert comm.sync(state, step=[3, 7, 5][comm.rank]) == 7
    assert state["a"] is tied and tied[3] == 1 and state["more"][0] == {"rate": 0.5}
    assert_array_equal(state["more"][1], np.ones((3, 2)))
