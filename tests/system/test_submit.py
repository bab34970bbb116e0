"""`fedcomm submit` and agents that run jobs, as real processes."""

import contextlib
import json
import os
import pwd
import resource
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from cluster import PATIENCE, wait_until
from fleet_of_agents import Fleet, is_alive
from servers import BEYOND, PASSWORD, USER, servers_fixture  # noqa: F401

ALLREDUCE = ["allreduce", "-b", "4096", "-e", "4096", "-n", "1"]


@pytest.fixture
def fleet(fedcomm, tmp_path):
    made = Fleet(fedcomm, tmp_path)
    yield made
    assert not any(made.close())


def mesh(fleet, names):
    return fleet.build({name: {} for name in names})


def hosts_of(job):
    return {task["name"]: task["host"] for task in job["tasks"]}


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def overlay_of(fleet, host, job):
    path = fleet.folder / host / "jobs" / job["job"] / str(job["attempt"]) / "overlay.yaml"
    return yaml.safe_load(path.read_text())


def test_tasks_behind_a_relay_form_a_group(fleet, cli):
    """The scheduler, too, only dials out."""
    nodes = {"hub": {"role": "relay"}, "a": {"address": None}, "b": {"address": None}}
    fleet.build(nodes, [{"between": ["hub", name]} for name in "ab"])
    port, spare = fleet.port(), fleet.port()
    fleet.start("hub", programs=[], ports=str(spare)).start("b", slots=2)
    fleet.start("a", listen=f"127.0.0.1:{port}")
    through = ["--agent", "a", "--address", f"127.0.0.1:{port}"]
    path = fleet.job([{"name": "w", "count": 3}], *ALLREDUCE, program="bench", name="sum")
    job = fleet.submit(path, *through).end()
    assert sorted(hosts_of(job).values()) == ["a", "b", "b"]
    assert any("4096" in line for line in fleet.submissions[0].lines("w-0"))
    hub = overlay_of(fleet, "b", job)["nodes"][0]
    assert (hub["role"], hub["address"]) == ("relay", f"127.0.0.1:{spare}")
    assert not list(fleet.folder.glob("*/jobs/*/*/*.key"))
    listed = cli(*fleet.command("--list", *through)).splitlines()[1].split()
    assert (listed[0], *listed[2:]) == (job["job"], "done", "1", "sum")


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_a_host_and_a_submitter_work_through_a_proxy(fleet, servers, scheme):
    port, beyond = fleet.port(), fleet.port()
    servers.proxy(scheme, port, login=True)
    proxy = {"FEDCOMM_PROXY": f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{port}"}
    script = f'until test -e {fleet.gate}; do sleep 0.02; done; exec "$0" bench "$@"'
    command = ["/bin/sh", "-c", script, str(fleet.fedcomm), *ALLREDUCE]
    programs = [{"name": "script", "command": command}]
    fleet.settings = {"FEDCOMM_SHM": "0"}
    fleet.build({"a": {"address": f"{BEYOND}:{beyond}"}, "b": {"address": None}})
    fleet.start("a", programs=programs).settings |= proxy
    submission = fleet.start("b", programs=programs).submit(fleet.job(["t", "u"]), **proxy)
    listing = ["ss", "-Htn", "state", "established", f"sport = :{port}"]
    wait_until(lambda: subprocess.check_output(listing).count(b"\n") >= 3)  # the third is b's hub
    fleet.gate.touch()
    assert sorted(hosts_of(submission.end()).values()) == ["a", "b"]
    assert any("4096" in line for line in submission.lines("t"))


def test_it_places_by_the_network_and_chooses_links(fleet):
    names = "abcde"
    pairs = [[x, y] for x in names for y in names if x < y]
    links = [{"between": pair, "bandwidth": "1Mbit" if "b" in pair else "1Gbit"} for pair in pairs]
    fleet.build({name: {} for name in names}, links).start(*names)
    path = fleet.job(
        None, *ALLREDUCE, program="bench", parallel={"data": {"size": 4, "bytes": "1MB"}}
    )
    job = fleet.submit(path, "--agent", "b", "--shape", "ring").end()
    assert sorted(hosts_of(job).values()) == list("acde")
    assert len(overlay_of(fleet, "a", job)["links"]) == 4 + 4


def test_words_reach_the_program_as_they_are(fleet):
    proxy = f"http://u:p@127.0.0.1:{mesh(fleet, 'a').ports['a']}"
    fleet.settings = {"AGENTS_SECRET": "x", "FEDCOMM_PROXY": proxy}
    fleet.start("a")
    words = ["$(touch made)", "; touch made", "", "a b", "*", "é"]
    path = fleet.job(["t"], "show", *words)
    path.write_text(path.read_text(), encoding="utf-16")
    job = fleet.submit(path).end()
    seen = json.loads(fleet.submissions[0].lines("t")[0])
    assert seen["arguments"] == words and not os.listdir(seen["folder"])
    assert not fleet.settings.keys() & seen["environment"].keys()
    assert (seen["environment"]["FEDCOMM_TASK"], seen["environment"]["FEDCOMM_JOB"]) == (
        "t",
        job["job"],
    )
    assert seen["files"] == ["0", "1", "2", "3"]  # the last is the listing's own
    with closing(sqlite3.connect(fleet.folder / "a/state.sqlite")) as record:
        ((submitter, tasks),) = record.execute("SELECT submitter, tasks FROM runs")
    assert (submitter, json.loads(tasks)) == (fleet.public_key, {"t": ["script", "show", *words]})


def test_output_comes_whole_and_cannot_steer_a_terminal(fleet, cli):
    mesh(fleet, "a").start("a")
    line = "€€\x1b[2J\0".encode() + b"\xff\r\n"
    output = cli(*fleet.command(fleet.job(["t"], "write", line.hex(), "30000")))
    assert output == "t| €€?[2J??\n" * 30000


def test_a_script_loses_no_line_by_opening_its_streams_again(fleet, cli):
    script = r"echo one; echo two >/dev/stderr; printf 'three\r'; sleep 0.3; printf '\n\nfour'"
    mesh(fleet, "a").start("a", programs=[{"name": "script", "command": ["/bin/sh", "-c", script]}])
    assert cli(*fleet.command(fleet.job(["t"]))) == "t| one\nt| two\nt| three\nt| \nt| four\n"


def test_a_failed_task_stops_the_others_and_gives_its_status(fleet):
    mesh(fleet, "ab").start("a", "b")
    bad = {"name": "bad", "pin": "b", "run": {"program": "script", "args": ["exit", "7"]}}
    job = fleet.submit(fleet.waiting_job(["good", bad])).end(7)
    assert (job["state"], job["attempt"]) == ("failed", 1)
    assert job["note"] == "bad on b has ended with status 7"
    assert [task["status"] for task in job["tasks"]] == [128 + signal.SIGTERM, 7]


def test_a_job_waits_for_a_slot_and_can_be_cancelled(fleet, cli):
    mesh(fleet, "a").start("a")
    first = cli(*fleet.command(fleet.waiting_job(["t"]), "--detach")).strip()
    follower = fleet.submit("--follow", first)
    follower.await_text("t| up")
    second = fleet.submit(fleet.job(["t"], "exit", "0"))
    second.await_text("other jobs have the slots")
    cli(*fleet.command("--cancel", first))
    assert follower.end(1)["state"] == "cancelled"
    assert not any(map(is_alive, follower.pids("t")))
    assert second.end()["state"] == "done"


def test_any_agent_passes_a_cancellation_on(fleet, cli):
    fleet.build({"boss": {"role": "relay"}, "a": {}}).start("boss", "a")
    submission = fleet.submit(fleet.waiting_job(["t"]))
    submission.await_text("t| up")
    job = json.loads(cli(*fleet.command("--list", "--json")))["jobs"][0]["job"]
    fleet.kill("boss")
    assert "if another has" in cli(*fleet.command("--cancel", job, "--agent", "a"), status=1)
    wait_until(lambda: not any(map(is_alive, submission.pids("t"))))
    fleet.start("boss")
    assert submission.end(1)["note"] == "a: its submitter has cancelled the job"


def test_a_job_that_waits_past_its_warrant_fails(fleet, cli):
    mesh(fleet, "a").start("a")
    fleet.submit(fleet.waiting_job(["t"])).await_text("t| up")
    late = fleet.submit(fleet.job(["t"], "exit", "0"), "--valid", "1s")
    assert late.process.wait(PATIENCE) == 1
    assert "the job's warrant has expired" in late.log.read_text()
    assert "at most 365d" in cli(*fleet.command("job.yaml", "--valid", "366d"), status=2)


def test_status_and_metrics_show_hosts_slots_and_jobs(fleet, cli):
    port = fleet.port()
    fleet.settings = {"FEDCOMM_PEER_TIMEOUT": "30"}
    mesh(fleet, "abc").start("b", "c", slots=0).start(
        "a", slots=3, options=["--metrics", str(port)]
    )
    fleet.submit(fleet.waiting_job(["t", "u"], name="pair")).await_text("| up", 2)
    fleet.kill("c")

    def status():
        return json.loads(cli("status", fleet.folder / "a", "--json"))["nodes"][0]

    wait_until(lambda: [member["present"] for member in status()["members"]] == [True, True, False])
    wait_until(lambda: "cannot reach" in status()["links"][1]["why"])
    (job,), (run,) = (status()[key] for key in ("jobs", "runs"))
    assert (job["name"], job["state"], run["job"], run["tasks"]) == (
        "pair",
        "running",
        job["job"],
        2,
    )
    text = cli("status", fleet.folder / "a")
    assert text.startswith("a: running; 1 of 3 slots free\n") and text.count(job["job"]) == 2
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics") as answer:
        lines = set(answer.read().decode().splitlines())
    assert {"fedcomm_slots_free 1", "fedcomm_jobs 1", 'fedcomm_link_up{peer="c"} 0'} <= lines


def test_ended_jobs_go_but_not_what_their_tasks_made(fleet, cli):
    script = 'echo said; test "$FEDCOMM_TASK" = idle || touch model.log'
    programs = [{"name": "script", "command": ["/bin/sh", "-c", script]}]
    mesh(fleet, "a").start("a", programs=programs)
    fleet.submit(fleet.job(["idle"])).end()
    job = fleet.submit(fleet.job(["busy"])).end()["job"]
    fleet.allow("a", keep="1s")
    fleet.agents["a"].send_signal(signal.SIGHUP)
    jobs = fleet.folder / "a/jobs"
    wait_until(lambda: os.listdir(jobs) == [job] and os.listdir(jobs / job) == ["work"])
    assert os.listdir(jobs / job / "work") == ["model.log"]
    wait_until(lambda: json.loads(cli(*fleet.command("--list", "--json"))) == {"jobs": []})
    with closing(sqlite3.connect(fleet.folder / "a/state.sqlite")) as record:
        assert not record.execute("SELECT * FROM output").fetchall()


def test_a_killed_agent_leaves_no_keys(fleet):
    mesh(fleet, "a").start("a").submit(fleet.waiting_job(["t"])).await_text("t| up")
    assert len(list(fleet.folder.glob("a/jobs/*/1/*.key"))) == 2
    fleet.kill("a")
    wait_until(lambda: not list(fleet.folder.glob("a/jobs/*/1/*.key")))


def test_an_agent_stops_in_the_middle_of_placing(fleet, cli):
    mesh(fleet, "ab").start("a", "b", slots=32)
    path = fleet.job(None, "exit", "0", parallel={"data": {"size": 64, "bytes": "1MB"}})
    agent = fleet.agents["a"]
    cli(*fleet.command(path, "--detach", "--method", "anneal", "--seconds", "60"))
    wait_until(lambda: processor_seconds(agent) > 0.3)
    agent.terminate()
    assert agent.wait(30) == 0
    with closing(sqlite3.connect(fleet.folder / "a/state.sqlite")) as record:
        assert record.execute("SELECT state FROM jobs").fetchall() == [("waiting",)]


def test_a_name_that_is_too_long_is_refused_at_once(fleet, cli):
    mesh(fleet, "a").start("a").submit(fleet.job(["t" * 195], "exit", "0")).end()
    for task in ("t" * 196, {"name": "t" * 194, "count": 1}):
        assert "job1.yaml:1: 'ttt" in cli(*fleet.command(fleet.job([task])), status=1)


def test_a_job_outlives_its_scheduler(fleet):
    fleet.build({"boss": {"role": "aggregator"}, "a": {}}).start("boss", "a")
    submission = fleet.submit(fleet.waiting_job(["t"]))
    submission.await_text("t| up")
    fleet.kill("boss")
    fleet.gate.touch()
    wait_until(lambda: not any(map(is_alive, submission.pids("t"))))
    fleet.start("boss")
    assert submission.end()["attempt"] == 1
    assert [line.split()[0] for line in submission.lines("t")] == ["up", "over"]


@pytest.mark.parametrize(
    "fate",
    ["restarted", *(pytest.param(fate, marks=pytest.mark.slow) for fate in ("killed", "frozen"))],
)
def test_the_tasks_of_a_lost_host_are_placed_again(fleet, fate):
    fleet.settings = {} if fate == "restarted" else {"FEDCOMM_PEER_TIMEOUT": "1.5"}
    mesh(fleet, "abc").start(*"abc")
    submission = fleet.submit(fleet.waiting_job([{"name": "stays", "pin": "a"}, "moves"]))
    submission.await_text("| up", 2)
    lost = submission.lines("moves")[0].split()[1]
    if fate == "frozen":
        fleet.agents[lost].send_signal(signal.SIGSTOP)
    else:
        fleet.kill(lost)
    if fate == "restarted":
        fleet.start(lost, slots=0)
    submission.await_text("| up", 4)
    if fate == "frozen":
        fleet.agents[lost].send_signal(signal.SIGCONT)
    wait_until(lambda: not any(map(is_alive, submission.pids("moves"))))
    fleet.gate.touch()
    job = submission.end()
    assert job["attempt"] == 2
    assert hosts_of(job) == {"stays": "a", "moves": "b" if lost == "c" else "c"}


@pytest.mark.slow
def test_a_pinned_task_waits_for_its_host_but_not_for_ever(fleet):
    fleet.settings = {"FEDCOMM_PEER_TIMEOUT": "1", "FEDCOMM_CONNECT_TIMEOUT": "0.5"}
    mesh(fleet, "ab").start("a", "b")
    submission = fleet.submit(fleet.waiting_job([{"name": "t", "pin": "b"}]))
    submission.await_text("t| up b")
    fleet.kill("b")
    fleet.start("b")
    submission.await_text("t| up b", 2)
    fleet.kill("b")
    assert submission.end(1)["note"].startswith("b does not answer")


@pytest.mark.slow
def test_tasks_that_fail_for_a_lost_peer_do_not_fail_the_job(fleet):
    fleet.settings = {"FEDCOMM_PEER_TIMEOUT": "4", "FEDCOMM_SHM": "0", "FEDCOMM_LOG": "info"}
    script = 'exec "$0" bench allreduce -b 4096 -e 4096 -n $((FEDCOMM_ATTEMPT > 1 ? 1 : 1000))'
    programs = [{"name": "script", "command": ["/bin/sh", "-c", script, str(fleet.fedcomm)]}]
    mesh(fleet, "abc").start(*"abc", programs=programs)
    submission = fleet.submit(fleet.job([{"name": "t", "pin": "a"}, "u"]))
    submission.await_text("every node is connected", 2)
    fleet.kill("b" if "u runs on b" in submission.log.read_text() else "c")
    assert submission.end()["attempt"] == 2
    assert "t on a has ended with status 1" in submission.log.read_text()


@pytest.mark.slow
def test_a_scheduler_with_a_full_disk_takes_no_job_and_loses_no_line(fleet, cli):
    script = f"echo up; until test -e {fleet.gate}; do sleep 0.02; done; seq 50000"
    programs = [{"name": "script", "command": ["/bin/sh", "-c", script]}]
    fleet.build({"boss": {"role": "relay"}, "a": {}}).start("boss", "a", programs=programs)
    submission = fleet.submit(fleet.job(["t"]))
    submission.await_text("t| up")
    boss, endless = fleet.agents["boss"].pid, resource.RLIM_INFINITY
    resource.prlimit(boss, resource.RLIMIT_FSIZE, (4096, endless))
    fleet.gate.touch()
    fleet.await_log("boss", "stands still until it can be stored")
    assert "cannot store the job" in cli(*fleet.command(fleet.job(["t"])), status=1)
    time.sleep(0.5)  # in which the host reports its end
    resource.prlimit(boss, resource.RLIMIT_FSIZE, (endless, endless))
    assert submission.end()["attempt"] == 1
    assert submission.lines("t") == ["up", *map(str, range(1, 50001))]


def test_each_host_decides_what_it_runs_and_for_whom(fleet, cli):
    other_key, other = fleet.make_key("other")
    both = [{"name": "lab", "key": fleet.public_key}, {"name": "other", "key": other}]
    mesh(fleet, "abcd").start("a", submitters=both, programs=[]).start("b", submitters=both[1:])
    fleet.start("c", programs=[{"name": "script", "command": ["/bin/true"]}]).start("d")
    job = fleet.submit(fleet.job(["t"], "exit", "0")).end()
    assert hosts_of(job) == {"t": "d"}
    refusals = {
        "a": "does not list the program 'script'",
        "b": "does not list the submitter",
        "c": "allows no arguments for 'script'",
    }
    for host, phrase in refusals.items():
        assert phrase in fleet.submit(fleet.job(["t"], "exit", "0", pin=host)).end(1)["note"]
    assert "'/bin/sh'" in fleet.submit(fleet.job(["t"], program="/bin/sh")).end(1)["note"]
    assert "cannot fit" in fleet.submit(fleet.job(["t", "u"], "exit", "0")).end(1)["note"]
    assert not [path for host in refusals for path in (fleet.folder / host / "jobs").iterdir()]

    assert "does not let you in" in cli(*fleet.command("--list", "--agent", "b"), status=1)
    assert json.loads(cli(*fleet.command("--list", "--json", key=other_key))) == {"jobs": []}
    for action in ("--follow", "--cancel"):
        assert "no job" in cli(*fleet.command(action, job["job"], key=other_key), status=1)


def test_a_submitter_who_is_struck_off_loses_its_tasks(fleet):
    mesh(fleet, "ab").start("a", "b")
    submission = fleet.submit(fleet.waiting_job(["t"], pin="b"))
    submission.await_text("t| up")
    fleet.allow("b", slots="many")
    fleet.agents["b"].send_signal(signal.SIGHUP)
    fleet.await_log("b", "it keeps its tasks file")
    fleet.allow("b", submitters=[])
    fleet.agents["b"].send_signal(signal.SIGHUP)
    assert submission.end(1)["note"] == "b: it does not list the submitter"


def test_strangers_get_nothing_and_hinder_nobody(fleet):
    mesh(fleet, "a").start("a")
    address = ("127.0.0.1", fleet.ports["a"])
    idle = [socket.create_connection(address, timeout=5) for _ in range(100)]
    for garbage in (b"\xff\xff\xff\x00", (192).to_bytes(4, "little") + os.urandom(192)):
        with socket.create_connection(address, timeout=5) as stranger:
            stranger.sendall(garbage)
            with contextlib.suppress(ConnectionResetError):  # if it left the garbage unread
                assert stranger.recv(1) == b""
    assert idle[0].recv(1) == b""
    assert fleet.submit(fleet.job(["t"], "exit", "0")).end()["state"] == "done"
    for stranger in idle:
        stranger.close()


def test_an_agent_without_descriptors_says_so_or_rests(fleet):
    command = [*mesh(fleet, "a").agent_command("a"), "--tasks", fleet.allow("a")]
    refused = subprocess.run(
        ["prlimit", "--nofile=200", *command], capture_output=True, timeout=PATIENCE, check=False
    )
    assert b"may open 200; raise `ulimit -n`" in refused.stderr
    agent = fleet.start("a").agents["a"]
    limits = resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with socket.create_connection(("127.0.0.1", fleet.ports["a"])):
        before = processor_seconds(agent)
        time.sleep(0.6)
        assert processor_seconds(agent) < before + 0.1
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, limits)
    fleet.submit(fleet.job(["t"], "exit", "0")).end()


@pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
def test_tasks_of_another_user_cannot_read_the_agents_key(fleet):
    key = fleet.overlay.with_name("a.key")
    script = 'id -u >/dev/stdout; touch mine && head -c 1 "$FEDCOMM_KEY"'
    script += f" && ! cat {key} && ! touch ../theirs"
    programs = [{"name": "script", "command": ["/bin/sh", "-c", script]}]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o711)
        mesh(fleet, "a").start("a", user="nobody", folder=folder, programs=programs)
        fleet.submit(fleet.job(["t"])).end()
    assert fleet.submissions[0].lines("t")[0] == str(pwd.getpwnam("nobody").pw_uid)


@pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
@pytest.mark.parametrize("theirs", ["home", "a.tasks", "fleet"])
def test_an_agent_keeps_nothing_where_the_tasks_user_can_write(fleet, cli, theirs):
    command = mesh(fleet, "a").agent_command("a")[1:]
    (fleet.folder / "home").mkdir()
    tasks = fleet.allow("a", user="nobody", folder=str(fleet.folder / "home/jobs"))
    os.chown(fleet.folder / theirs, pwd.getpwnam("nobody").pw_uid, -1)
    assert f"can change {fleet.folder / theirs}," in cli(*command, "--tasks", tasks, status=1)


@pytest.mark.slow
def test_a_task_may_ignore_its_group_on_part_of_a_switched_fleet(fleet):
    fleet.settings = {"FEDCOMM_CONNECT_TIMEOUT": "0.3"}
    nodes = {"a": {}, "b": {}} | {name: {"role": "switch", "address": None} for name in "xy"}
    fleet.build(nodes, [{"between": list(pair)} for pair in ("ax", "xy", "yb")])
    fleet.start("a", "b", programs=[{"name": "script", "command": ["/bin/sleep", "1.5"]}])
    assert fleet.submit(fleet.job(["t"]), "--shape", "any").end()["attempt"] == 1
    assert fleet.submit(fleet.job(["t"])).end()["attempt"] == 1


@pytest.mark.slow
def test_later_jobs_go_by_the_agents_measurement(fleet):
    fleet.build({"a": {}, "b": {}}, [{"between": ["a", "b"], "bandwidth": "1kbit"}]).start("a", "b")
    path = fleet.job(["t", "u"], "exit", "0", traffic=[{"from": "t", "to": "u", "bytes": "1MB"}])
    assert fleet.submit(path).end()["step_seconds"] == pytest.approx(8000)
    fleet.submit("--measure").end()
    assert fleet.submit(path).end()["step_seconds"] < 10


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"programs": [{"name": "p", "command": ["python3"]}]}, "not an absolute path"),
        ({"programs": [{"name": "p", "command": "/bin/ls -l"}]}, "takes a list"),
        ({"programs": [{"name": "p", "command": ["/a"]}] * 2}, "listed twice"),
        ({"submitters": [{"name": "lab", "key": "abc"}]}, "needs a name, and a key"),
        ({"ports": "9-1"}, "like 7410-7419"),
        ({"keep": 30}, "like 30d"),
        ({"slot": 1}, "did you mean 'slots'"),
    ],
)
def test_a_bad_tasks_file_is_explained(fleet, cli, fields, phrase):
    command = mesh(fleet, "a").agent_command("a")[1:]
    assert phrase in cli(*command, "--tasks", fleet.allow("a", **fields), status=1)


def test_what_others_could_change_is_refused(fleet, cli):
    command = [*mesh(fleet, "a").agent_command("a")[1:], "--tasks"]
    shared = fleet.folder / "shared"
    shared.mkdir()
    shared.chmod(0o777)
    tasks = fleet.allow("a", folder=str(shared))
    assert "only this agent's user can change" in cli(*command, tasks, status=1)
    tasks.chmod(0o666)
    assert "anyone may change" in cli(*command, tasks, status=1)
