"""The package as its users get it, and the examples."""

import base64
import csv
import hashlib
import importlib.metadata
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from launching import PROGRAM, ROOT, run

FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture
def wheel():
    if "FEDCOMM_WHEEL" not in os.environ:
        pytest.skip("set FEDCOMM_WHEEL to a wheel from `scripts/package wheel`")
    return Path(os.environ["FEDCOMM_WHEEL"]).resolve()


def install_and_run_the_readme(source, folder):
    """Its environment has NumPy, and no PyTorch."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "fresh")
    python = folder / "fresh/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source)
    example = re.search(r"```python\n(import .*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[
        1
    ]
    (folder / "mean.py").write_text(f"{example}\nimport sys\nassert 'torch' not in sys.modules\n")
    output = run(folder / "fresh/bin/fedcomm", "run", "-n", "3", "--", python, folder / "mean.py")
    assert output.count("[1.25 1.25 1.25]") == 3


def test_the_wheel_runs_the_readmes_example(wheel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    install_and_run_the_readme(wheel, tmp_path)
    assert "fedcomm/py.typed" in zipfile.ZipFile(wheel).namelist()
    (library,) = tmp_path.glob("fresh/lib/*/site-packages/fedcomm/libfedcomm.so")
    for name in ("zmq", "sodium", "yaml", "msgpack", "jansson"):
        assert re.search(rf"lib{name}\S* => {tmp_path}/", run("ldd", library))
    (program,) = tmp_path.glob("fresh/lib/*/site-packages/fedcomm.scripts/fedcomm")
    for name in ("zmq", "sodium", "yaml", "msgpack", "jansson", "sqlite3"):
        assert re.search(rf"lib{name}\S* => {tmp_path}/", run("ldd", program))


def test_the_wheel_has_the_licence_of_each_library_in_it(wheel):
    installed = importlib.metadata.PathDistribution(
        next(path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    )
    texts = {
        Path(name).name: installed.read_text(f"licenses/{name}")
        for name in installed.metadata.get_all("License-File")
    }
    rows = re.findall(r"^(lib\S+): (.*); see (\S+); built from (\S+)$", texts["NOTICE"], re.M)
    files = [Path(entry.filename) for entry in zipfile.ZipFile(wheel).infolist()]
    held = {path.name for path in files if ".so" in path.name} - {"libfedcomm.so"}
    assert {row[0] for row in rows} == held and len(held) > 6
    for library, licence, terms, source in rows:
        assert "copyright" in texts[terms].lower()
        assert all(texts[name] for name in re.findall(r"common-licenses/([\w.-]*\w)", texts[terms]))
        assert set(licence.split()) <= set(installed.metadata["License-Expression"].split())
        must_offer_source = library.startswith(("libzmq", "libpgm", "libkeyutils"))
        assert (source in texts["NOTICE"].splitlines()[-1].split()) == must_offer_source
    assert "Student Information Processing Board" in texts["libcom-err2.txt"]
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in texts["LGPL-2.1"]
    assert "LGPL-3" not in texts or "GPL-3" in texts
    assert not re.search(r"\bA?GPL", installed.metadata["License-Expression"])


def test_the_wheels_record_is_true(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (record,) = (name for name in archive.namelist() if name.endswith("/RECORD"))
        rows = {
            name: rest for name, *rest in csv.reader(archive.read(record).decode().splitlines())
        }
        assert sorted(rows) == sorted(archive.namelist()) and rows.pop(record) == ["", ""]
        for name, (digest, size) in rows.items():
            content = archive.read(name)
            assert base64.urlsafe_b64decode(f"{digest[7:]}=") == hashlib.sha256(content).digest()
            assert int(size) == len(content)


@pytest.mark.parametrize(
    ("library", "phrase"),
    [
        ("fedcomm.libs/libreadline-0123abcd.so.8.2", "read its licence"),
        ("fedcomm.libs/libzmq-0123abcd.so.5.2.4", "no installed Debian package has it"),
        ("fedcomm/libfedcomm.so", "holds no libraries"),
    ],
)
def test_a_library_of_unknown_terms_is_refused(tmp_path, library, phrase):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as archive:
        archive.writestr(library, "")
    command = [ROOT / "deploy/wheel/licences.py", tmp_path / "a.whl", tmp_path / "dist"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and phrase in result.stderr
    assert not list(tmp_path.glob("dist/*"))


@pytest.mark.slow
def test_a_git_url_runs_the_readmes_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    install_and_run_the_readme(f"git+file://{ROOT}", tmp_path)


def example(name, *arguments):
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    return run(sys.executable, ROOT / "examples" / name, *arguments, PATH=path)


def hospitals(*arguments):
    """Each row's accuracy and kilobytes."""
    if not FASHION.is_dir():
        pytest.skip("install dataset-fashion-mnist")
    rows = re.findall(r"^([\w ]+?) +([\d.]+)% *(\d*)$", example("hospitals.py", *arguments), re.M)
    return {name: (float(accuracy), int(sent or 0)) for name, accuracy, sent in rows}


def test_the_hospitals_learn():
    assert hospitals("--rounds", "2")["secure"][0] > 70


@pytest.mark.slow
def test_the_hospitals_come_close_to_central_training():
    rows = hospitals("--compare")
    central, plain, secure, int8 = (
        rows[name][0] for name in ("central", "plain", "secure", "int8")
    )
    assert central - secure < 3 and abs(plain - secure) < 0.5 and plain - int8 < 1
    assert rows["int8"][1] < 0.3 * rows["plain"][1]


def test_the_experts_learn():
    output = example("experts.py", "--ranks", "2", "--steps", "100")
    errors = [float(error) for error in re.findall(r"error ([\d.]+)", output)]
    assert errors[-1] < errors[0] / 2


def test_diloco_rejoins_and_resumes_with_equal_weights():
    output = example("diloco.py")
    digests = re.findall(r"\b[0-9a-f]{16}$", output, re.MULTILINE)
    assert len(digests) == 6 and len(set(digests[:3])) == len(set(digests[3:])) == 1
    assert "ranks 1 2" in output and output.count("round 1:") == 1
