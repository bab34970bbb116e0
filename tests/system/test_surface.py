"""What is public is what tests/surface/ lists. `scripts/test renew` rewrites those lists."""

import difflib
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tomllib
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
from cluster import PATIENCE, Team, call, wait_until
from fleet_of_agents import Fleet
from help_texts import accepted_flags, help_texts
from manual import PAGES, ROOT

PRODUCT = ["agents", "algos", "base", "cli", "libfedcomm", "placement", "python", "sim", "topology"]
SOURCES = (".c", ".h", ".py")
INCLUDE = ROOT / "libfedcomm/include"
SAMPLES = ROOT / "tests/formats"
OVERLAY = SAMPLES / "overlay-1.yaml"
KEYED_BY_THE_USERS_NAMES = (".assignment", ".links[].outward")
SWEEP = ["sim", "allreduce", OVERLAY, "--bytes", "4,8"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output(*command, given=None):
    return subprocess.check_output(command, input=given, text=True, timeout=PATIENCE)


def assert_listed(name, lines):
    path, lines = ROOT / "tests/surface" / f"{name}.txt", list(lines)
    if os.environ.get("FEDCOMM_RENEW"):
        path.write_text("".join(f"{line}\n" for line in lines))
    listed = path.read_text().splitlines()
    changes = "\n".join(
        difflib.unified_diff(listed, lines, str(path), "the build", n=0, lineterm="")
    )
    if changes:
        pytest.fail(f"{changes}\nIf that only adds, run `scripts/test renew`.", pytrace=False)


def found_in_sources(pattern):
    paths = [p for folder in PRODUCT for p in (ROOT / folder).rglob("*") if p.suffix in SOURCES]
    return sorted({found for path in paths for found in re.findall(pattern, path.read_text())})


def declarations():
    text = re.sub("#include.*", "", (INCLUDE / "fedcomm.h").read_text())
    text = " ".join(output("cc", "-E", "-P", "-", given=text).split())
    text = text.replace('__attribute__((visibility("default"))) ', "").replace("( ", "(")
    return [found.strip() for found in re.findall(r"(?:[^;{]|{[^}]*})+;", text)]


def layouts():
    """Each struct's size, and its fields' offsets."""
    values = {}
    for text in declarations():
        if struct := re.fullmatch(r"typedef struct {(.*)} (\w+);", text):
            values[struct[2]] = f"sizeof({struct[2]})"
            for field in re.findall(r"(\w+)[,;]", struct[1]):
                values[f"{struct[2]}.{field}"] = f"offsetof({struct[2]}, {field})"
    prints = "".join(f'printf("%zu ", {value});' for value in values.values())
    source = f"#include <fedcomm.h>\n#include <stdio.h>\nint main(void) {{{prints}}}"
    output("cc", f"-I{INCLUDE}", "-xc", "-", "-o", "layouts", given=source)
    return dict(zip(values, map(int, output("./layouts").split()), strict=True))


def test_c(prefix):
    library = prefix / "lib/libfedcomm.so"
    lines = ["soname " + re.search(r"soname: \[(.*)\]", output("readelf", "-d", library))[1]]
    macros = output("cc", "-E", "-dM", INCLUDE / "fedcomm.h")
    lines += sorted(re.findall(r"#define FEDCOMM\w+", macros))
    for text in declarations():
        if parts := re.fullmatch(r"(typedef (enum|struct) {) (.*) (} \w+;)", text):
            members = parts[3].split(", ") if parts[2] == "enum" else parts[3][:-1].split("; ")
            lines += [parts[1], *(f"    {member}" for member in members), parts[4]]
        else:
            lines.append(text)
    for name, value in layouts().items():
        lines.append(f"    {name} at {value}" if "." in name else f"{name} has {value} bytes")
    symbols = output("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert_listed("c", lines + [f"exports {symbol}" for symbol in sorted(symbols)])


@pytest.fixture
def python(prefix, sanitizers):
    """Runs Python, with the package as the wheel lays it out."""
    if sanitizers:
        pytest.skip("Python cannot load a library with sanitizers")
    shutil.copytree(ROOT / "python/fedcomm", "fedcomm")
    shutil.copy(prefix / "lib/libfedcomm.so", "fedcomm")
    return lambda source: output(sys.executable, "-c", source)


def test_python(python):
    source = Path(__file__).with_name("python_surface.py").read_text()
    assert_listed("python", python(source).splitlines())


MIRRORS = """
import ctypes, json
from fedcomm import _library
found = {}
for name, kind in vars(_library).items():
    if hasattr(kind, "_fields_"):
        struct = f"fedcomm_{name.lower()}"
        found[struct] = ctypes.sizeof(kind)
        found |= {f"{struct}.{field}": getattr(kind, field).offset for field, _ in kind._fields_}
print(json.dumps(found))
"""


def test_pythons_structs_are_the_headers(python):
    assert json.loads(python(MIRRORS)) == layouts()


def test_commands(fedcomm, cli):
    lines = []
    for words in sorted(help_texts(fedcomm)):
        lines.append(" ".join(["fedcomm", *words]))
        for flag in sorted(accepted_flags(fedcomm, words) - {"--help"}):
            said = subprocess.run(
                [fedcomm, *words, flag], env={}, capture_output=True, text=True, timeout=PATIENCE
            ).stderr
            assert "unknown option" not in said, (words, flag)
            lines.append(f"    {flag} VALUE" if f"{flag} needs a value" in said else f"    {flag}")
    algorithms = json.loads(cli("plan", "--list", "--json"))["algorithms"]
    lines += sorted(f"algorithm {entry['collective']} {entry['name']}" for entry in algorithms)
    assert_listed("commands", lines)


def test_no_flag_is_hidden(fedcomm):
    told = set().union(*(accepted_flags(fedcomm, words) for words in help_texts(fedcomm)))
    parsed = found_in_sources(r'{"([a-z-]+)", (?:no|required|optional)_argument')
    assert {f"--{name}" for name in parsed} | {"--help", "--version"} == {
        flag for flag in told if flag.startswith("--")
    }


def test_variables():
    names = found_in_sources(r'"(FEDCOMM_[A-Z_]+)"')
    assert_listed("variables", names)
    manual = "".join((ROOT / page).read_text() for page in PAGES)
    assert not [name for name in names if f"`{name}`" not in manual]


def test_versions(cli):
    stated = found_in_sources(r"\b(\w+_VERSION|JOBS_PROTOCOL) = (\d+)")
    shown = ("WIRE_VERSION", "JOBS_PROTOCOL", "STATUS_VERSION", "VOTES_VERSION")
    assert_listed("versions", [f"{name} {value}" for name, value in stated if name in shown])
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version") == f"fedcomm {wheel}\n"


def fields(value, path=""):
    if not isinstance(value, list | dict):
        return set()
    if isinstance(value, list):
        return set().union(*(fields(item, f"{path}[]") for item in value))
    if path in KEYED_BY_THE_USERS_NAMES:
        return set().union(*(fields(item, f"{path}.*") for item in value.values()))
    return set().union(*({f"{path}.{k}"} | fields(v, f"{path}.{k}") for k, v in value.items()))


class Outputs(dict):
    """Each command's fields, over all the ways in which it was run."""

    def __init__(self, cli):
        self.cli = cli

    def add(self, name, value):
        self.setdefault(name, set()).update(field[1:] for field in fields(value))
        return value

    def ask(self, name, *arguments):
        return self.add(name, json.loads(self.cli(*name.split(), *arguments, "--json")))

    def add_columns(self, name, table):
        self[name] = [table.splitlines()[0]]

    def add_metrics(self, name, port):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/metrics", timeout=PATIENCE) as answer:
            text = answer.read().decode()
        self[name] = set(re.findall("^# TYPE (.*)", text, re.MULTILINE))
        self[name] |= {f"the label {label}" for label in re.findall(r"{(\w+)=", text)}

    def lines(self):
        for name, found in sorted(self.items()):
            yield from [name, *(f"    {field}" for field in sorted(found))]


def test_output_of_tools(cli):
    said = Outputs(cli)
    said.ask("plan --list")
    said.ask("plan", "reduce", OVERLAY)
    said.ask("plan", "allreduce", OVERLAY, "--compare")
    said.ask("plan", "allreduce", OVERLAY, "--algo", "decoupled")
    said.ask("sim", "allreduce", OVERLAY, "--scenario", SAMPLES / "scenario-1.yaml")
    said.add("sim, of several runs", dict.fromkeys(json.loads(cli(*SWEEP, "--json"))))
    said.add_columns("sim --csv", cli(*SWEEP, "--csv"))
    said.ask("place", SAMPLES / "job-1.yaml", OVERLAY, "--method", "greedy")
    Path("tiny.dat").write_text("2  0 1 1 0  0 2 2 0")
    said.ask("place --qaplib", "tiny.dat", "--seconds", "0.01")
    for shape in ("ring", "gossip"):
        sites = ROOT / "examples/five-sites.yaml"
        said.ask("links", sites, "--bytes", "1MB", "--compute", "1s", "--shape", shape)
    Path("star.yaml").write_text(cli("topo", "gen", "star", "5"))
    for overlay in (OVERLAY, "star.yaml"):
        said.ask("topo show", overlay)
    said.add(
        "topo export --format json", json.loads(cli("topo", "export", OVERLAY, "--format=json"))
    )
    said.ask("init", "star.yaml", "--dir", "fleet")
    said.ask("keygen", "hub.key")
    said.ask("keygen", "--owner", "owner.key")
    hub = ["hub", "--key", cli("keygen", "0.key").strip()]
    said.ask("overlay add", "pool.yaml", *hub, "--address", "hub.example.org:7400")
    said.ask("overlay set", "pool.yaml", "--open")
    said.ask("overlay sign", "pool.yaml", "--owner", "owner.key")
    said.ask("overlay verify", "pool.yaml")
    token = said.ask("overlay token", "pool.yaml", "--owner", "owner.key", "--expires", "1h")
    said.ask("overlay revoke", "pool.yaml", token["token"])
    said.ask("overlay rotate", "pool.yaml", "hub", "--key", cli("keygen", "1.key").strip())
    assert_listed("output-of-tools", said.lines())


def test_output_of_workers(fedcomm, cli):
    said = Outputs(cli)
    for name, arguments in {
        "bench": ["broadcast", "-e", "4", "-n", "1", "--algo", "auto,chain"],
        "bench --fit": ["allreduce", "-e", "16"],
    }.items():
        printed = cli("run", "-n", "2", "--", fedcomm, *name.split(), *arguments, "--json")
        said.add(name, json.loads(printed))
    assert_listed("output-of-workers", said.lines())


def test_output_of_agents(cluster, cli):
    said, port = Outputs(cli), cluster.port()
    nodes = {"hub": {"role": "aggregator"}, "w0": {}, "w1": {}}
    overlay = cluster.overlay(nodes, [("hub", "w0"), ("hub", "w1")])
    agent = cluster.start(overlay, "hub", "--state", "state", "--metrics", str(port), elastic=1)
    agent.signalled = True  # it does not end by itself
    workers = [cluster.start(overlay, name, elastic=1) for name in ("w0", "w1")]
    for worker in workers:
        worker.answer().expect("ok")
        worker.send(call("allreduce", 100_000))
    for worker in workers:
        worker.answer().expect("ok")
    workers[0].send(call("allreduce", 100_000))

    def is_busy():
        (node,) = said.ask("status", "state")["nodes"]
        return node["running"] and node["rounds_stored"]

    wait_until(is_busy)
    said.add_metrics("agent --metrics", port)
    site = ["--overlay", overlay.write(Path("overlay.yaml")), "--key", overlay.keys["w0"]]
    said.ask("check", *site)
    workers[1].send(call("allreduce", 100_000))
    for worker in workers:
        worker.answer().expect("ok")
    for table in ("rounds", "views", "measurements"):
        said.add_columns(f"status --export {table}", cli("status", "state", "--export", table))
    said.add("agent, its log", json.loads(agent.log.read_text().splitlines()[0]))
    assert_listed("output-of-agents", said.lines())


def open_pool(cli, port):
    """Returns a token."""
    cli("keygen", "--owner", "owner.key")
    hub = ["hub", "--role", "relay", "--voter", "--key", cli("keygen", "hub.key").strip()]
    cli("overlay", "add", "pool.yaml", *hub, "--address", f"127.0.0.1:{port}")
    cli("overlay", "set", "pool.yaml", "--open", "--minimum", "2")
    cli("overlay", "sign", "pool.yaml", "--owner", "owner.key")
    return cli("overlay", "token", "pool.yaml", "--owner", "owner.key", "--expires", "1h").strip()


def unusual(said):
    said["status"] -= {*(ROOT / "tests/surface/output-of-agents.txt").read_text().split()}
    return said.lines()


def test_output_on_a_full_disk_and_a_guest(fedcomm, cluster, cli):
    """The guest stays, since it waits for a second."""
    said, token = Outputs(cli), open_pool(cli, cluster.port())
    with ExitStack() as stack:

        def start(*command, **variables):
            variables = {f"FEDCOMM_{name}": value for name, value in variables.items()}
            process = stack.enter_context(
                subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        def await_status(folder, condition):
            wait_until(lambda: list(Path(folder).glob("*.sock")))
            wait_until(lambda: condition(said.ask("status", folder)["nodes"][0]))

        bench = [fedcomm, "bench", "allreduce", "-e", "4"]
        hub = start(fedcomm, "agent", "--state", "state", OVERLAY="pool.yaml", KEY="hub.key")
        await_status("state", lambda node: "members" in node)
        resource.prlimit(hub.pid, resource.RLIMIT_FSIZE, (0, 0))
        start(*bench, TOKEN=token)
        await_status("state", lambda node: "store_error" in node and len(node["members"]) > 1)

    assert_listed("output-on-a-full-disk", unusual(said))


def test_output_on_a_link_that_the_group_has_found_slow(cluster, cli, hosts):
    said = Outputs(cli)
    shaper = ["tc", "qdisc", "add", "dev", "rail0", "root", "tbf", "rate", "4mbit"]
    subprocess.run([*hosts.inside(0), *shaper, "burst", "16k", "latency", "50ms"], check=True)
    nodes = {f"w{host}": {"address": f"{hosts.address(host)}:7400"} for host in range(2)}
    overlay = cluster.overlay(nodes, [{"between": list(nodes), "bandwidth": "100Mbit"}])
    folder = cluster.folder / "status"
    team = Team(
        cluster.start(overlay, name, under=hosts.inside(host), elastic=1, status=folder)
        for host, name in enumerate(nodes)
    )
    team.expect("ok")

    def all_know():
        team.do(call("allreduce", 100000))
        return all(node["slowed"] for node in said.ask("status", folder)["nodes"])

    wait_until(all_know)
    assert len(re.findall(r"the link w0 -> w1 is planned at [\d.]+% ", cli("status", folder))) == 2
    assert_listed("output-on-a-slow-link", unusual(said))


def test_output_of_probe(fedcomm, cluster, cli):
    """No trial can reach that cap, so it stays."""
    capped = {"w0": {"bandwidth": "100000Gbit"}, "w1": {}}
    said, overlay = Outputs(cli), cluster.overlay(capped, [("w0", "w1")])
    probe = ["--overlay", overlay.write(Path("overlay.yaml")), "--trial", "50ms", "--key"]
    with subprocess.Popen([fedcomm, "probe", *probe, overlay.keys["w1"]]) as other:
        try:
            said.ask("probe", *probe, overlay.keys["w0"])
        finally:
            other.kill()
    assert_listed("output-of-probe", said.lines())


def test_output_of_jobs(fedcomm, cluster, cli, tmp_path):
    said, port = Outputs(cli), cluster.port()
    fleet = Fleet(fedcomm, tmp_path).build({"a": {}, "b": {"role": "relay"}})
    try:
        plain = fleet.start("b").agent_command
        fleet.agent_command = lambda name: [*plain(name), "--metrics", str(port)]
        said.ask("status", tmp_path / "b")  # its link is down
        fleet.start("a").await_log("a", "it has a line to b")
        said.add_metrics("agent --metrics", port)
        submission = fleet.submit(fleet.waiting_job(["t"]))
        submission.await_text("t| up")
        said.ask("status", tmp_path / "a")
        said.add("submit --list", json.loads(cli(*fleet.command("--list", "--json"))))
        fleet.gate.touch()
        said.add("submit", submission.end())
        detached = cli(*fleet.command(fleet.job(["t"], "exit", "0"), "--detach", "--json"))
        said.add("submit --detach", json.loads(detached))
    finally:
        fleet.close()
    assert_listed("output-of-jobs", said.lines())
