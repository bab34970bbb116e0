"""The tests that tests/README.md names exist."""

import re
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def exists(reference):
    folder, file, name = re.fullmatch(r"(\w+)/(\w+)\.(\w+)", reference).groups()
    forms = {"py": rf"^def test_{name}\(", "c": rf"(?:test\w*|TEST)\(\s*{name}\s*[,)]"}
    return any(
        (path := TESTS / folder / f"test_{file}.{suffix}").exists()
        and re.search(form, path.read_text(), re.MULTILINE)
        for suffix, form in forms.items()
    )


def test_every_row_names_tests_that_exist():
    lines = (TESTS / "README.md").read_text().splitlines()
    cells = [line.split("|")[-2].strip() for line in lines if line.startswith("| ")]
    named = [name.strip("`") for cell in cells if cell != "tests" for name in cell.split(", ")]
    assert named and [name for name in named if not exists(name)] == []
