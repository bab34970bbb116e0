"""The collectives, each in a non-blocking form and in one that waits."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar, Unpack

import numpy

from ._handle import GRACE, Handle, Options
from ._library import whole
from ._request import Request
from ._views import View, zeros_like

A = TypeVar("A")
P = ParamSpec("P")


def blocking(start: Callable[P, Request[A]]) -> Callable[P, A]:
    @functools.wraps(start)
    def call(*arguments: P.args, **keywords: P.kwargs) -> A:
        request = start(*arguments, **keywords)
        try:
            request.test(math.inf)
        except BaseException:  # from a signal's handler
            request._give_up()
            request.test(GRACE)
            raise
        return request.wait()

    call.__name__ = start.__name__.removeprefix("i")
    call.__qualname__ = f"Communicator.{call.__name__}"
    return call


def _result(sent: View, out: Any, shape: Sequence[int], adds: bool = False) -> tuple[Any, View]:
    out = zeros_like(sent.array, shape) if out is None else out
    view = View(out, writes=True, adds=adds)
    if view.name != sent.name or view.elements != math.prod(shape):
        raise ValueError(
            f"`out` must have {math.prod(shape)} elements of {sent.name}, "
            f"not {view.elements} of {view.name}"
        )
    return out, view


def _rows(view: View) -> tuple[int, list[int]]:
    if not view.array.shape:
        raise ValueError("the array needs a first dimension to be cut along")
    length, *row = view.array.shape
    return length, row


class Collectives:
    """Arrays are cut and joined along their first dimension, and counts are in its rows."""

    _handle: Handle

    def _start(
        self,
        name: str,
        arguments: tuple[Any, ...],
        result: A,
        views: tuple[View | None, View | None],
        options: Options,
        tag: int = 0,
    ) -> Request[A]:
        """The second of `views` is written to."""

        def finish() -> A:
            if views[1]:
                views[1].write_back()
            return result

        return self._handle.start(name, arguments, finish, views, options, tag)

    def _block_shape(self, view: View) -> list[int]:
        length, row = _rows(view)
        if length % self._handle.size:
            raise ValueError(
                f"{length} rows cannot be shared evenly among {self._handle.size} ranks"
            )
        return [length // self._handle.size, *row]

    def _counts(self, rows: Sequence[int], view: View) -> ctypes.Array[ctypes.c_uint64]:
        if len(rows) != self._handle.size:
            raise ValueError(f"there are {len(rows)} counts for {self._handle.size} ranks")
        row = math.prod(_rows(view)[1]) * view.parts
        return (ctypes.c_uint64 * len(rows))(*(whole("a count", n, bits=46) * row for n in rows))

    def _combine(self, name: str, array: A, op: str, options: Options, *root: int) -> Request[A]:
        writes = not root or root[0] == self._handle.rank
        v = View(array, writes=writes, adds=True)
        arguments = v.address, v.address, v.count, v.type, v.op_code(op), *root
        return self._start(name, arguments, array, (v, v if writes else None), options)

    def iallreduce(self, array: A, op: str = "sum", **options: Unpack[Options]) -> Request[A]:
        """In place, with "sum", "mean", "product", "min" or "max". All get the same bits."""
        return self._combine("iallreduce", array, op, options)

    def ireduce(
        self, array: A, op: str = "sum", root: int = 0, **options: Unpack[Options]
    ) -> Request[A]:
        """The same as allreduce, for the root alone."""
        return self._combine("ireduce", array, op, options, whole("root", root))

    def iscan(self, array: A, op: str = "sum", **options: Unpack[Options]) -> Request[A]:
        """In place. Rank r gets the result over ranks 0 to r."""
        return self._combine("iscan", array, op, options)

    def ibroadcast(self, array: A, root: int = 0, **options: Unpack[Options]) -> Request[A]:
        """In place."""
        writes = root != self._handle.rank
        v = View(array, writes=writes)
        arguments = v.address, v.address, v.count, v.type, whole("root", root)
        return self._start("ibroadcast", arguments, array, (v, v if writes else None), options)

    def ireduce_scatter(
        self, array: A, op: str = "sum", *, out: A | None = None, **options: Unpack[Options]
    ) -> Request[A]:
        """Rank i gets the result over the i-th of every array's equal blocks."""
        v = View(array, adds=True)
        result, r = _result(v, out, self._block_shape(v), adds=True)
        arguments = v.address, r.address, r.count, v.type, v.op_code(op)
        return self._start("ireduce_scatter", arguments, result, (v, r), options)

    def iscatter(self, array: Any, out: A, root: int = 0, **options: Unpack[Options]) -> Request[A]:
        """Block i of the root's array goes to rank i's `out`. The others' arrays are not used."""
        v = View(array) if root == self._handle.rank else None
        r = _result(v, out, self._block_shape(v))[1] if v else View(out, writes=True)
        arguments = v and v.address, r.address, r.count, r.type, whole("root", root)
        return self._start("iscatter", arguments, out, (v, r), options)

    def igather(
        self, array: A, root: int = 0, *, out: A | None = None, **options: Unpack[Options]
    ) -> Request[A | None]:
        """The root gets the arrays stacked, and the others None."""
        v = View(array)
        shape = [self._handle.size, *v.array.shape]
        result, r = _result(v, out, shape) if root == self._handle.rank else (None, None)
        arguments = v.address, r and r.address, v.count, v.type, whole("root", root)
        return self._start("igather", arguments, result, (v, r), options)

    def iallgather(
        self,
        array: A,
        *,
        counts: Sequence[int] | None = None,
        out: A | None = None,
        **options: Unpack[Options],
    ) -> Request[A]:
        """The arrays stacked; or, given every rank's count of rows, one after another."""
        v = View(array)
        if counts is None:
            result, r = _result(v, out, [self._handle.size, *v.array.shape])
            arguments = v.address, r.address, v.count, v.type
            return self._start("iallgather", arguments, result, (v, r), options)
        each, (length, row) = self._counts(counts, v), _rows(v)
        if counts[self._handle.rank] != length:
            raise ValueError(f"the array has {length} rows, not {counts[self._handle.rank]}")
        result, r = _result(v, out, [sum(map(int, counts)), *row])
        varied = v.address, r.address, each, None, v.type
        return self._start("iallgatherv", varied, result, (v, r), options)

    def ialltoall(
        self,
        array: A,
        *,
        send_counts: Sequence[int] | None = None,
        recv_counts: Sequence[int] | None = None,
        out: A | None = None,
        **options: Unpack[Options],
    ) -> Request[A]:
        """Block j of rank i becomes block i of rank j. Blocks are equal, or of `send_counts` rows.

        Without `recv_counts`, it first waits for an exchange of the counts.
        """
        v = View(array)
        if send_counts is None:
            if recv_counts is not None:
                raise ValueError("`recv_counts` needs `send_counts`")
            self._block_shape(v)
            result, r = _result(v, out, v.array.shape)
            arguments = v.address, r.address, v.count // self._handle.size, v.type
            return self._start("ialltoall", arguments, result, (v, r), options)
        sent, (length, row) = self._counts(send_counts, v), _rows(v)
        if sum(send_counts) != length:
            raise ValueError(f"`send_counts` add up to {sum(send_counts)} rows, not {length}")
        if recv_counts is None:
            rows = numpy.array([int(count) for count in send_counts], numpy.int64)
            recv_counts = list(self.alltoall(rows, deadline=options.get("deadline")))
        received = self._counts(recv_counts, v)
        result, r = _result(v, out, [sum(map(int, recv_counts)), *row])
        varied = v.address, sent, None, r.address, received, None, v.type
        return self._start("ialltoallv", varied, result, (v, r), options)

    def ibarrier(self, **options: Unpack[Options]) -> Request[None]:
        """Ends when every worker has called it."""
        return self._start("ibarrier", (), None, (None, None), options)

    def isend(
        self, array: Any, peer: int, tag: int = 0, **options: Unpack[Options]
    ) -> Request[None]:
        """Messages with one tag are received in order. A send may wait for its receive."""
        v = View(array)
        arguments = v.address, v.count, v.type, whole("peer", peer)
        return self._start("isend", arguments, None, (v, None), options, whole("tag", tag, bits=32))

    def irecv(self, array: A, peer: int, tag: int = 0, **options: Unpack[Options]) -> Request[A]:
        """In place. The message must have the array's type and number of elements."""
        v = View(array, writes=True)
        arguments = v.address, v.count, v.type, whole("peer", peer)
        return self._start("irecv", arguments, array, (v, v), options, whole("tag", tag, bits=32))

    allreduce = blocking(iallreduce)
    reduce = blocking(ireduce)
    scan = blocking(iscan)
    broadcast = blocking(ibroadcast)
    reduce_scatter = blocking(ireduce_scatter)
    scatter = blocking(iscatter)
    gather = blocking(igather)
    allgather = blocking(iallgather)
    alltoall = blocking(ialltoall)
    barrier = blocking(ibarrier)
    send = blocking(isend)
    recv = blocking(irecv)
