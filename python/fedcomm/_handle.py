"""The life of C's communicator among threads, signals and forks."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

from . import _library
from ._errors import Error, check
from ._library import library
from ._request import SLICE, Request

T = TypeVar("T")

# Seconds after Ctrl-C: for a call to end, and for peers to agree that this worker has left.
GRACE, PARTING = 0.2, 0.7

_opened: set[Handle] = set()


class Options(TypedDict, total=False):
    deadline: float | None
    algorithm: str | os.PathLike[str] | None


class Handle:
    def __init__(self, parent: Handle | None = None) -> None:
        self.root: Handle = parent.root if parent else self
        self.pointer = ctypes.c_void_p()
        self.rank = self.size = 0
        self.requests: set[Request[Any]] = set()  # these keep their arrays alive
        self.last_report: tuple[_library.Report, ctypes.Array[ctypes.c_char]] | None = None
        self.is_closed = False
        self.is_hurried = False  # by Ctrl-C, so closing does not wait for slow peers
        self.patience: float | None = None  # with closing, beside C's own
        self.sub_groups: set[Handle] = set()
        self._interrupt: ctypes.c_int = parent._interrupt if parent else ctypes.c_int()
        self._lock = threading.Lock()
        self._process = os.getpid()

    def open(self, config: _library.Config) -> None:
        config.interrupt = ctypes.addressof(self._interrupt)
        _opened.add(self)
        _close_at_childs_end(self._process)
        try:
            self._run(
                lambda: library.fedcomm_open(ctypes.byref(self.pointer), ctypes.byref(config))
            )
        except BaseException:
            self.close()
            raise

    def measure(self) -> None:
        if self.pointer:
            self.rank = library.fedcomm_rank(self.pointer)
            self.size = library.fedcomm_size(self.pointer)

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise Error("a forked child cannot use its parent's communicator")

    def _check_open(self) -> None:
        if self.is_closed:
            raise Error("the communicator is closed")

    def start(
        self,
        name: str,
        arguments: tuple[Any, ...],
        finish: Callable[[], T],
        keep: object,
        asked: Options,
        tag: int = 0,
    ) -> Request[T]:
        for keyword in asked.keys() - Options.__optional_keys__:
            raise TypeError(
                f"{name.removeprefix('i')} got an unexpected keyword argument {keyword!r}; "
                "every call takes `deadline` and `algorithm`"
            )
        algorithm = asked.get("algorithm")
        self.check_process()
        with self._lock:
            self._check_open()
            request = Request(self, finish, keep)
            options = _library.Options(
                algorithm=None if algorithm is None else os.fsencode(algorithm),
                deadline=asked.get("deadline") or 0,
                report=ctypes.addressof(request._report),
                tag=tag,
            )
            self.root.is_hurried = False
            self.requests.add(request)
            status = getattr(library, f"fedcomm_{name}")(
                self.pointer, *arguments, ctypes.byref(request._pointer), ctypes.byref(options)
            )
            if status:
                self.requests.discard(request)
            check(status)
        return request

    def call(self, function: Callable[[], int]) -> None:
        """For a function of C's that blocks."""

        def if_open() -> int:
            self._check_open()
            return function()

        self.check_process()
        self._run(if_open)

    def _run(self, function: Callable[[], int], patience: float | None = None) -> None:
        """Signals reach only the main thread, so that waits while another is in C."""
        failures: list[Exception] = []
        ended = threading.Event()

        def run() -> None:
            with self._lock:
                try:
                    status = function()
                    self.measure()
                    check(status)
                except Exception as error:
                    failures.append(error)
                self._interrupt.value = 0
            ended.set()

        if threading.current_thread() is not threading.main_thread() or not _try_thread(run):
            run()
        try:
            while not ended.wait(patience or SLICE):
                self._interrupt.value |= patience is not None
        except BaseException:
            self.root.is_hurried = True
            self._interrupt.value = 1
            if ended.wait(GRACE):
                self._interrupt.value = 0
            raise
        if failures:
            raise failures[0]

    def _free(self) -> int:
        for request in list(self.requests):
            with request._lock:  # whoever has it is on the way out of C
                pass
        pointer, self.pointer = self.pointer, ctypes.c_void_p()
        status: int = library.fedcomm_close(pointer)
        self.requests.clear()
        _opened.discard(self)
        self.root.sub_groups.discard(self)
        return status

    def must_hurry(self) -> bool:
        return self.root.is_hurried or self._lock.locked() or _is_failing()

    def close(self) -> None:
        if self.is_closed or os.getpid() != self._process:
            return
        self.is_closed = True
        for sub_group in list(self.sub_groups):
            sub_group.close()
        self._run(self._free, PARTING if self is self.root and self.must_hurry() else self.patience)


def _is_failing() -> bool:
    """Its launcher should hear of that soon, even if its peers are busy."""
    error = sys.exception() or getattr(sys, "last_value", None)
    return bool(error.code) if isinstance(error, SystemExit) else error is not None


def _try_thread(run: Callable[[], None]) -> bool:
    """Python starts none while it shuts down."""
    try:
        threading.Thread(target=run, name="fedcomm", daemon=True).start()
    except RuntimeError:
        return False
    return True


@atexit.register
def _close_all() -> None:
    """Before Python frees the arrays that calls may still use."""
    for handle in list(_opened):
        handle.close()


@functools.cache
def _close_at_childs_end(process: int) -> None:
    """A child that multiprocessing has forked runs none of atexit's functions."""
    if util := sys.modules.get("multiprocessing.util"):
        util.Finalize(None, _close_all, exitpriority=0)
