"""Makes overlays on loopback, and starts, drives and reaps their nodes."""

import copy
import itertools
import json
import os
import queue
import random
import re
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 120  # seconds; only a hang takes this long
MIB = 1 << 20

# In the order of the enums in fedcomm.h and worker/tensor.h.
STATUSES = [
    "ok",
    "pending",
    "invalid",
    "config",
    "memory",
    "system",
    "timeout",
    "cancelled",
    "peer_lost",
    "mismatch",
    "security",
    "protocol",
    "no_quorum",
    "dropped",
]
TYPES = ["f16", "bf16", "f32", "f64", "i8", "u8", "i32", "i64"]
OPS = ["sum", "mean", "product", "min", "max"]
DATA = ["exact", "rounded", "extreme", "text"]


def call(name, count, type="f32", op="sum", data="exact", in_place=False, **settings):
    """A step for the worker; see worker/worker.c."""
    settings.update(
        count=count,
        type=TYPES.index(type),
        op=OPS.index(op),
        data=DATA.index(data),
        in_place=int(in_place),
    )
    return " ".join([name, *(f"{key}={value}" for key, value in settings.items())])


def run_to_end(command, status=0, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert result.returncode == status, result.stderr
    return result


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ipv6():
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
    except OSError:
        return False
    return True


def hold_port(sockets):
    """Bound until `sockets` are closed, so that only a node of ours can come to listen on it."""
    held = socket.socket(socket.AF_INET6 if has_ipv6() else socket.AF_INET)
    sockets.append(held)
    if held.family == socket.AF_INET6:
        held.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    held.bind(("", 0))
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return held.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Answer:
    status: str
    hash: str
    algorithm: str
    error: str
    time: float

    def expect(self, status, *phrases):
        assert self.status == status, f"{self.status}, not {status}: {self.error}"
        for phrase in phrases:
            assert phrase in self.error, f"no {phrase!r} in: {self.error}"
        return self


class Node:
    """A worker or an agent, in a process group of its own."""

    def __init__(self, name, command, environment, log):
        self.name, self.log, self.signalled = name, log, False
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                start_new_session=True,
            )
        self._lines = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self.process.stdout as stdout:
            for line in stdout:
                self._lines.put((line.decode(), time.monotonic()))
        self._lines.put(("", 0))

    def send(self, *steps):
        self.process.stdin.write("".join(f"{step}\n" for step in steps).encode())

    def answer(self, patience=PATIENCE):
        """To the next step. A wrong element fails the test, whatever the status."""
        try:
            line, arrival = self._lines.get(timeout=patience)
        except queue.Empty:
            raise AssertionError(f"{self.name} hangs") from None
        assert line, f"{self.name} ended with status {self.process.wait(PATIENCE)}"
        status, wrong, *rest = line.rstrip("\n").split("\t", 4)
        assert wrong == "0", f"{self.name} has {wrong} wrong elements"
        return Answer(STATUSES[int(status)], *rest, arrival)

    def signal(self, number):
        self.signalled = True
        self.process.send_signal(number)

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10

    def reap(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdin.close()


class Team(list):
    """Workers that take the same steps."""

    def send(self, *steps):
        for worker in self:
            worker.send(*steps)

    def expect(self, status, *phrases, patience=PATIENCE):
        return [worker.answer(patience).expect(status, *phrases) for worker in self]

    def do(self, *steps, patience=PATIENCE):
        """Each must succeed everywhere. Returns the answers to the last."""
        self.send(*steps)
        for step in steps:
            try:
                answers = self.expect("ok", patience=patience)
            except AssertionError as error:
                raise AssertionError(f"{step}: {error}") from error
        return answers

    def without(self, *others):
        return Team(worker for worker in self if worker not in others)


class Overlay:
    def __init__(self, nodes, links, keys):
        self.nodes, self.links, self.keys = nodes, links, keys

    def names(self, *roles):
        return [name for name, node in self.nodes.items() if node.get("role", "worker") in roles]

    def port(self, name):
        return int(self.nodes[name]["address"].rpartition(":")[2])

    def changed(self, name, **fields):
        other = copy.deepcopy(self)
        other.nodes[name].update(fields)
        return other

    def write(self, path):
        """JSON is YAML too."""
        nodes = [{"name": name, **node} for name, node in self.nodes.items()]
        path.write_text(json.dumps({"fedcomm": 1, "nodes": nodes, "links": self.links or None}))
        return path


class Cluster:
    def __init__(self, fedcomm, worker, folder):
        self.fedcomm, self.worker, self.folder = fedcomm, worker, folder
        self.nodes, self.agents, self._ports, self._files = [], [], [], 0

    def _path(self, name):
        self._files += 1
        return self.folder / f"{self._files}-{name}"

    def port(self):
        return hold_port(self._ports)

    def key(self):
        """The file, and the public half."""
        path = self._path("node.key")
        return path, subprocess.check_output([self.fedcomm, "keygen", path], text=True).strip()

    def overlay(self, nodes, links=()):
        """`nodes` is a number of workers (w0, w1...), or each node's fields by its name. Hosts get
        a key, and an address unless they have one or it is None. A link may be a pair of names."""
        if isinstance(nodes, int):
            nodes = {f"w{rank}": {} for rank in range(nodes)}
        nodes, keys = copy.deepcopy(nodes), {}
        for name, node in nodes.items():
            if node.get("role") != "switch":
                keys[name], node["key"] = self.key()
                node.setdefault("address", f"127.0.0.1:{self.port()}")
        links = [link if isinstance(link, dict) else {"between": link} for link in links]
        return Overlay(nodes, links, keys)

    def start(self, overlay, name, *steps, key=None, under=(), program=None, **settings):
        """A worker begins to open, `under` a command such as `env`. An agent's
        `steps` are its options. `settings` are FEDCOMM_
        variables; None leaves the default."""
        settings = {
            "overlay": overlay.write(self._path("overlay.yaml")),
            "key": key or overlay.keys[name],
            "log": "info",
            "shm": 0,  # most tests are about the connections
            "peer_timeout": PATIENCE / 2,  # a busy machine must not lose peers
            **settings,
        }
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FEDCOMM_")}
        environment.update(
            {f"FEDCOMM_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
        )
        is_worker = name in overlay.names("worker")
        command = (
            [program or self.worker, "open", *steps]
            if is_worker
            else [self.fedcomm, "agent", *(steps or ["--once"])]
        )
        command = [*under, *command]
        command = ["env", "--default-signal", *command]  # a shell's background jobs ignore SIGINT
        node = Node(name, command, environment, self._path(f"{name}.log"))
        self.nodes.append(node)
        if not is_worker:
            self.agents.append(node)
        return node

    def open(self, overlay, **settings):
        """Starts every node, and returns the workers once they are connected."""
        for name in overlay.names("relay", "aggregator"):
            self.start(overlay, name, **settings)
        team = Team(self.start(overlay, name, **settings) for name in overlay.names("worker"))
        team.expect("ok")
        return team

    def finish(self):
        """Workers close and exit, and agents follow. A crash or a sanitizer's report fails."""
        for node in self.nodes:
            if node.signalled and node.process.returncode is None:
                node.reap()
            node.process.stdin.close()
        for node in self.nodes:
            status = node.process.wait(PATIENCE)
            if not node.signalled:
                assert status in ((0, 1) if node in self.agents else (0,)), node.name
            assert not re.search("Sanitizer|runtime error", node.log.read_text()), node.name

    def reap(self):
        for node in self.nodes:
            node.reap()
            print(f"--- {node.name}, status {node.process.returncode}")
            print(node.log.read_text()[-4000:], end="")
        for held in self._ports:
            held.close()


def chain(*names):
    return list(itertools.pairwise(names))


def random_network(workers, seed):
    """Nodes and links of a connected overlay with every role, dial-out-only workers, unequal
    rates and, between two leaf switches, equal paths."""
    rng = random.Random(seed)
    nodes = {f"w{rank}": {} for rank in range(workers)}
    for role in ("relay", "aggregator"):
        nodes.update({f"{role}{i}": {"role": role} for i in range(rng.randint(0, 2))})
    hosts = rng.sample(list(nodes), len(nodes))
    pairs = {tuple(sorted((host, rng.choice(hosts[:i])))) for i, host in enumerate(hosts) if i}
    pairs |= {tuple(sorted(rng.sample(hosts, 2))) for _ in range(len(hosts) // 2)}
    pairs = sorted(pairs)
    for host in rng.sample(hosts, len(hosts) // 4):
        neighbours = {end for pair in pairs if host in pair for end in pair}
        if not any("address" in nodes[name] for name in neighbours):
            nodes[host]["address"] = None
    if len(hosts) >= 4 and seed % 2:
        nodes.update({name: {"role": "switch"} for name in ("leaf0", "leaf1", "spine0", "spine1")})
        pairs += [(f"leaf{i}", f"spine{j}") for i in range(2) for j in range(2)]
        pairs += [(host, f"leaf{i % 2}") for i, host in enumerate(rng.sample(hosts, 4))]
    return nodes, [
        {
            "between": pair,
            "bandwidth": f"{rng.choice([100, 250, 1000, 10000])}Mbit",
            "latency": f"{rng.choice([0, 50, 2000])}us",
        }
        for pair in pairs
    ]
