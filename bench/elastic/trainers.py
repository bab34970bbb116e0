"""Starts trainer.c's program, and checks what all its copies report against each other."""

from __future__ import annotations

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from fleet import Fleet

Event = dict[str, Any]

PATIENCE = 120  # seconds; only a hang takes this long


def build(prefix: Path, folder: Path) -> Path:
    program, library = folder / "trainer", prefix.resolve() / "lib"
    source = Path(__file__).with_name("trainer.c")
    flags = [f"-I{prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lfedcomm"]
    subprocess.run(["cc", "-O3", "-o", program, source, *flags], check=True)
    return program


class Trainer:
    def __init__(self, name: str, process: subprocess.Popen[str], run: Run) -> None:
        self.name, self.process = name, process
        self.events: list[Event] = []
        self._reader = threading.Thread(target=self._read, args=[run], daemon=True)
        self._reader.start()

    def _read(self, run: Run) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith("\n"):
                    event = json.loads(line)
                    run.check(self, event)
                    self.events.append(event)

    def all(self, kind: str, since: float = 0) -> list[Event]:
        return [e for e in self.events if e["event"] == kind and e["time"] >= since]

    @property
    def rank(self) -> int | None:
        opened = self.all("opened")
        return opened[-1]["rank"] if opened else None

    def longest_pause(self, since: float) -> float:
        """Between `since` and the steps that have ended after it."""
        times = [since, *(step["time"] for step in self.all("step", since))]
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def forget(self) -> None:
        """All but its latest opening, so that a long run does not slow down."""
        self.events[: len(self.events)] = self.all("opened")[-1:]

    def wait(self) -> int:
        status = self.process.wait(PATIENCE)
        self._reader.join()
        return status

    def end(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(how)
        return self.wait()


class Run:
    """A context manager, which ends all that it started."""

    def __init__(self, program: Path, count: int, pause: float, **settings: object) -> None:
        self.command = [str(program), str(count), str(pause)]
        self.settings = {"elastic": 1, **settings}
        self.started: list[Trainer] = []
        self.steps: dict[int, Event] = {}
        self.faults: list[str] = []

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        for trainer in self.started:
            trainer.end()

    def start(
        self,
        name: str,
        under: Sequence[str] = (),
        command: Sequence[str | Path] = (),
        **settings: object,
    ) -> Trainer:
        """`settings` are FEDCOMM_ variables. `command` runs in the trainer's place."""
        kept = {k: v for k, v in os.environ.items() if k == "FEDCOMM_LOG" or "FEDCOMM" not in k}
        given = {f"FEDCOMM_{k.upper()}": str(v) for k, v in (self.settings | settings).items()}
        process = subprocess.Popen(
            [*under, *(command or self.command)],
            env=kept | given,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.started.append(Trainer(name, process, self))
        return self.started[-1]

    def start_in(self, fleet: Fleet, name: str) -> Trainer:
        overlay, key = fleet.folder / "overlay.yaml", fleet.folder / f"{name}.key"
        return self.start(name, fleet.lab.command(name), overlay=overlay, key=key)

    def check(self, trainer: Trainer, event: Event) -> None:
        if event["event"] != "step":
            return
        first = self.steps.setdefault(event["step"], event)
        if event["wrong"]:
            self.faults.append(f"{trainer.name} has a wrong result: {event}")
        if any(first[field] != event[field] for field in ("weights", "ranks", "size")):
            self.faults.append(f"{trainer.name} disagrees: {event} against {first}")

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition() and not self.faults:
            if time.monotonic() > deadline:
                last = [(trainer.name, trainer.events[-1:]) for trainer in self.started[-16:]]
                raise AssertionError(f"hangs, waiting for {what}: {last}")
            time.sleep(0.02)
        assert not self.faults, self.faults[0]

    def wait_for_step(self, trainers: Iterable[Trainer]) -> None:
        """Until each has ended one, from now on, with exactly these as its contributors."""
        since, awaited = time.monotonic(), list(trainers)

        def have_stepped() -> bool:
            for trainer in awaited:
                assert trainer.process.poll() is None, (
                    f"{trainer.name} ended with {trainer.wait()}: {trainer.events[-1:]}"
                )
            ranks = {trainer.rank for trainer in awaited}
            return all(
                any(set(step["ranks"]) == ranks for step in trainer.all("step", since))
                for trainer in awaited
            )

        self.wait_until(have_stepped, f"a step among {[trainer.name for trainer in awaited]}")
