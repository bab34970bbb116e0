"""The Debian package, installed by dpkg into a throwaway layer over this machine's files."""

import os
import re
import runpy
import shlex
import shutil
import subprocess

import pytest
from cluster import PATIENCE, run_to_end
from help_texts import flags, help_texts, menu
from manual import ROOT, typed

MAINTAINER = {"DEBFULLNAME": "Test Builder", "DEBEMAIL": "builder@example.org"}

LAYERS = """
mount -t tmpfs layers layers || exit
for top in usr etc var; do
    mkdir layers/$top layers/$top.work
    mount -t overlay layer -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work /$top ||
        exit
done
ip link set lo up && echo ready && read -r _
"""

COMPLETE = """
source /usr/share/bash-completion/bash_completion
_completion_loader fedcomm
while IFS= read -r COMP_LINE; do
    read -ra COMP_WORDS <<<"$COMP_LINE"
    [[ $COMP_LINE != *" " ]] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE} COMPREPLY=()
    _fedcomm fedcomm "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
done
"""


@pytest.fixture(scope="module")
def package(build_dir, sanitizers, tmp_path_factory):
    if sanitizers or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs a plain build on Debian, and dpkg-dev")
    folder = tmp_path_factory.mktemp("package") / "dist"
    command = ["cpack", "--config", build_dir / "CPackConfig.cmake", "-B", folder]
    subprocess.run(command, env=os.environ | MAINTAINER, check=True, timeout=PATIENCE)
    (made,) = folder.glob("fedcomm_*.deb")
    return made


@pytest.fixture(scope="module")
def shell(package, tmp_path_factory):
    """Runs a script where the package is installed, and returns its output."""
    home = tmp_path_factory.mktemp("home")
    (home / "layers").mkdir()
    command = ["unshare", "--mount", "--net", "bash", "-c", LAYERS]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=home, text=True, **pipes) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("needs root, and overlayfs")

        def run(script, given=""):
            # Without --root it would leave a chroot, and so miss the layers.
            enter = ["nsenter", f"--target={holder.pid}", "--mount", "--net", "--root", "--wd"]
            result = subprocess.run(
                [*enter, "bash", "-o", "pipefail", "-c", script],
                env={"PATH": "/usr/sbin:/usr/bin", "HOME": str(home), "LC_ALL": "C.UTF-8"},
                input=given,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
            assert result.returncode == 0, result.stdout + result.stderr
            return result.stdout

        # Slim images leave manuals out, and indexing all the others' takes long.
        run(f"dpkg --path-include='*' --no-triggers --install {shlex.quote(str(package))}")
        yield run


def test_apt_takes_it(package):
    command = typed("docs/deploy.md", "apt install") + " --simulate --reinstall"
    assert "Inst fedcomm " in run_to_end(["sh", "-c", command], cwd=package.parents[1]).stdout


def test_it_depends_on_the_libraries_that_it_links(shell):
    needed = re.findall(r"NEEDED.*\[(.*)\]", shell("readelf -d /usr/bin/fedcomm"))
    owners = shell(shlex.join(["dpkg-query", "-S", *(f"*-linux-gnu/{name}" for name in needed)]))
    depends = shell("dpkg-query -W -f '${Depends}' fedcomm")
    assert {entry.split()[0] for entry in depends.split(",")} == {
        line.split(":")[0] for line in owners.splitlines() if "-cross:" not in line
    }


def test_all_that_it_loads_has_a_known_licence_which_is_not_the_gpl(shell):
    loaded = set(
        re.findall(r"(lib[\w+]+)\S* => ", shell("ldd /usr/bin/fedcomm /usr/lib/libfedcomm.so"))
    )
    loaded -= {"libc", "libm", "libpthread", "libresolv", "libgcc_s", "libstdc++"}
    licences = runpy.run_path(ROOT / "deploy/wheel/licences.py")["LICENCES"]
    assert "libzmq" in loaded and not loaded - set(licences)
    assert not re.search(r"\bA?GPL", str(licences))
    assert all(f"`{name}" in (ROOT / "docs/licences.md").read_text() for name in loaded)


def test_its_builder_is_its_maintainer(shell):
    contact = "Test Builder <builder@example.org>"
    assert shell("dpkg-query -W -f '${Maintainer}' fedcomm") == contact
    assert f"\n -- {contact}  " in shell("zcat /usr/share/doc/fedcomm/changelog.gz")


@pytest.mark.parametrize(
    ("variables", "status", "phrase"),
    [
        ({}, 0, "no maintainer's address"),
        ({"EMAIL": "a@example.org"}, 0, "[Authors <a@example.org>]"),
        ({"DEBEMAIL": "A B <a@example.org>", "EMAIL": "c@example.org"}, 0, "[A B <a@example.org>]"),
        ({"DEBEMAIL": "A <a@example.org>", "DEBFULLNAME": "É; F"}, 0, "[É; F <a@example.org>]"),
        ({"DEBEMAIL": "nobody"}, 1, "must be one e-mail address"),
        ({"DEBFULLNAME": "A\nDepends: b"}, 1, "must be a name alone"),
    ],
)
def test_ways_to_name_the_maintainer(tmp_path, variables, status, phrase):
    script = tmp_path / "show.cmake"
    script.write_text(
        f'set(CPACK_PACKAGE_CONTACT Authors)\ninclude("{ROOT}/deploy/debian/maintainer.cmake")\n'
        'message("[${CPACK_PACKAGE_CONTACT}]")\n'
    )
    command = ["env", "-i", *map("=".join, variables.items()), shutil.which("cmake"), "-P", script]
    assert phrase in run_to_end(command, status).stderr


@pytest.mark.slow
def test_lintian_finds_nothing(package):
    if not shutil.which("lintian"):
        pytest.skip("install lintian")
    subprocess.run(["lintian", "--fail-on", "error,warning", package], check=True, timeout=600)


@pytest.mark.parametrize("path", ["/usr/bin/fedcomm", "/usr/lib/libfedcomm.so.0"])
def test_it_is_stripped_and_looks_in_no_build_folder(shell, path):
    headers = shell(f"readelf --sections --dynamic {path}")
    assert ".dynsym" in headers and not re.search(r"\.symtab|\.debug_|RPATH|RUNPATH", headers)


def test_its_example_builds_and_runs(shell):
    examples = "/usr/share/doc/fedcomm/examples"
    shell(f"cc {examples}/allreduce.c -o allreduce $(pkg-config --cflags --libs fedcomm)")
    assert re.search(r"libfedcomm\.so\.0 => (/usr)?/lib/libfedcomm\.so\.0", shell("ldd allreduce"))
    lines = shell(f"fedcomm run --overlay {examples}/hub.yaml -- ./allreduce").splitlines()
    assert sorted(lines) == [f"rank {rank} of 4: the first mean is 1.5" for rank in range(4)]


def test_the_unit_finds_the_program_and_is_not_enabled(shell):
    assert "fedcomm" not in shell("systemd-analyze verify fedcomm-agent.service 2>&1")
    assert shell("systemctl --root=/ is-enabled fedcomm-agent || true") == "disabled\n"


def test_every_command_has_a_man_page_with_all_of_its_help(shell, fedcomm):
    texts = {"-".join(["fedcomm", *words]): text for words, text in help_texts(fedcomm).items()}
    shown = shell(f"MANWIDTH=1000 man --warnings --pager=cat {' '.join(texts)} 2>&1")
    assert "troff" not in shown
    pages = re.split(r"^NAME$", shown, flags=re.MULTILINE)[1:]
    for (name, text), page in zip(texts.items(), pages, strict=True):
        page = " ".join(page.split())
        assert page.startswith(f"{name} - ")
        for line in re.sub(r"^(usage|examples|commands|actions):", "", text, flags=re.M).split(
            "\n"
        ):
            words = line.split()
            if menu(text) and line.startswith("  ") and words[0] in menu(text):
                words[0] = f"{name}-{words[0]}(1)"
            assert " ".join(words) in page, name


def test_completion(shell, fedcomm):
    expected = {
        "fedcomm pl": {"place", "plan"},
        "fedcomm plan all": {"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv"},
        "fedcomm bench b": {"barrier", "broadcast"},
        "fedcomm sim allreduce sites.yaml --algo tre": {"tree", "trees"},
        "fedcomm run -n 2 -- fedcomm bench --ou": {"--out-of-place"},
        "fedcomm plan allreduce ": set(),  # so bash offers files
        "fedcomm nonsense ": set(),
    }
    for words, text in help_texts(fedcomm).items():
        typed = " ".join(["fedcomm", *words])
        expected[f"{typed} --"] = {flag for flag in flags(text) if flag.startswith("--")}
        expected |= {f"{typed} ": set(menu(text))} if menu(text) else {}
    offers = shell(COMPLETE, "".join(f"{line}\n" for line in expected)).splitlines()
    assert {a: set(b.split()) for a, b in zip(expected, offers, strict=True)} == expected


def test_removing_it_leaves_nothing(shell):
    files = "find layers/usr -ipath '*fedcomm*' ! -type c; ldconfig -p | grep fedcomm || true"
    assert "libfedcomm.so.0 (" in shell(files)
    assert shell(f"dpkg --no-triggers --purge fedcomm >/dev/null && {files}") == ""
