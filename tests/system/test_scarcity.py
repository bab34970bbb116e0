"""Failed allocations, a full disk and too few descriptors give errors: never a crash, a hang, a
wrong result or half a file. The usual run fails a share of the sites that allocate; slow, all."""

import json
import os
import queue
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cluster import PATIENCE, chain, run_to_end, wait_until
from fleet_of_agents import Fleet

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "bench/elastic")]

import churn  # noqa: E402
import trainers  # noqa: E402

EXAMPLES = ROOT / "examples"
FEW_DESCRIPTORS = 12  # fewer than a worker has open, and more than it polls at once
AT_ONCE = 4  # runs; they mostly wait
SHARES = [pytest.param(13, id="some"), pytest.param(1, id="all", marks=pytest.mark.slow)]
NO_MEMORY = "memory|cannot start a.* thread"
NO_DESCRIPTORS = "Too many open files|ulimit -n"

GML = 'graph [ node [ id 0 label "a" ] node [ id 1 label "b" ] edge [ source 0 target 1 bw 5 ] ]'

# What these print and write is the same in every run.
STEADY = [
    "topo show sites.yaml --json --svg picture.svg",
    "topo gen fat-tree 8",
    "topo export sites.yaml --format graphml",
    *(f"topo import net.{kind}" for kind in ("gml", "dot", "graphml", "json", "csv", "conf")),
    "plan allreduce sites.yaml --algo ring.json --json --save saved.json",
    "sim allreduce sites.yaml --algo ring --scenario day.yaml --trace trace.json",
    "sim alltoall sites.yaml --algo pairwise --report page.html",
    "place job.yaml sites.yaml --method greedy --simulate --svg placed.svg --overlay ranked.yaml",
    "links sites.yaml --bytes 1MB --compute 1s --json",
    "overlay add pool.yaml other --key b.pub --address 127.0.0.1:2",
    "overlay verify pool.yaml --owner owner.pub",
    "overlay revoke pool.yaml token",
    "status state --export rounds",
]
UNSTEADY = [
    "plan allreduce sites.yaml --compare",
    "plan alltoall sites.yaml",
    "place job.yaml sites.yaml --seconds 0.01",
    "place --qaplib instance.dat --seconds 0.01",
    "keygen new.key",
    "init sites.yaml --dir fleet",
    "overlay sign draft.yaml --owner owner.key",
    "overlay token pool.yaml --owner owner.key --expires 1h",
    "run -n 2 -- echo ran",
    "bench allreduce -b 4 -e 4 -n 1",
    "check",
    "probe",
]
WRITING = [
    line
    for line in STEADY + UNSTEADY
    if re.search(r"--(svg|save|trace|report)|^(keygen|init|run|overlay (add|revoke|sign))", line)
]


@pytest.fixture(scope="module")
def samples(fedcomm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, text in {
        "sites.yaml": (EXAMPLES / "five-sites.yaml").read_text(),
        "day.yaml": (EXAMPLES / "scenarios/bad-day.yaml").read_text(),
        "job.yaml": "fedcomm_job: 1\nparallel: {data: {size: 3, bytes: 1MB}}\ncompute: 1s\n"
        "tasks: [{name: log, pin: 'r*'}]\ntraffic: [{from: 'd*', to: log, bytes: 5}]",
        "net.gml": GML,
        "net.csv": "source,target,bandwidth\na,b,5Mbit\n",
        "net.conf": "SwitchName=s Nodes=n[1-2]\n",
        "instance.dat": "3 0 1 2 1 0 3 2 3 0 0 5 1 5 0 7 1 7 0",
    }.items():
        (folder / name).write_text(text)
    script = """
        for kind in dot graphml json; do $0 topo export sites.yaml --format $kind > net.$kind; done
        $0 plan allreduce sites.yaml --algo ring --save ring.json
        $0 keygen a.key > a.pub
        $0 keygen b.key > b.pub
        $0 keygen --owner owner.key > owner.pub
        printf 'fedcomm: 1\\nnodes: [{name: a, key: "%s"}]' "$(cat a.pub)" > one.yaml
        $0 overlay add pool.yaml hub --role relay --voter --key a.pub --address 127.0.0.1:1
        $0 overlay set pool.yaml --open --minimum 1
        cp pool.yaml draft.yaml
        $0 overlay sign pool.yaml --owner owner.key
        $0 overlay token pool.yaml --owner owner.key --expires 1h > token
        mkdir state; touch state/state.sqlite; $0 status state --export rounds
    """
    run_to_end(["sh", "-ec", script, fedcomm], cwd=folder)
    return folder


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def run_in(folder, fedcomm, line, under=(), stdout=subprocess.PIPE, **variables):
    settings = {"FEDCOMM_OVERLAY": "one.yaml", "FEDCOMM_KEY": "a.key", "TMPDIR": str(folder)}
    return subprocess.run(
        [*under, fedcomm, *shlex.split(line)],
        cwd=folder,
        env=os.environ | settings | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def is_refusal(result, cause):
    return 0 < result.returncode < 128 and re.search(cause, result.stderr + (result.stdout or ""))


def run_on_copy(samples, folder, *arguments, **options):
    """Returns the result, and the files as it left them."""
    shutil.copytree(samples, folder)
    try:
        return run_in(folder, *arguments, **options), contents(folder)
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def preload(worker, sanitizers):
    if sanitizers:
        pytest.skip("the sanitizers have an allocator of their own")
    library = worker.with_name("libsystem_fail_allocations.so")
    return {"LD_PRELOAD": str(library), "MALLOC_PERTURB_": "165"}  # so that stale memory shows


def failures(listing, share):
    """The variables that fail each site: once, and from then on. An odd share mixes the two."""
    sites = sorted(set(listing.read_text().splitlines()))
    assert sites
    ways = ({}, {"ALLOCATION_STAYS": "1"})
    return [{"ALLOCATION_FAILS": site} | way for site in sites for way in ways][::share]


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("line", STEADY + UNSTEADY)
def test_a_command_without_memory(fedcomm, samples, preload, tmp_path, line, share):
    def run(**variables):
        return run_on_copy(samples, tmp_path / "copy", fedcomm, line, **preload, **variables)

    whole, files = run(ALLOCATION_SITES=str(tmp_path / "sites"))
    assert whole.returncode == 0, whole.stderr
    faults = []
    for variables in failures(tmp_path / "sites", share):
        result, left = run(**variables)
        if result.returncode == 0:
            is_right = line in UNSTEADY or (result.stdout, left) == (whole.stdout, files)
        else:
            is_right = is_refusal(result, NO_MEMORY)
        if not is_right:
            faults.append((variables, result.returncode, result.stderr[-200:]))
    assert not faults, "\n".join(map(str, faults))


SCENES = {
    "collectives": ("collectives", {}),
    "in shared memory": ("collectives", {"FEDCOMM_SHM": "1"}),
    "teams": ("teams", {}),
    "rounds": ("rounds", {}),
    "elastic": ("steps", {"FEDCOMM_ELASTIC": "1"}),
}


@pytest.mark.parametrize("share", SHARES)
def test_workers_without_memory(cluster, worker, preload, tmp_path, share):
    """Three in a line, as threads of one process. A site is failed in the first scene with it."""
    overlays = queue.Queue()
    for i in range(AT_ONCE):
        overlay = cluster.overlay(3, chain("w0", "w1", "w2"))
        overlays.put((overlay.write(tmp_path / f"{i}.yaml"), overlay.keys.values()))

    def run(scene, variables):
        (path, keys), (name, settings) = overlays.get(), SCENES[scene]
        settings = {"FEDCOMM_SHM": "0", "FEDCOMM_QUORUM_TIMEOUT": "2"} | settings | variables
        try:
            return subprocess.run(
                [worker.with_name("system_tour"), name, "1", *keys],
                env=os.environ | preload | settings | {"FEDCOMM_OVERLAY": str(path)},
                capture_output=True,
                text=True,
                timeout=PATIENCE,
                check=False,
            )
        finally:
            overlays.put((path, keys))

    trials = {}
    for scene in SCENES:
        listing = tmp_path / scene
        assert run(scene, {"ALLOCATION_SITES": str(listing)}).returncode == 0
        for variables in failures(listing, 1):
            trials.setdefault(str(variables), (scene, variables))
    chosen = list(trials.values())[::share]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(lambda trial: run(*trial), chosen))
    assert sum(result.returncode == 1 for result in results) > len(results) / 2
    # One that runs out as it leaves has no call left to fail, and the last may lose its quorum.
    cause = f"{NO_MEMORY}|no quorum"
    faults = [
        (*trial, result.returncode, result.stdout + result.stderr)
        for trial, result in zip(chosen, results, strict=True)
        if result.returncode != 0 and not (result.returncode == 1 and is_refusal(result, cause))
    ]
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("share", [pytest.param(121, id="some"), SHARES[1]])
def test_an_agent_and_its_guests_without_memory(cluster, fedcomm, worker, preload, tmp_path, share):
    pools = queue.Queue()
    for i in range(AT_ONCE):
        (tmp_path / str(i)).mkdir()
        pool = churn.Pool(fedcomm, tmp_path / str(i))
        pool.open({"hub": f"127.0.0.1:{cluster.port()}"}, minimum=2)
        for name in "ab":
            pool.cli("keygen", pool.key(name))
        pools.put((pool, pool.token()))

    def run(variables):
        """Returns both statuses. Either side may wait in vain for the other, and is then ended."""
        pool, token = pools.get()
        shutil.rmtree(pool.folder / "state", ignore_errors=True)
        options = {"env": os.environ | preload | variables, "stderr": subprocess.DEVNULL}
        hub = subprocess.Popen([*pool.agent("hub"), "--state", pool.folder / "state"], **options)
        options["env"] |= {"FEDCOMM_TOKEN": token, "FEDCOMM_QUORUM_TIMEOUT": "2"}
        options["env"] |= (
            {"FEDCOMM_CONNECT_TIMEOUT": "3"} if "ALLOCATION_FAILS" in variables else {}
        )
        tour = [worker.with_name("system_tour"), "steps", "1", pool.key("a"), pool.key("b")]
        guests = subprocess.Popen(tour, stdout=subprocess.DEVNULL, **options)
        try:
            wait_until(lambda: hub.poll() is not None or guests.poll() is not None)
            if hub.poll():
                guests.terminate()
            guests.wait(PATIENCE)
            hub.terminate()
            return hub.wait(PATIENCE), guests.returncode
        except (AssertionError, subprocess.TimeoutExpired):
            return "hangs", guests.poll()
        finally:
            for process in (hub, guests):
                process.kill()
                process.wait()
            pools.put((pool, token))

    assert run({"ALLOCATION_SITES": str(tmp_path / "sites")}) == (0, 0)
    chosen = failures(tmp_path / "sites", share)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        results = list(threads.map(run, chosen))
    assert any(1 in statuses for statuses in results)
    faults = [
        (variables, *statuses)
        for variables, statuses in zip(chosen, results, strict=True)
        if set(statuses) - {0, 1, -signal.SIGTERM}
    ]
    assert not faults, "\n".join(map(str, faults))


def start_logged(command, log, variables):
    with log.open("w") as file:
        return subprocess.Popen(command, env=os.environ | variables, stdout=file, stderr=file)


def end_all(processes):
    for process in processes:
        process.terminate()
    try:
        return [process.wait(PATIENCE) for process in processes]
    finally:
        for process in processes:
            process.kill()


def assert_no_faults(run, chosen):
    """`run` returns what was said if memory was missed, and asserts the rest."""

    def attempt(numbered):
        try:
            return run(*numbered), None
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            return None, f"{numbered[1]}: {fault!r}"

    with ThreadPoolExecutor(AT_ONCE) as threads:
        complaints, faults = zip(*threads.map(attempt, enumerate(chosen)), strict=True)
    assert not any(faults), "\n".join(filter(None, faults))
    assert any(complaints)


def test_a_rendezvous_without_memory(cluster, worker, preload, tmp_path):
    tour = [worker.with_name("system_tour"), "collectives", "0"]

    def run(number, variables):
        settings = preload | variables | {"WORLD_SIZE": "2", "FEDCOMM_SECRET": "0123abcd" * 4}
        settings["FEDCOMM_RENDEZVOUS"] = f"127.0.0.1:{cluster.port()}"
        logs = [tmp_path / f"{number}.{rank}" for rank in range(2)]
        ranks = [
            start_logged([*tour, ""], log, settings | {"RANK": str(rank)})
            for rank, log in enumerate(logs)
        ]
        try:
            wait_until(lambda: any(ends := [r.poll() for r in ranks]) or ends == [0, 0])
        finally:
            statuses = end_all(ranks)
        said = "".join(log.read_text() for log in logs)
        assert set(statuses) <= {0, 1, -signal.SIGTERM}, (statuses, said)
        assert statuses == [0, 0] or re.search(NO_MEMORY, said), said
        return any(statuses) and said

    assert not run("whole", {"ALLOCATION_SITES": str(tmp_path / "sites")})
    overlay = cluster.overlay(2)
    listed = {"FEDCOMM_OVERLAY": str(overlay.write(tmp_path / "overlay.yaml"))}
    listed["ALLOCATION_SITES"] = str(tmp_path / "known")
    run_to_end([*tour, *overlay.keys.values()], env=os.environ | preload | listed)
    own = {*(tmp_path / "sites").read_text().splitlines()}
    own -= {*(tmp_path / "known").read_text().splitlines()}
    (tmp_path / "own").write_text("\n".join(own))
    assert_no_faults(run, failures(tmp_path / "own", 1))


@pytest.mark.parametrize("share", [pytest.param(40, id="some"), SHARES[1]])
def test_agents_that_run_jobs_without_memory(fedcomm, preload, tmp_path, share):
    """Two agents and a submitter. The job's only right end is with its second task's status."""
    script = 'echo said; test "$FEDCOMM_TASK" = t || exit 7'
    programs = [{"name": "script", "command": ["/bin/sh", "-c", script]}]

    def run(number, variables):
        (folder := tmp_path / str(number)).mkdir()
        fleet = Fleet(fedcomm, folder).build({"a": {}, "b": {}})
        path = fleet.job([{"name": "t", "pin": "a"}, "u"])
        logs, started = [folder / f"{name}.log" for name in ("a", "b", "submit")], []

        def has_one_ended():
            return any(process.poll() is not None for process in started)

        try:
            for name, log in zip("ab", logs, strict=False):
                tasks = ["--tasks", fleet.allow(name, programs=programs)]
                started.append(
                    start_logged([*fleet.agent_command(name), *tasks], log, preload | variables)
                )
            wait_until(
                lambda: has_one_ended() or all("has a line" in p.read_text() for p in logs[:2])
            )
            if not has_one_ended():
                command = [fedcomm, *fleet.command(path, "--json")]
                started.append(start_logged(command, logs[2], preload | variables))
            wait_until(has_one_ended)
        finally:
            try:
                statuses = end_all(started)
            finally:
                fleet.close()
        said = "".join(log.read_text() for log in logs if log.exists())
        assert set(statuses[:2]) <= {0, 1, -signal.SIGTERM}, (statuses, said)
        if statuses[2:] != [7]:
            assert statuses[2:] in ([], [1], [-signal.SIGTERM]), (statuses, said)
            assert re.search(NO_MEMORY, said), said
            return said
        lines = logs[2].read_text().splitlines()
        (job,) = (json.loads(line) for line in lines if line.startswith("{"))
        assert (job["state"], job["tasks"][1]["status"], "u| said" in lines) == ("failed", 7, True)
        return None

    assert not run("whole", {"ALLOCATION_SITES": str(tmp_path / "sites")})
    assert_no_faults(run, failures(tmp_path / "sites", share))


@pytest.mark.parametrize("line", [*(STEADY + UNSTEADY), "--help", "--version", "plan --list"])
def test_standard_output_is_full(fedcomm, samples, tmp_path, line):
    with open("/dev/full", "w") as full:
        result, _ = run_on_copy(samples, tmp_path / "copy", fedcomm, line, stdout=full)
    assert is_refusal(result, "No space left|cannot write to standard output|write error"), result


@pytest.mark.parametrize("line", WRITING)
def test_a_full_disk_leaves_the_files_as_they_were(fedcomm, samples, small_disk, line):
    shutil.copytree(samples, small_disk, dirs_exist_ok=True)
    subprocess.run(["cp", "/dev/zero", small_disk / "filler"], capture_output=True, check=False)
    before = contents(small_disk)
    result = run_in(small_disk, fedcomm, line)
    assert is_refusal(result, "No space left"), result
    assert contents(small_disk) == before


@pytest.mark.parametrize("line", STEADY + UNSTEADY)
def test_a_command_with_few_descriptors(fedcomm, samples, tmp_path, line):
    """The loader needs a fourth. It goes up until the command works."""
    for limit in range(4, 200):
        under = ["prlimit", f"--nofile={limit}"]
        result, _ = run_on_copy(samples, tmp_path / "copy", fedcomm, line, under)
        if result.returncode == 0:
            return
        assert is_refusal(result, NO_DESCRIPTORS), result
    pytest.fail("it never works")


@pytest.mark.parametrize("name", ["w0", "hub"])
def test_opening_with_few_descriptors(cluster, name):
    """It goes up until the node gets as far as waiting for the others."""
    overlay = cluster.overlay({"w0": {}, "w1": {}, "hub": {"role": "relay"}})
    options = ["--once", "--state", cluster.folder / "state"] if name == "hub" else []
    for limit in range(4, 200):
        under = ["prlimit", f"--nofile={limit}"]
        node = cluster.start(overlay, name, *options, under=under, connect_timeout=0.05, shm=1)
        said = node.answer().error if name == "w0" else ""
        node.process.stdin.close()
        assert node.process.wait(PATIENCE) == (name == "hub"), node.log.read_text()
        said += node.log.read_text()
        if "did not connect" in said:
            return
        assert re.search(NO_DESCRIPTORS, said), said
    pytest.fail("it never opens")


def test_a_worker_whose_program_takes_every_descriptor(cluster, trainer, tmp_path):
    """It goes on over the connections that it has, and makes new ones when it can again."""
    overlay = cluster.overlay(3)
    path = overlay.write(tmp_path / "overlay.yaml")
    with trainers.Run(trainer, 100, 0.02) as run:

        def start(name):
            return run.start(name, overlay=path, key=overlay.keys[name])

        team = [start(name) for name in overlay.keys]
        run.wait_for_step(team)
        pid = team[0].process.pid
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (FEW_DESCRIPTORS, usual[1]))
        team.pop().end()
        run.wait_for_step(team)
        team.append(start("w2"))
        for _ in range(3):
            run.wait_for_step(team)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
        team.pop(1).end()
        run.wait_for_step(team)
    assert not team[0].all("error")
