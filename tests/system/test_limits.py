"""Input just past each limit of docs/limits.md is refused, under caps on memory and on the
processor's time. The caps are far above what refusing takes, so only a missing check meets them."""

import base64
import contextlib
import json
import os
import subprocess
import threading

import pytest
from cluster import MIB, PATIENCE, Team, call
from proxy import LONG as LONG_FRAME
from proxy import MORE, Proxy, frame

CAPS = ["prlimit", f"--as={512 * MIB}", "--cpu=30"]
ENDLESS = None  # stands for /dev/zero


def each(pattern, count):
    return "".join(pattern.replace("$", str(i)) for i in range(count))


def key(number):
    return base64.b64encode((number + 1).to_bytes(32, "big")).decode()


def mesh(count, name="n$", rules=""):
    return f"fedcomm: 1\n{rules}\nnodes:\n" + each(f"- name: {name}\n", count)


def past(name, command, text, phrase, slow=False):
    """FILE in the command holds what `text` returns. TWO and JOB are small and good."""
    marks = [pytest.mark.slow] if slow else []
    return pytest.param(command, text, phrase, id=name, marks=marks)


def overlay(name, text, phrase, **options):
    return past(f"overlay-{name}", "topo show FILE", text, phrase, **options)


def imported(name, text, phrase, format="auto", **options):
    return past(f"import-{name}", f"topo import FILE --format {format}", text, phrase, **options)


def job(name, text, phrase):
    return past(f"job-{name}", "place FILE TWO", lambda: "fedcomm_job: 1\n" + text(), phrase)


def scenario(name, text, phrase):
    command = "sim allreduce TWO --scenario FILE"
    return past(f"scenario-{name}", command, lambda: "fedcomm_scenario: 1\n" + text(), phrase)


def schedule(name, text, phrase):
    return past(f"schedule-{name}", "plan allreduce TWO --algo FILE", text, phrase)


def fabric(hosts, spines):
    """Every path between its two leaves crosses every spine."""
    nodes = mesh(hosts) + each("- {name: l$, role: switch}\n", 2)
    nodes += each("- {name: s$, role: switch}\n", spines)
    links = "".join(f"- between: [n{i}, l{i % 2}]\n" for i in range(hosts))
    return f"{nodes}links:\n{links}" + each("- between: [l0, s$]\n- between: [l1, s$]\n", spines)


OWNER = f"owner: {key(0)}"
LONG = "a" * 190
SCHEDULE = '{"fedcomm_schedule": 1, "collective": "allreduce", "ranks": 2, '

CASES = [
    overlay("bytes", ENDLESS, "over 64 MiB"),
    overlay("values", lambda: "[" + "a," * 2**24 + "]", "over 16777216 values", slow=True),
    overlay("value", lambda: mesh(1, "a" * 1025), "over 1024 bytes"),
    overlay("nesting", lambda: "[" * MIB, "over 16 deep"),
    overlay("merges", lambda: mesh(0) + "- &a {name: a}\n- <<: [" + "*a, " * 17 + "]", "16"),
    overlay("nodes", lambda: mesh(16385), "16384"),
    overlay("owned nodes", lambda: mesh(4097, rules=OWNER), "4096"),
    overlay("open nodes", lambda: mesh(33, rules=f"{OWNER}\nopen: true"), "32"),
    overlay(
        "links",
        lambda: mesh(2) + "links: [&a {between: [n0, n1]}" + ",\n*a" * 2**20 + "]",
        "over 2097152 links",
    ),
    overlay("name", lambda: mesh(1, "a" * 201), "200"),
    overlay("addresses", lambda: mesh(1) + "  address: [" + each("h$:1, ", 17) + "]", "16"),
    overlay("rate", lambda: mesh(1) + "  bandwidth: 1001Pbit", "1001Pbit"),
    overlay("revoked", lambda: mesh(1) + f"{OWNER}\nrevoked: {[*map(key, range(8193))]}", "8192"),
    past("plan-pairs", "plan allreduce FILE", lambda: mesh(4097), "16777216"),
    past("plan-paths", "plan allreduce FILE", lambda: fabric(2048, 160), "268435456"),
    past("gen-nodes", "topo gen ring 16385", str, "16384"),
    past("gen-links", "topo gen random 16384 --degree 66", str, "524288"),
    past("export-mesh", "topo export FILE", lambda: mesh(1025), "524288"),
    past("links-hosts", "links FILE --bytes 1MB --compute 1s", lambda: mesh(1025), "1024"),
    imported("bytes", ENDLESS, "over 64 MiB"),
    imported("nodes", lambda: each("a,n$\n", 16384), "16384"),
    imported("links", lambda: "a,b\n" * (2**20 + 2), "1048576"),
    imported("id", lambda: "a," + "b" * 16385, "16384"),
    imported("cells", lambda: "a," * 2**23 + "a", "8388608"),
    imported("columns", lambda: "source,target" + each(",c$", 255) + "\na,b", "256 columns"),
    imported("nesting of GML", lambda: "graph [ " + "a [ " * MIB, "64 deep", "gml"),
    imported("nesting of DOT", lambda: "graph " + "{" * MIB, "64 deep", "dot"),
    imported("nesting of JSON", lambda: '{"nodes": ' + "[" * MIB, "64 deep", "json"),
    imported("nesting of GraphML", lambda: "<graphml>" + "<a>" * MIB, "64 deep", "graphml"),
    imported("JSON values", lambda: '{"nodes": [' + "0," * 2**23, "8388608", "json"),
    imported("JSON entry", lambda: '{"nodes": [[' + "{}," * 2**21 + "{}]]}", "1048576", "json"),
    imported("JSON field", lambda: '{"graph": {"a": [' + "{}," * 2**21 + "{}]}}", "1048576"),
    imported("keys", lambda: "<graphml>" + each('<key id="k$"/>', 65537), "65536", "graphml"),
    imported("subgraphs", lambda: "graph {" + each("subgraph s$ {}", 65537), "65536", "dot"),
    imported(
        "statements",
        lambda: (
            "graph { subgraph s {" + each("n$ ", 9000) + "}" + "subgraph s {} -- {} " * 1000 + "}"
        ),
        "8388608",
        "dot",
    ),
    imported("range", lambda: "SwitchName=s Nodes=n[0-99999999999]", "more names than", "slurm"),
    imported(
        "ranges", lambda: each(f"SwitchName=s$ Nodes={LONG}[0-9999]\n", 40), "too many", "slurm"
    ),
    past(
        "import-hostfile",
        "topo import FILE --format hostfile --default-bandwidth 2Gbit",
        lambda: each("n$\n", 1025),
        "1024",
    ),
    past("job-bytes", "place FILE TWO", ENDLESS, "over 64 MiB"),
    job("tasks", lambda: "tasks: [{name: a, count: 2048}, b]", "2048"),
    job("pairs", lambda: "parallel: {expert: {size: 1025, bytes: 1}}", "1048576"),
    job(
        "phases",
        lambda: "tasks: [a, b]\ntraffic:\n" + each("- {from: a, to: b, bytes: 1, phase: p$}\n", 9),
        "8 phases",
    ),
    job("entries", lambda: "tasks: [a]\nnodes:\n" + "- name: n0\n" * 16385, "16384"),
    job("pins", lambda: "tasks: [a]\npin: [" + "n0, " * 16385 + "]", "16384"),
    job("name", lambda: f"tasks: [{'a' * 201}]", "200"),
    job("times", lambda: "parallel: {data: {size: 2, bytes: 1, times: 1000001}}", "1000000"),
    job("arguments", lambda: "tasks: [a]\nrun: {program: p, args: [" + "a, " * 257 + "]}", "256"),
    job(
        "texts",
        lambda: (
            f"run: &r {{program: p, args: [&a {'a' * 1000}{', *a' * 255}]}}\ntasks:\n"
            + each("- {name: t$, run: *r}\n", 66)
        ),
        "16MiB",
    ),
    job(
        "patterns for tasks",
        lambda: f"tasks:\n- {{name: {LONG}, count: 2048}}\n" + f"- name: '*{LONG[:95]}-1'\n" * 1000,
        "too long to match",
    ),
    past(
        "job-patterns for nodes",
        "place PINNED FILE",
        lambda: mesh(2048, LONG + "-$"),
        "too long to match",
    ),
    past("job-nodes", "place JOB FILE", lambda: mesh(2049), "2048"),
    past("qaplib-bytes", "place --qaplib FILE", ENDLESS, "over 64 MiB"),
    past("qaplib-size", "place --qaplib FILE", lambda: "1025\n", "1024"),
    past("model-bytes", "place JOB TWO --weights FILE", ENDLESS, "too long"),
    past("scenario-bytes", "sim allreduce TWO --scenario FILE", ENDLESS, "over 64 MiB"),
    scenario("events", lambda: "events:\n" + "- {kind: fluctuate, depth: 1%}\n" * 10001, "10000"),
    scenario("rounds", lambda: "training: {rounds: 1000001}", "1000000"),
    past("sim-list", "sim allreduce TWO --seed 0..10000", str, "10000"),
    schedule("bytes", ENDLESS, "16 MiB"),
    schedule("nesting", lambda: SCHEDULE + '"blocks": ' + "[" * MIB, "over 16 deep"),
    schedule("values", lambda: SCHEDULE + '"blocks": [' + "1," * 2**22 + "1]}", "4194304"),
    schedule("objects", lambda: SCHEDULE + '"blocks": [' + "{}," * 2**21 + "1]}", "786432"),
    schedule("slices", lambda: SCHEDULE + '"blocks": 16777217, "transfers": []}', "16777216"),
    past(
        "key-bytes",
        "agent --once --overlay KEYED --key FILE",
        lambda: "fedcomm-key: 1\n" + "#" * 4096,
        "over 4096 bytes",
    ),
    past("public key-bytes", "overlay verify KEYED --owner FILE", ENDLESS, "no public key"),
]


@pytest.mark.parametrize(("command", "text", "phrase"), CASES)
def test_past_a_limit(fedcomm, sanitizers, tmp_path, command, text, phrase):
    files = {
        "FILE": text,
        "TWO": lambda: mesh(2),
        "KEYED": lambda: mesh(1) + f"  key: {key(0)}",
        "JOB": lambda: "fedcomm_job: 1\ntasks: [a]",
        "PINNED": lambda: "fedcomm_job: 1\ntasks: [a]\npin:\n" + f"- '*{LONG[:95]}-1'\n" * 1000,
    }
    words = command.split()
    for i, word in enumerate(words):
        if word in files:
            words[i] = "/dev/zero" if files[word] is ENDLESS else tmp_path / word
        if files.get(word):
            words[i].write_text(files[word]())
    caps = [] if sanitizers else CAPS  # they map terabytes
    result = subprocess.run(
        [*caps, fedcomm, *words], capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    (tmp_path / "FILE").unlink(missing_ok=True)
    complaint = result.stderr.replace(str(tmp_path), "")
    assert result.returncode in (1, 2) and phrase in complaint, complaint
    assert not result.stdout


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [("secret", "32 to 4096"), ("token", "is not a token"), ("costs", "larger than 16 MiB")],
)
def test_a_worker_refuses_a_huge_file(cluster, sanitizers, tmp_path, setting, phrase):
    huge = tmp_path / "huge"
    huge.touch(0o600)
    os.truncate(huge, 1 << 32)
    under = [*([] if sanitizers else CAPS), "env"]
    if setting != "costs":
        under += ["-u", "FEDCOMM_OVERLAY", "-u", "FEDCOMM_KEY"]
    if setting == "secret":
        under += [f"FEDCOMM_RENDEZVOUS=127.0.0.1:{cluster.port()}", "RANK=0", "WORLD_SIZE=2"]
    worker = cluster.start(cluster.overlay(1), "w0", under=under, **{setting: huge})
    worker.answer().expect("config", phrase)


def capped(sanitizers):
    """Without the variable, each thread would reserve 64 MiB."""
    return [] if sanitizers else [*CAPS, "env", "MALLOC_ARENA_MAX=1"]


OVERSIZED = {
    "part": lambda: bytes([LONG_FRAME]) + (272 * 1024 + 1).to_bytes(8, "big"),
    "message": lambda: frame(MORE, bytes(MIB // 4)) * (4 * 48 + 1),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_confirmed_connection_that_passes_a_limit_is_replaced(cluster, sanitizers, kind):
    """Nothing follows on that connection, and no time-out ends it: only the limit can."""
    overlay = cluster.overlay({"w0": {"address": None}, "w1": {}})
    settings = {"under": capped(sanitizers), "peer_timeout": 10 * PATIENCE}
    spoiled = []

    def spoil(sent, inward):
        if inward and not spoiled:
            spoiled.append(threading.current_thread())
            return OVERSIZED[kind]()
        return b"" if threading.current_thread() in spoiled else sent

    with contextlib.closing(Proxy(overlay.port("w1"))) as proxy:
        seen = overlay.changed("w1", address=proxy.address)
        team = Team(cluster.start(*node, **settings) for node in [(seen, "w0"), (overlay, "w1")])
        team.expect("ok")
        team.do(call("allreduce", 10))
        before, proxy.meddle = len(proxy.inward), spoil
        team.do(call("allreduce", 10))
        assert len(proxy.inward) > before
        cluster.finish()


def test_a_plan_too_large_for_a_control_message_fails_only_its_call(cluster, sanitizers, tmp_path):
    slices = list(range(400_000))
    transfers = [
        {"step": step, "from": step, "to": 1 - step, "action": action, "slices": slices}
        for step, action in enumerate(["add", "copy"])
    ]
    path = tmp_path / "fine.json"
    path.write_text(f'{SCHEDULE}"blocks": {len(slices)}, "transfers": {json.dumps(transfers)}}}')
    team = cluster.open(cluster.overlay(2), under=capped(sanitizers), algo=path)
    team.send(call("allreduce", len(slices)))
    team.expect("invalid", "too large to run")
    team.do(call("allreduce", 10, algorithm="auto"))
