"""Fixtures for the tests that drive the built program."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build_dir() -> Path:
    folder = os.environ.get("FEDCOMM_BUILD_DIR")
    if not folder:
        pytest.fail("set FEDCOMM_BUILD_DIR to CMake's build folder", pytrace=False)
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def fedcomm(build_dir: Path) -> Path:
    program = build_dir / "cli" / "fedcomm"
    if not program.is_file():
        pytest.fail(f"{program} has not been built", pytrace=False)
    return program
