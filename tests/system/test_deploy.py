"""The files of deploy/: the launchers' examples for real, and the rest as far as can be without
their engines."""

import contextlib
import json
import os
import re
import secrets
import shlex
import shutil
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from cluster import PATIENCE, Node, wait_until
from manual import typed

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
BENCH = ["bench", "allreduce", "-b", "1MiB", "-e", "1MiB", "-n", "1", "--json"]
OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
USER = 65532
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def run(*command, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("FEDCOMM_")} | variables
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def workers_in(output):
    """The benchmark checks every element, and only its rank 0 prints."""
    return json.loads(output[output.index("{") :])["workers"]


@pytest.fixture
def folder():
    """One that other users can enter, with a short path for sockets."""
    with tempfile.TemporaryDirectory(prefix="fedcomm-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def on(hosts, folder):
    """What to run a command under, so that it is on node0 or node1. As on Debian, a host's own name
    is 127.0.1.1. All that the command starts ends with it."""

    def prefix(host):
        names = folder / f"hosts{host}"
        lines = [f"{'127.0.1.1' if h == host else hosts.address(h)} node{h}" for h in range(2)]
        names.write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
        setup = f'hostname node{host} && mount --bind {names} /etc/hosts && "$@"'
        apart = ["unshare", "--uts", "--pid", "--mount-proc", "--kill-child"]
        return [*hosts.inside(host), *apart, "sh", "-c", setup, "sh"]

    return [prefix(0), prefix(1)].__getitem__


@needs("mpirun")
def test_mpirun(fedcomm, on):
    command = [DEPLOY / "mpirun.sh", "--oversubscribe", "-n", "5", fedcomm, *BENCH]
    assert workers_in(run(*on(0), *command, **OPEN_MPI).stdout) == 5


@needs("mpiexec.hydra")
def test_mpich(fedcomm, on):
    settings = {"FEDCOMM_RENDEZVOUS": "node0:7400", "FEDCOMM_SECRET": secrets.token_hex(32)}
    result = run(*on(0), "mpiexec.hydra", "-n", "3", fedcomm, *BENCH, **settings)
    assert workers_in(result.stdout) == 3


SLURM_CONF = """
ClusterName=test
SlurmctldHost=node0({addresses[0]})
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
NodeName=node0 NodeAddr={addresses[0]} CPUs=4
NodeName=node1 NodeAddr={addresses[1]} CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture
def sbatch(hosts, on, folder):
    """Runs a job on a cluster of two nodes, and returns its output."""
    conf, key, daemons = folder / "slurm.conf", folder / "munge.key", []
    conf.write_text(SLURM_CONF.format(folder=folder, addresses=[*map(hosts.address, range(2))]))
    # No plugin here uses control groups, but slurmd would look for them to tell their version.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    key.write_bytes(secrets.token_bytes(128))
    key.chmod(0o600)
    variables = {"SLURM_CONF": str(conf), **OPEN_MPI}

    def start(host, *command):
        name = f"{command[0]}{host}"
        daemons.append(Node(name, [*on(host), *command], os.environ | variables, folder / name))

    def ask(*command):
        return run(*on(0), *command, **variables).stdout

    def is_ready():
        assert all(daemon.process.poll() is None for daemon in daemons)
        return ask("sinfo", "-ho", "%D %t") == "2 idle\n"

    def submit(*words):
        output = folder / "output"
        job = ask("sbatch", "--parsable", f"--chdir={folder}", "-o", output, *words).strip()
        wait_until(lambda: not ask("squeue", "--noheader"))
        assert "JobState=COMPLETED" in ask("scontrol", "show", "job", job), output.read_text()
        return output.read_text()

    try:
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start(0, "munged", "--foreground", f"--socket={folder}/munge", *files)
        wait_until((folder / "munge").exists)
        start(0, "slurmctld", "-D")
        for host in range(2):
            start(host, "slurmd", "-D")
        wait_until(is_ready)
        yield submit
    finally:
        for daemon in daemons:
            daemon.reap()
            print(f"--- {daemon.name}\n{daemon.log.read_text()[-3000:]}")


@needs("munged", "slurmctld", "slurmd", "sbatch", "mpirun")
def test_slurm(fedcomm, cli, folder, sbatch):
    assert workers_in(sbatch(DEPLOY / "slurm.sbatch", fedcomm, *BENCH)) == 4
    (folder / "trainer").write_text(f"#!/bin/sh\nexec {fedcomm} {shlex.join(BENCH)}\n")
    (folder / "trainer").chmod(0o755)
    manual = [
        typed("docs/deploy.md", "export FEDCOMM_RENDEZVOUS"),
        typed("docs/deploy.md", "export FEDCOMM_SECRET"),
        typed("docs/deploy.md", "srun"),
    ]
    assert workers_in(sbatch("--nodes=2", f"--wrap={'; '.join(manual)}")) == 2
    # Now Slurm's variables count mpirun's daemons, one a node.
    inner = shlex.join(map(str, [DEPLOY / "mpirun.sh", "--bind-to", "none", fedcomm, *BENCH]))
    assert workers_in(sbatch("--nodes=2", "--ntasks-per-node=3", f"--wrap={inner}")) == 6

    # Neither of Slurm's own orders, by block or by turns, gives these ranks these nodes.
    homes = ["node1", "node0", "node0", "node1"]
    tasks = [{"name": f"t{rank}", "pin": home} for rank, home in enumerate(homes)]
    job = {"fedcomm_job": 1, "tasks": tasks, "nodes": [{"name": "*", "slots": 2}]}
    (folder / "job").write_text(json.dumps(job))
    overlay = "{fedcomm: 1, nodes: [{name: node0}, {name: node1}]}"
    cli("place", folder / "job", "-", "--slurm", folder / "ranks", given=overlay)
    inner = f"SLURM_HOSTFILE={folder}/ranks srun --distribution=arbitrary --label hostname"
    lines = sbatch("--nodes=2", "--ntasks=4", "--ntasks-per-node=2", f"--wrap={inner}").splitlines()
    assert sorted(lines) == [f"{rank}: {home}" for rank, home in enumerate(homes)]


def pod_of(manifest):
    documents = list(yaml.safe_load_all((DEPLOY / "kubernetes" / manifest).read_text()))
    return documents[-1]["spec"]["template"]["spec"]


def mount_secret(path, pod):
    """As the kubelet leaves it."""
    os.chown(path, 0, pod["securityContext"]["fsGroup"])
    path.chmod(pod["volumes"][-1]["secret"]["defaultMode"] | 0o440)


def lend_by_access_list(path):
    """As systemd leaves a credential. An entry is a tag, permissions and an id."""
    entries = [(0x01, 4, -1), (0x02, 4, USER), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    packed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", packed)
    except OSError:
        pytest.skip("this file system has no access lists")


def own(path, user, mode):
    os.chown(path, user, USER)
    path.chmod(mode)


@needs_root
@pytest.mark.parametrize(
    ("prepare", "status"),
    [
        (lambda key: mount_secret(key, pod_of("agent.yaml")), "ok"),
        (lend_by_access_list, "ok"),
        (lambda key: own(key, USER, 0o600), "ok"),
        (lambda key: own(key, USER, 0o640), "security"),
        (lambda key: own(key, 0, 0o660), "security"),
        (lambda key: own(key, 0, 0o644), "security"),
    ],
    ids=["kubernetes", "systemd", "compose", "own and shared", "group writes", "all read"],
)
def test_keys_as_they_are_handed_over(fedcomm, cli, folder, prepare, status):
    key, overlay = folder / "node.key", folder / "overlay.yaml"
    nodes = [{"name": "only", "key": cli("keygen", key).strip()}]
    overlay.write_text(json.dumps({"fedcomm": 1, "nodes": nodes}))
    prepare(key)
    command = [*AS_USER, shutil.copy(fedcomm, folder), *BENCH]
    refusal = pytest.raises(AssertionError, match="is open to other users")
    with contextlib.nullcontext() if status == "ok" else refusal:
        run(*command, FEDCOMM_OVERLAY=str(overlay), FEDCOMM_KEY=str(key))


@needs_root
def test_the_jobs_pods_form_a_mesh(fedcomm, on, folder):
    pod, secret = pod_of("job.yaml"), folder / "secret"
    secret.write_text(secrets.token_hex(32) + "\n")
    mount_secret(secret, pod)
    variables = {entry["name"]: entry.get("value") for entry in pod["containers"][0]["env"]}
    variables |= {"FEDCOMM_SECRET": str(secret), "FEDCOMM_RENDEZVOUS": "node0:7400"}
    command = [*AS_USER, shutil.copy(fedcomm, folder), *BENCH]
    places = [on(0), *[on(1)] * 3]
    with ThreadPoolExecutor(len(places)) as pool:
        pods = [
            pool.submit(run, *place, *command, **variables | {"RANK": str(rank)})
            for rank, place in enumerate(places)
        ]
    assert workers_in(pods[0].result().stdout) == 4
    assert not any(other.result().stdout for other in pods[1:])


def agent_arguments(source):
    if source == "agent.yaml":
        return pod_of(source)["containers"][0]["args"]
    text = (DEPLOY / source).read_text()
    if source == "Dockerfile":
        return json.loads(re.search("^CMD (.*)", text, re.MULTILINE)[1])
    return re.search("^ExecStart=(.*)", text, re.MULTILINE)[1].split()[1:]


def start_and_stop_agent(fedcomm, cluster, hosts, folder, source, under=()):
    overlay = cluster.overlay({"hub": {"role": "relay", "address": "hub.invalid:7400"}, "w0": {}})
    key, state = Path(shutil.copy(overlay.keys["hub"], folder)), folder / "state"
    mount_secret(key, pod_of("agent.yaml"))
    state.mkdir()
    own(state, USER, 0o700)
    places = {r"[^=]*/node\.key": key, "/var/lib/fedcomm": state}
    places["/etc/fedcomm/overlay.yaml"] = overlay.write(folder / "overlay.yaml")
    arguments = agent_arguments(source)
    for there, here in places.items():
        arguments = [re.sub(there, str(here), word) for word in arguments]
    user, program = [*hosts.inside(0), *AS_USER], shutil.copy(fedcomm, folder)
    command = [*user, *under, program, *arguments]
    agent = Node("hub", command, {"PATH": os.environ["PATH"]}, folder / "log")

    def answers():
        assert agent.process.poll() is None, agent.log.read_text()
        status = subprocess.run([*user, program, "status", state], capture_output=True, check=False)
        return status.returncode == 0

    try:
        wait_until(answers)
        agent.process.terminate()
        assert agent.process.wait(PATIENCE) == 0
    finally:
        agent.reap()


@pytest.mark.parametrize("source", ["agent.yaml", "Dockerfile"])
def test_the_containers_agents_run(fedcomm, cluster, hosts, folder, source):
    start_and_stop_agent(fedcomm, cluster, hosts, folder, source)


def system_calls(word):
    if not word.startswith("@"):
        return {word}
    lines = run("systemd-analyze", "syscall-filter", word).stdout.splitlines()[1:]
    return set().union(*(system_calls(line.strip()) for line in lines if "#" not in line))


@needs("systemd-analyze", "strace")
def test_the_units_agent_makes_only_allowed_calls(fedcomm, cluster, hosts, folder):
    unit, trace, allowed = DEPLOY / "fedcomm-agent.service", folder / "state" / "trace", set()
    for denies, words in re.findall("^SystemCallFilter=(~?)(.*)", unit.read_text(), re.MULTILINE):
        calls = set().union(*map(system_calls, words.split()))
        allowed = allowed - calls if denies else allowed | calls
    strace = ["strace", "--daemonize", "--follow-forks", "--output", trace]
    start_and_stop_agent(fedcomm, cluster, hosts, folder, unit.name, strace)
    made = set(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.MULTILINE))
    assert "listen" in made and not made - allowed


@needs("systemd-analyze")
def test_the_unit_is_valid_and_hardened(fedcomm, tmp_path):
    unit = tmp_path / "fedcomm-agent.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=fedcomm", f"ExecStart={fedcomm}"))
    assert unit.name not in run("systemd-analyze", "verify", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_image_has_the_libraries_that_the_program_needs(fedcomm, sanitizers):
    if sanitizers or not shutil.which("dpkg-query"):
        pytest.skip("needs a plain build on Debian")
    if not Path("/etc/debian_version").read_text().startswith("12."):
        pytest.skip("the image is of Debian 12")
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", fedcomm).stdout)
    owners = run("dpkg-query", "-S", *(f"*-linux-gnu/{name}" for name in needed)).stdout
    packages = {line.split(":")[0] for line in owners.splitlines()} - {"libc6"}
    assert packages and packages <= set((DEPLOY / "Dockerfile").read_text().split())


@needs("hadolint")
def test_the_dockerfile_is_valid():
    assert not run("hadolint", DEPLOY / "Dockerfile").stdout


@needs("docker-compose")
def test_the_compose_file_is_valid():
    config = yaml.safe_load(run("docker-compose", "-f", DEPLOY / "compose.yaml", "config").stdout)
    assert config["services"]["agent"]["read_only"]


@needs("kubernetes-validate")
@pytest.mark.parametrize("name", ["agent.yaml", "job.yaml"])
def test_the_manifests_are_valid(name):
    result = run("kubernetes-validate", "--strict", DEPLOY / "kubernetes" / name)
    assert result.stdout.count("passed") == 2
