"""The commands that test_docs_commands.py cannot run, since they install, build, measure, or need a
cluster. Each is run by another test, or checked here as far as can be, or else fails here."""

import fnmatch
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from cluster import PATIENCE, run_to_end
from help_texts import FLAG
from manual import PAGES, ROOT, blocks, commands, prose, runnable, script_commands, typed
from parse_only import ACCEPTED

TESTS = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
DEPLOY = ROOT / "deploy"


def run_by_other_tests(page):
    starts = re.findall(rf'typed\("{page}", "([^"]+)"\)', TESTS)
    texts = {typed(page, start) for start in starts}
    walker = next(ROOT.glob(f"tests/*/test_{Path(page).stem.replace('-', '_')}.py"), None)
    for block in blocks(page, "bash") if walker else ():
        title, source = block.partition("\n")[0].removeprefix("# "), walker.read_text()
        if f'BLOCKS["{title}"]' in source or "```bash" in source:
            texts |= {command.text for command in script_commands(block)}
    return texts


def other_commands():
    """Each with the folder in which it is typed."""
    found = {}
    for page in PAGES:
        run = {command.text for command in runnable(page)} | run_by_other_tests(page)
        texts = [command.text for command in commands(page) if command.text not in run]
        texts += re.findall(r"`((?:bench|scripts)/[^`\s]+ [^`]+)`", prose(page))
        found |= {text: (ROOT / page).parent if text.startswith("./") else ROOT for text in texts}
    return found


class Checker:
    """Each method takes the words of a command, and fails if it is wrong."""

    def __init__(self, build_dir, scratch, folder):
        self.build_dir, self.scratch, self.folder = build_dir, scratch, folder

    def check(self, text):
        methods = {
            r"\S+\.py |python -m ": self.python,
            r"scripts/": self.script,
            r"cmake ": self.cmake,
            r"pip install ": self.pip,
            r"apt-get install ": self.apt,
            r"git diff ": self.git,
            r"docker ": self.docker,
            r"kubectl ": self.kubectl,
            r"micromamba ": self.flags_are_in_its_help,
        }
        # Brackets hold what is optional, and dots say that there may be more.
        for part in re.sub(r"\[(-[^]]*)\]|\[[^]]*\]|\.\.\.", r"\1", text).split("&&"):
            settings, command = re.fullmatch(r" *((?:\w+=\S+ +)*)(.*)", part).groups()
            self.variables = dict(word.split("=", 1) for word in settings.split())
            chosen = [method for start, method in methods.items() if re.match(start, f"{command} ")]
            assert chosen, (
                f"nothing runs or checks `{command}`: add to RUNS in manual.py, or to Checker"
            )
            chosen[0](shlex.split(command))

    def python(self, words):
        if words[0] == "python":
            words = words[1:]
        else:
            assert os.access(self.folder / words[0], os.X_OK), f"{words[0]} is no program"
        command = [sys.executable, Path(__file__).with_name("parse_only.py"), *words]
        run_to_end(command, ACCEPTED, cwd=self.folder, env=os.environ | self.variables)

    def script(self, words):
        """Each reads its arguments before it installs anything, and this copy ends there."""
        copy = shutil.copytree(ROOT / "scripts", self.scratch / "scripts", dirs_exist_ok=True)
        with (copy / "common.sh").open("a") as common:
            common.write(f"install_packages() {{ exit {ACCEPTED}; }}\n")
        assert (self.scratch / words[0]).is_file(), f"{words[0]} is no program"
        run_to_end(words, ACCEPTED, cwd=self.scratch)
        if words[0] == "scripts/plots":
            self.python(["bench/sim_plots.py", *words[1:]])
        elif words[0] == "scripts/example" and words[2:]:
            self.python(["python", f"examples/{words[1]}.py", *words[2:]])

    def cmake(self, words):
        forms = r"-S \. -B build( -D\S+)*|--build build( --target \w+)?|--install build --prefix P"
        line = " ".join(words[1:])
        assert re.fullmatch(forms, line), f"cmake {line} is of no known form"
        cache = (self.build_dir / "CMakeCache.txt").read_text()
        for name in re.findall(r"-D(\w+)", line):
            assert re.search(rf"^{name}:(?!UNINITIALIZED)", cache, re.M), f"no option {name}"
        targets = (self.build_dir / "CMakeFiles/TargetDirectories.txt").read_text()
        for name in re.findall(r"--target (\w+)", line):
            assert f"/{name}.dir\n" in targets, f"no target {name}"

    def pip(self, words):
        """What `scripts/test package` installs."""
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        wheel = f"dist/{project['name']}-{project['version']}-py3-none-any.whl"
        pinned = re.findall(r"(.*)==", (ROOT / "scripts/requirements.txt").read_text())
        for word in words[2:]:
            assert word in (".", *pinned) or fnmatch.fnmatch(wheel, word), (
                f"no test installs {word}"
            )

    def apt(self, words):
        if not list(Path("/var/lib/apt/lists").glob("*_Packages*")):
            pytest.skip("apt has no lists of packages")
        run_to_end([words[0], "--simulate", *words[1:]])

    def git(self, words):
        assert all((ROOT / path).exists() for path in words[2:]), "no such path"

    def docker(self, words):
        options = dict(itertools.pairwise(words))
        assert (ROOT / options["-f"]).is_file(), "no such path"
        if words[1] == "build":
            for user in ("compose.yaml", "kubernetes/agent.yaml"):
                assert f"image: {options['-t']}\n" in (DEPLOY / user).read_text(), "another image"
            self.flags_are_in_its_help(words)
        else:
            assert words[1:3] == ["compose", "-f"]
            self.flags_are_in_its_help(["docker-compose", *words[4:]])

    def kubectl(self, words):
        *_, agent = yaml.safe_load_all((DEPLOY / "kubernetes/agent.yaml").read_text())
        pod = agent["spec"]["template"]["spec"]
        if words[1] == "apply":
            assert (ROOT / words[-1]).is_file(), "no such path"
            return self.flags_are_in_its_help(words)
        kind, field = {"configmap": ("configMap", "name"), "secret": ("secret", "secretName")}[
            words[2]
        ]
        (volume,) = (volume for volume in pod["volumes"] if kind in volume)
        assert volume[kind][field] == words[-2], "the pod mounts another"
        (container,) = pod["containers"]
        (mount,) = (mount for mount in container["volumeMounts"] if mount["name"] == volume["name"])
        file = f"{mount['mountPath']}/{words[-1].split('=')[1]}"
        assert any(word.endswith(file) for word in container["args"]), "the agent reads another"
        self.flags_are_in_its_help([*words[:-2], words[-1]])

    def flags_are_in_its_help(self, words):
        """With no network and none of the user's settings, since a client may ask its server."""
        if not (program := shutil.which(words[0])):
            pytest.skip(f"{words[0]} is not installed, so its flags are not checked")
        apart = ["unshare", "--map-root-user", "--net"]
        if subprocess.run([*apart, "true"], check=False, timeout=PATIENCE).returncode:
            pytest.skip("a network namespace is not allowed here")
        line = " ".join(words[1:])
        action = line.partition(" -")[0].split()
        home = {"HOME": str(self.scratch), "DOCKER_HOST": f"unix://{self.scratch}/no-engine"}
        told = run_to_end([*apart, program, *action, "--help"], env=home | {"PATH": os.defpath})
        unknown = set(re.findall(FLAG, line)) - set(re.findall(FLAG, told.stdout))
        assert not unknown, f"its help lacks {unknown}"


OTHERS = other_commands()


@pytest.mark.parametrize("text", OTHERS)
def test_it_is_right(build_dir, tmp_path, text):
    Checker(build_dir, tmp_path, OTHERS[text]).check(text)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("make check", "nothing runs or checks"),
        ("scripts/setup && helm install fedcomm", "nothing runs or checks"),
        ("bench/nothing.py", "is no program"),
        ("bench/networks.py", "required: --prefix"),
        ("bench/networks.py --prefix P [--collect allreduce]", "unrecognized arguments"),
        ("scripts/test format units", "no stage or option"),
        ("scripts/package rpm", "no package or option"),
        ("scripts/example hospitals --fast", "unrecognized arguments"),
        ("cmake -S . -B build -DFEDCOMM_FAST=ON", "no option"),
        ("cmake --build build --target rollouts", "no target"),
        ("pip install dist/other-*.whl", "no test installs"),
        ("docker build -f deploy/Dockerfile -t fedcomm:9 .", "another image"),
        ("kubectl create configmap overlay --from-file=overlay.yaml", "mounts another"),
        ("kubectl create secret generic fedcomm-agent --from-file=hub.key", "reads another"),
    ],
)
def test_a_wrong_or_unchecked_command_is_found(build_dir, tmp_path, text, phrase):
    with pytest.raises(AssertionError, match=phrase):
        Checker(build_dir, tmp_path, ROOT).check(text)
