"""`fedcomm plan` against the yardstick's linear programs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path[:0] = [str(BENCH), str(BENCH / "yardstick")]

import bound  # noqa: E402
import network  # noqa: E402
import planning  # noqa: E402

NETWORKS = sorted((BENCH / "yardstick" / "networks").glob("*.yaml"))

# bound.py stops when its limit is within this of the optimum.
YARDSTICK_SLACK = 0.0011


def check(fedcomm: Path, collective: str, overlay: Path, tolerance: float) -> None:
    expected = bound.BOUNDS[collective](network.load(overlay))
    algorithm = planning.ALGORITHMS[collective]
    command = [str(fedcomm), "plan", collective, str(overlay), "--algo", algorithm, "--json"]
    plan = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert 1 - YARDSTICK_SLACK <= plan["limit"] / expected <= 1 + tolerance
    assert 1 - tolerance <= plan["bandwidth"] / expected <= 1 + YARDSTICK_SLACK


@pytest.mark.parametrize("collective", planning.ALGORITHMS)
@pytest.mark.parametrize("overlay", NETWORKS, ids=lambda path: path.stem)
def test_yardstick_networks(fedcomm: Path, collective: str, overlay: Path) -> None:
    check(fedcomm, collective, overlay, tolerance=0.003 + YARDSTICK_SLACK)


@pytest.mark.parametrize("collective", planning.ALGORITHMS)
@pytest.mark.parametrize("kind", planning.KINDS)
@pytest.mark.parametrize("workers", [6, 10])
def test_random_networks(
    fedcomm: Path, tmp_path: Path, collective: str, kind: str, workers: int
) -> None:
    overlay = tmp_path / "overlay.yaml"
    overlay.write_text(planning.generate(kind, workers, seed=workers))
    check(fedcomm, collective, overlay, tolerance=0.01)
