"""Each page's commands run in order, from an installed copy, in an empty folder and a network
namespace that leads nowhere. Where a page shows what they print, they begin with that."""

import re
import signal
import socket
import subprocess

import pytest
from cluster import PATIENCE, Node, wait_until
from manual import PAGES, ROOT, blocks, runnable

ZOO = ROOT.parent / "shared/data/topology-zoo/gml"

# How to make the files that the reader is taken to have. A page's own way comes first.
FILES = {
    r"([\w-]+)\.key": r"fedcomm keygen \1.key > \1.pub",
    r"(.*)\.pub": r"fedcomm keygen \1.key > \1.pub",
    r"(.*)\.gml": rf"cp {ZOO}/\1.gml . || fedcomm topo export examples/seven-sites.yaml > \1.gml",
    r"\./trainer": "cc examples/allreduce.c -o trainer $(pkg-config --cflags --libs fedcomm)",
    r"(bench|deploy|docs)/.*": rf"test -e \1 || cp -r {ROOT}/\1 .",
    r"sites\.yaml": "cp examples/five-sites.yaml sites.yaml",
    r"job\.yaml": "echo '{fedcomm_job: 1, parallel: {data: {size: 4, bytes: 1MB}}}' > job.yaml",
    r"overlay\.yaml": """
        fedcomm overlay add overlay.yaml paris --key paris.pub --address 127.0.0.1:7401
        fedcomm overlay add overlay.yaml hub --key hub.pub --address 127.0.0.1:7402 --role relay""",
}
OWN_FILES = {
    "docs/algorithms.md": {r"overlay\.yaml": "cp examples/five-sites.yaml overlay.yaml"},
    "bench/yardstick/README.md": {r"\./bound\.py|networks/.*": f"ln -s {ROOT}/bench/yardstick/* ."},
    "docs/firewalls.md": {
        r"overlay\.yaml": """
            fedcomm overlay add overlay.yaml paris --key paris.pub --address 127.0.0.1:27500
            fedcomm overlay add overlay.yaml oslo --key oslo.pub --address 127.0.0.1:27501
            fedcomm overlay add overlay.yaml clinic --key clinic.pub""",
        r"far\.yaml": """
            fedcomm overlay add far.yaml hub --key hub.pub --address hub.example.org:7400
            fedcomm overlay add far.yaml clinic --key clinic.pub""",
    },
    "docs/ownership.md": {r"overlay\.yaml": "cp sites.yaml overlay.yaml"},
    "docs/submit.md": {
        r"fleet\.yaml": """
            fedcomm overlay add fleet.yaml paris --key paris.pub --address 127.0.0.1:7401
            fedcomm overlay add fleet.yaml rome --key rome.pub --address 127.0.0.2:7401""",
        r"train\.yaml": "cp fedcomm_job.yaml train.yaml",
        r"tasks\.yaml": """
            key=$(sed -n 's/^public: //p' lab.key)
            sed "s|<base64>|$key|; s|/usr/bin/python3|/bin/echo|" fedcomm_tasks.yaml >tasks.yaml""",
    },
}
IS_FOLLOWED_BY_OUTPUT = r"(>|keygen|keygen --owner|add|--output|--save|-o|-keyout) +$"
ROUND_TRIP = r" +[\d.]+[mu]?s(?=  to )"

# What another host runs beside a command.
COMPANIONS = {
    "fedcomm probe": "fedcomm probe --overlay overlay.yaml --key hub.key",
    "--tasks": "fedcomm agent --overlay fleet.yaml --key rome.key --state rome --tasks tasks.yaml",
    "FEDCOMM_TOKEN=": "fedcomm agent --overlay pool.yaml --key hub.key",
    "fedcomm check --overlay overlay.yaml": (
        "fedcomm check --overlay overlay.yaml --key paris.key --wait 600s"
    ),
}

# What is typed instead, where a command needs the system's folders, or more than there is here.
UNIT = (ROOT / "deploy/fedcomm-agent.service").read_text()
STAND_INS = {
    r"^sudo ": "",
    r"^systemctl enable --now (.*)": r"systemctl --root=root enable \1\n"
    + re.search(r"^ExecStart=(.*)", UNIT, re.MULTILINE)[1],
    r"\$\{CREDENTIALS_DIRECTORY\}/node\.key": re.search(r"=node\.key:(.*)", UNIT)[1],
    r" /(etc|opt|usr|var)/": r" root/\1/",
    r"^FEDCOMM_PROXY=\S+$": r"(\g<0> fedcomm check --overlay far.yaml --key clinic.key || true)"
    " | grep proxy-unreachable",
    r"^fedcomm check .*": r"\g<0> || test $? = 1",
    r"^(FEDCOMM_TOKEN=\S+) python3 train\.py": r"seq 4 | \1 xargs -P 4 -I{} ./trainer",
}

# Unless the slow tests run.
SMALLER = {
    r"fedcomm bench --fit": r"\g<0> -e 64",
    r"fedcomm bench \w+.*": r"\g<0> -b 4KiB -e 4KiB -n 1",
    r"--workers 16\.\.128 (.*) --bytes \S+": r"--workers 16 \1 --bytes 4KiB",
}


class Reader:
    def __init__(self, page, prefix, hosts, folder):
        self.folder, self.inside, self.exports, self.others = folder, hosts.inside(0), "", []
        self.files = [*OWN_FILES.get(page, {}).items(), *FILES.items()]
        self.environment = {
            "P": str(prefix),
            "PATH": f"{prefix}/bin:/usr/sbin:/usr/bin",
            "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{prefix}/lib",
            "FEDCOMM_PEER_TIMEOUT": str(PATIENCE / 2),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
        names = f"localhost node0 hub.example.org {socket.gethostname()}"
        (folder / "hosts").write_text(f"127.0.0.1 {names}\n")
        for path in ("root/etc/systemd/system", "root/var/lib"):
            (folder / path).mkdir(parents=True)
        (folder / "examples").symlink_to(ROOT / "examples")
        for text in blocks(page, "yaml"):
            (folder / f"{text.partition(':')[0]}.yaml").write_text(text)

    def supply(self, script, making=()):
        for word in re.finditer(r"[\w./-]+", script):
            name = word[0]
            if re.search(IS_FOLLOWED_BY_OUTPUT, script[: word.start()]):
                making += (name,)
            for pattern, recipe in self.files:
                match = re.fullmatch(pattern, name)
                if match and name not in making and not (self.folder / name).exists():
                    self.run(match.expand(recipe), making=(*making, name))

    def shell(self, script):
        """`ip netns exec` gives it mounts of its own."""
        whole = f"cd {self.folder}\nmount --bind hosts /etc/hosts\n{self.exports}{script}"
        return [*self.inside, "bash", "-e", "-o", "pipefail", "-c", whole]

    def run(self, script, making=()):
        if (
            not (making and making[-1].endswith((".key", ".pub", ".gml")))
            and str(ROOT) not in script
        ):
            self.supply(script, making)
        result = subprocess.run(
            self.shell(script),
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=5 * PATIENCE,
            check=False,
        )
        assert result.returncode == 0, f"{script}\n{result.stdout}"
        return result.stdout

    def start(self, script):
        self.supply(script)
        log = self.folder / f"other{len(self.others)}.log"
        command = self.shell(f"exec env --default-signal {script} >/dev/null")
        self.others.append(other := Node(script, command, self.environment, log))

        def listens():
            assert other.process.poll() is None, log.read_text()
            return f"pid={other.process.pid}," in self.run("ss -ltnp")

        wait_until(listens)

    def type(self, text):
        for phrase, companion in COMPANIONS.items():
            if phrase in text:
                self.start(companion)
        if text.startswith("fedcomm agent"):
            return self.start(text)
        output = self.run(text)
        if text.startswith("export"):
            self.exports += f"{text}\n"
        return output

    def finish(self):
        for other in self.others:
            if other.name.startswith("fedcomm agent"):
                other.signal(signal.SIGTERM)
            if not other.name.startswith("fedcomm check"):  # it waits for a site that is down
                assert other.process.wait(PATIENCE) == 0, other.log.read_text()


@pytest.mark.parametrize("size", ["smaller", pytest.param("as typed", marks=pytest.mark.slow)])
@pytest.mark.parametrize("page", filter(runnable, PAGES))
def test_commands(page, size, prefix, sanitizers, hosts, tmp_path):
    if sanitizers:
        pytest.skip("the pages build their programs without sanitizers")
    reader = Reader(page, prefix, hosts, tmp_path)
    try:
        for command in runnable(page):
            text = command.text
            if "as every worker" in command.comment:
                text = f"fedcomm run -n 3 -- {text}"
            for pattern, smaller in SMALLER.items() if size == "smaller" else ():
                text = re.sub(pattern, smaller, text)
            for pattern, stand_in in STAND_INS.items():
                text = re.sub(pattern, stand_in, text)
            *_, output = map(reader.type, text.splitlines())
            if ".gml" in text and command.output and not ZOO.is_dir():
                pytest.skip(f"what it prints needs {ZOO}")
            if command.output:
                shown, output = (re.sub(ROUND_TRIP, "", each) for each in (command.output, output))
                assert output[: len(shown)] == shown, text
        reader.finish()
    finally:
        for other in reader.others:
            other.reap()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "fedcomm: 1" in str(blocks(page, "yaml"))]
)
def test_overlays_open(page, cli):
    for text in blocks(page, "yaml"):
        if text.startswith("fedcomm: 1"):
            assert "workers" in cli("topo", "show", "-", given=text)
