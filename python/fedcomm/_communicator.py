"""Opening a communicator; its rounds, state and sub-groups."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, TypeVar, Unpack

from . import _library
from ._collectives import Collectives, blocking
from ._handle import Handle, Options
from ._library import code_of, library, whole
from ._models import RoundTensors, StateBuffers
from ._request import Report, Request, read_report

M = TypeVar("M")
Path = str | os.PathLike[str]


class Communicator(Collectives):
    """A worker's place in a group. Every worker makes the same calls in the same order."""

    def __init__(self, handle: Handle) -> None:
        """Use `fedcomm.open`."""
        self._handle = handle

    def __repr__(self) -> str:
        closed = ", closed" if self._handle.is_closed else ""
        return f"<fedcomm.Communicator: rank {self.rank} of {self.size}{closed}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delivers what peers are owed and leaves. Calls that still run are abandoned."""
        self._handle.close()

    @property
    def rank(self) -> int:
        return self._handle.rank

    @property
    def size(self) -> int:
        """In an elastic group it counts the gaps that lost workers leave."""
        return self._handle.size

    @property
    def report(self) -> Report | None:
        """Of the call that was last seen to succeed."""
        return self._handle.last_report and read_report(*self._handle.last_report)

    @property
    def contributors(self) -> list[int]:
        """The ranks that were counted in that call."""
        report = self.report
        return report.contributors if report else []

    def _start_round(
        self, name: str, held: RoundTensors, extra: tuple[int, ...], options: Options, **fields: Any
    ) -> Request[Any]:
        asked = _library.Round(tensors=held.tensors, tensor_count=len(held.tensors), **fields)
        return self._handle.start(name, (ctypes.byref(asked), *extra), held.result, held, options)

    def iaverage(
        self,
        model: M,
        weight: float = 1,
        *,
        base: Any = None,
        out: M | None = None,
        name: str | None = None,
        secure: bool = False,
        compression: Literal["bf16", "int8", "topk"] | None = None,
        density: float | None = None,
        skip_not_finite: bool = False,
        close_after: float | None = None,
        minimum: int = 0,
        clip: float | None = None,
        noise: float = 0,
        **options: Unpack[Options],
    ) -> Request[M]:
        """The weighted mean of an array, or of a mapping or list of them, such as a state_dict.

        The result is new, unless `out` is given, which may be the model. With `base`, the one
        that all began with, only the difference is clipped, compressed and sent. `close_after`
        seconds after the first worker, and once `minimum` have come, it goes on without the rest.
        `name` keeps apart the error feedback of models whose entries are alike.
        """
        if clip == 0 or density == 0:
            raise ValueError("`clip` and `density` must be above 0, or None")
        held = RoundTensors(model, base, out, name)
        if compression and held.is_nameless:
            raise ValueError("give a compressed array a `name`, to keep its error feedback under")
        return self._start_round(
            "iaverage",
            held,
            (),
            options,
            weight=float(weight),
            secure=bool(secure),
            compression=code_of("compression", compression, _library.COMPRESSIONS),
            density=density or 0,
            skip_not_finite=bool(skip_not_finite),
            close_after=_closing(close_after),
            minimum=whole("minimum", minimum),
            clip=clip or 0,
            noise=noise,
        )

    def igossip(
        self,
        model: M,
        schedule: Literal["neighbours", "exact"] = "neighbours",
        *,
        out: M | None = None,
        skip_not_finite: bool = False,
        close_after: float | None = None,
        minimum: int = 0,
        **options: Unpack[Options],
    ) -> Request[M]:
        """One step towards the mean, in which the model travels only between partners.

        Those are the overlay's neighbours; or one in each call, so that `report.period` calls give
        the exact mean.
        """
        return self._start_round(
            "igossip",
            RoundTensors(model, None, out),
            (code_of("schedule", schedule, _library.SCHEDULES),),
            options,
            skip_not_finite=bool(skip_not_finite),
            close_after=_closing(close_after),
            minimum=whole("minimum", minimum),
        )

    average = blocking(iaverage)
    gossip = blocking(igossip)

    def sync(self, state: Any = (), step: int = 0, *, deadline: float | None = None) -> int:
        """Lets newcomers in, and returns the step to go on from.

        A newcomer's `state` is overwritten with the others'. In a group's first sync, so is every
        worker's, with the one that has the highest step.
        """
        held = StateBuffers(state)
        given = _library.State(
            buffers=held.buffers, buffer_count=len(held.buffers), step=whole("step", step, bits=64)
        )
        options = _library.Options(deadline=deadline or 0)

        def call(keep: object = held) -> int:
            pointer = self._handle.pointer
            return int(library.fedcomm_sync(pointer, ctypes.byref(given), ctypes.byref(options)))

        self._handle.call(call)
        if given.sources:
            held.write_back()
        return int(given.step)

    def _sub_group(self, make: Callable[[Any], int]) -> Communicator:
        sub = Handle(self._handle)
        self._handle.call(lambda: make(ctypes.byref(sub.pointer)))
        if sub.pointer:
            sub.measure()
            sub.root.sub_groups.add(sub)
        return Communicator(sub)

    def split(
        self, color: int | None, key: int = 0, *, deadline: float | None = None
    ) -> Communicator | None:
        """A sub-group of those with this color, ranked by `key`. Every worker calls it."""
        wish = -1 if color is None else whole("color", color), whole("key", key, -1 << 31)
        options = ctypes.byref(_library.Options(deadline=deadline or 0))
        sub = self._sub_group(
            lambda place: library.fedcomm_split(self._handle.pointer, *wish, place, options)
        )
        return None if color is None else sub

    def subset(self, ranks: Sequence[int]) -> Communicator:
        """A sub-group of these ranks, in this order. Only they call it."""
        listed = (ctypes.c_int * len(ranks))(*(whole("a rank", rank) for rank in ranks))
        return self._sub_group(
            lambda place: library.fedcomm_subset(self._handle.pointer, listed, len(listed), place)
        )


def _closing(seconds: float | None) -> float:
    """C takes 0 for never."""
    return 0 if seconds is None else seconds or 1e-9


def open(
    *,
    overlay: Path | None = None,
    key: Path | None = None,
    elastic: bool = False,
    pin_plan: bool = False,
    token: Path | None = None,
    seeds: str | Sequence[str] | None = None,
    address: str | None = None,
    proxy: str | None = None,
    rendezvous: str | None = None,
    secret: Path | None = None,
    rank: int = 0,
    size: int = 0,
    status: Path | None = None,
    connect_timeout: float = 0,
    peer_timeout: float = 0,
    stall_timeout: float = 0,
    quorum_timeout: float = 0,
    window: int = 0,
) -> Communicator:
    """Joins the group. What is left out, 0 or False comes from its variable, or the launcher."""
    texts = {
        "overlay": overlay,
        "key": key,
        "token": token,
        "seeds": seeds if seeds is None or isinstance(seeds, str) else ",".join(seeds),
        "address": address,
        "proxy": proxy,
        "rendezvous": rendezvous,
        "secret": secret,
        "status": status,
    }
    handle = Handle()
    handle.open(
        _library.Config(
            **{name: os.fsencode(text) for name, text in texts.items() if text is not None},
            elastic=bool(elastic),
            pin_plan=bool(pin_plan),
            rank=whole("rank", rank),
            ranks=whole("size", size),
            connect_timeout=connect_timeout,
            peer_timeout=peer_timeout,
            stall_timeout=stall_timeout,
            quorum_timeout=quorum_timeout,
            window=whole("window", window, bits=64),
        )
    )
    return Communicator(handle)
