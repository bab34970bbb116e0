"""The agent as a daemon: its log, signals, status, metrics and record."""

import csv
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest
from cluster import MIB, PATIENCE, Team, call, is_listening, wait_until

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench/elastic"))

import trainers

WORKERS = ["w0", '=w"1', "w2"]


class Hub:
    """Workers that only dial out, around one agent."""

    def __init__(self, cluster, role="aggregator", voters=None):
        self.cluster, self.state = cluster, cluster.folder / "state"
        nodes = {"hub": {"role": role}} | {name: {"address": None} for name in WORKERS}
        self.overlay = cluster.overlay(nodes, [("hub", name) for name in WORKERS])
        self.file = self.overlay.write(cluster.folder / "hub.yaml")
        if voters:
            self.file.write_text(json.dumps(json.loads(self.file.read_text()) | {"voters": voters}))

    def start(self, *options, **settings):
        files = ["--overlay", self.file, "--state", self.state]
        self.agent = self.cluster.start(
            self.overlay, "hub", *files, *options, **{"log": None} | settings
        )
        self.agent.signalled = True  # it does not end by itself
        wait_until(lambda: self.ask())
        return self

    def ask(self, *options):
        command = [self.cluster.fedcomm, "status", self.state, *options, "--json"]
        answer = subprocess.run(command, capture_output=True, check=False, timeout=PATIENCE)
        return json.loads(answer.stdout) if answer.returncode == 0 else None

    def status(self):
        return self.ask()["nodes"][0]

    def rounds(self):
        return self.ask("--export", "rounds")["rounds"]

    def log(self):
        return [json.loads(line) for line in self.agent.log.read_text().splitlines()]

    def await_log(self, phrase):
        wait_until(lambda: phrase in self.agent.log.read_text())

    def open(self, **settings):
        team = Team(self.cluster.start(self.overlay, name, **settings) for name in WORKERS)
        team.expect("ok")
        return team

    def train(self, run):
        return [run.start(name, overlay=self.file, key=self.overlay.keys[name]) for name in WORKERS]


def test_it_serves_group_after_group_and_stops_cleanly(cluster):
    hub = Hub(cluster).start(peer_timeout=3)
    for elastic in (0, 1, 0):
        hub.open(elastic=elastic).do(call("allreduce", 1000), "close")
    team = hub.open()
    team[0].signal(signal.SIGKILL)
    Team(team[1:]).send(call("allreduce", 1))
    Team(team[1:]).expect("peer_lost")
    Team(team[1:]).do("close")
    hub.open().do(call("allreduce", 1000), "close")
    hub.agent.signal(signal.SIGTERM)
    assert hub.agent.process.wait(PATIENCE) == 0
    assert [entry["outcome"] for entry in hub.rounds()].count("done") == 4
    assert all(set(line) == {"time", "level", "node", "message"} for line in hub.log())
    assert hub.log()[-1]["message"] == "it has been stopped"
    assert not list(hub.state.glob("*.sock"))


def test_sighup_takes_a_good_overlay_and_keeps_the_old_one_otherwise(cluster):
    hub = Hub(cluster).start()
    hub.file.write_text("nodes: [")
    hub.agent.signal(signal.SIGHUP)
    hub.await_log("it keeps its overlay")
    team = hub.open()
    moved = hub.overlay.changed("hub", address=f"127.0.0.1:{cluster.port()}")
    moved.write(hub.file)
    hub.agent.signal(signal.SIGHUP)
    hub.await_log("when this group has ended")
    team.do(call("allreduce", 10), "close")
    wait_until(lambda: is_listening(moved.port("hub")))
    hub.overlay.write(hub.file)
    hub.agent.signal(signal.SIGHUP)
    hub.await_log("it starts again on the new overlay")
    hub.open().do(call("allreduce", 10), "close")


def test_status_names_what_a_round_waited_for(cluster, cli):
    hub = Hub(cluster).start()
    wait_until(lambda: "has not dialled in" in cli("status", hub.state))
    folder = cluster.folder / ("deep" * 40)
    team = hub.open(status=folder)
    team.do(call("allreduce", MIB))
    Team(team[:2]).send(call("allreduce", MIB))

    def statuses():
        return [hub.status(), *json.loads(cli("status", folder, "--json"))["nodes"]]

    wait_until(lambda: all(sum(at["waited"] for at in n["running"]) > 1 for n in statuses()[:3]))
    team[2].send(call("allreduce", MIB))
    team.expect("ok")
    wait_until(lambda: all(node["round_count"] == 2 for node in statuses()))
    nodes = statuses()
    assert [node["name"] for node in nodes] == ["hub", *WORKERS]
    for node in nodes[:3]:
        last = node["rounds"][-1]
        assert (last["waited_for"], last["awaited"], last["contributors"]) == (
            "peer",
            "w2",
            WORKERS,
        )
    assert all(link["up"] and link["received"] >= 8 * MIB for link in nodes[0]["links"])
    assert re.search(
        r"2  allreduce \(sum\) of 1048576 f32 +3 .* done +w2, ", cli("status", hub.state)
    )
    assert "no node answers" in cli("status", cluster.folder, status=1)
    logged = r"call 2, allreduce \(sum\) of 1048576 f32, took \S+; it waited most for w2 "
    assert re.search(logged, team[0].log.read_text())

    team.do(*[call("allreduce", 1)] * 25)
    wait_until(lambda: hub.status()["round_count"] == 27)
    status = hub.status()
    slowest = [entry["seconds"] for entry in status["slowest"]]
    assert slowest == sorted(slowest, reverse=True) and len(slowest) == 5
    assert slowest[-1] >= sorted(entry["seconds"] for entry in status["rounds"])[-5]
    assert 2 in [entry["call"] for entry in status["slowest"]]
    assert re.search(r"slowest  what(.*\n)+ +2  allreduce .* w2, ", cli("status", hub.state))
    team.do("close")


def test_the_record_is_exported_and_names_stay_text(cluster, cli):
    hub = Hub(cluster).start()
    team = hub.open(elastic=1)
    team.do(call("allreduce", MIB))
    team.pop().send("close")
    Team(team).do(call("allreduce", 0), "close")
    wait_until(lambda: hub.ask("--export", "measurements")["measurements"])
    rows = list(csv.DictReader(cli("status", hub.state, "--export", "rounds").splitlines()))
    done = [row for row in rows if row["outcome"] == "done"]
    assert [json.loads(row["contributors"]) for row in done] == [WORKERS, WORKERS[:2]]
    assert (int(done[0]["bytes"]), int(done[0]["received"])) == (4 * MIB, 12 * MIB)
    assert hub.ask("--export", "views")["views"][-1]["view"] >= 2
    peers = {
        row["peer"]
        for row in csv.DictReader(cli("status", hub.state, "--export", "measurements").splitlines())
    }
    assert peers == {"w0", "'" + WORKERS[1], "w2"}
    assert "name rounds" in cli("status", hub.state, "--export", "votes", status=2)
    files = ["--overlay", hub.file, "--key", hub.overlay.keys["hub"]]
    assert "another agent" in cli("agent", *files, "--state", hub.state, status=1)


def test_the_record_keeps_its_latest_rows(cluster):
    hub = Hub(cluster).start("--keep-rows", "3")
    hub.open().do(*[call("allreduce", 1000)] * 10, "close")
    wait_until(lambda: [entry["call"] for entry in hub.rounds()] == [8, 9, 10])


def test_metrics_are_served_on_loopback(cluster):
    parser = pytest.importorskip("prometheus_client.parser")
    port = cluster.port()
    hub = Hub(cluster).start("--metrics", str(port))
    team = hub.open()
    team.do(call("allreduce", 1000))
    wait_until(lambda: hub.status()["rounds_stored"] == 1)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"http://127.0.0.1:{port}/metrics", timeout=PATIENCE).read().decode()
    families = parser.text_string_to_metric_families(text)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert samples["fedcomm_link_up", WORKERS[1]] == samples["fedcomm_state", "running"] == 1
    assert samples["fedcomm_rounds_stored_total",] == 1
    assert samples["fedcomm_link_received_bytes_total", "w0"] >= 4000
    with pytest.raises(urllib.error.HTTPError, match="404"):
        direct.open(f"http://127.0.0.1:{port}/", timeout=PATIENCE)
    with pytest.raises(urllib.error.URLError):
        direct.open(f"http://127.0.0.2:{port}/metrics", timeout=PATIENCE)
    team.do("close")


@pytest.mark.parametrize("kills", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_the_only_voter_is_killed_again_and_again_and_loses_nothing(cluster, trainer, kills):
    """The workers go on only if it comes back with its votes."""
    hub = Hub(cluster, voters=["hub"]).start()
    chance, record = random.Random(1), []
    with trainers.Run(trainer, 100, 0.001, peer_timeout=PATIENCE / 2) as run:
        team = hub.train(run)
        run.wait_for_step(team)
        for kill in range(kills):
            time.sleep(chance.uniform(0, 0.8))
            acknowledged = hub.status()["rounds_stored"]
            time.sleep(chance.uniform(0, 0.25))
            hub.agent.signal(signal.SIGKILL if kill else signal.SIGTERM)
            hub.agent.process.wait(PATIENCE)
            now = hub.rounds()
            assert now[: len(record)] == record and len(now) >= acknowledged
            record = now
            with closing(sqlite3.connect(hub.state / "state.sqlite")) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            hub.start()
        run.wait_for_step(team)
    assert record and not [error for worker in team for error in worker.all("error")]


def test_a_start_on_another_overlay_spares_the_votes(cluster, trainer):
    hub = Hub(cluster, voters=["hub"]).start()
    right = hub.file.read_text()
    with trainers.Run(trainer, 100, 0.01, peer_timeout=PATIENCE / 2) as run:
        team = hub.train(run)
        run.wait_for_step(team)
        for text in (json.dumps(json.loads(right) | {"voters": ["hub", "w0"]}), right):
            hub.agent.signal(signal.SIGKILL)
            hub.agent.process.wait(PATIENCE)
            hub.file.write_text(text)
            hub.start().await_log("takes up its votes" if text == right else "of another overlay")
        run.wait_for_step(team)
    assert "of another overlay" not in hub.agent.log.read_text()


def test_two_groups_may_answer_in_one_folder(cluster, cli):
    folder = cluster.folder / "shown"
    for _ in range(2):
        cluster.open(cluster.overlay({"w0": {}, "w1": {}}, [("w0", "w1")]), status=folder)
    nodes = json.loads(cli("status", folder, "--json"))["nodes"]
    assert [node["name"] for node in nodes] == ["w0", "w0", "w1", "w1"]


def fill_disk(hub):
    while "store_error" not in hub.status():
        with open(hub.state / "filler", "ab") as filler:
            subprocess.run(["cat", "/dev/zero"], stdout=filler, stderr=subprocess.PIPE, check=False)


def test_stopping_on_a_full_disk_says_what_is_lost(cluster, trainer, small_disk):
    hub = Hub(cluster).start()
    with trainers.Run(trainer, 100, 0.02) as run:
        run.wait_for_step(hub.train(run))
        fill_disk(hub)
        hub.agent.signal(signal.SIGTERM)
        assert hub.agent.process.wait(PATIENCE) == 1
    assert f"the record after round {len(hub.rounds())} is lost" in hub.agent.log.read_text()


def test_a_full_disk_stops_no_training_and_loses_no_round(cluster, trainer, small_disk):
    hub = Hub(cluster, voters=["hub"]).start()
    with trainers.Run(trainer, 100, 0.02) as run:
        team = hub.train(run)
        run.wait_for_step(team)
        assert (small_disk / "votes-stand").exists()
        fill_disk(hub)
        assert team.pop().end(signal.SIGTERM) == 0
        run.wait_for_step(team)
        assert not (small_disk / "votes-stand").exists()
        steps = len(run.steps)
        os.remove(small_disk / "filler")
        hub.await_log("being stored again")
        assert (small_disk / "votes-stand").exists()
        wait_until(lambda: hub.status()["rounds_stored"] >= 3 * steps)
    calls = [
        entry["call"]
        for entry in hub.rounds()
        if entry["what"].startswith("allreduce") and entry["outcome"] == "done"
    ]
    assert calls[:steps] == list(range(calls[0], calls[0] + 3 * steps, 3))


def holds(pid, phrase):
    """Anywhere in the memory that the process can write."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for begin, end in re.findall(r"^(\w+)-(\w+) rw", maps, re.MULTILINE):
            memory.seek(int(begin, 16))
            if phrase in memory.read(int(end, 16) - int(begin, 16)):
                return True
    return False


@pytest.mark.parametrize("role", ["relay", "aggregator"])
def test_a_relay_never_holds_a_tensor_in_clear_and_an_aggregator_does(cluster, sanitizers, role):
    if sanitizers:
        pytest.skip("a sanitizer maps terabytes")
    hub = Hub(cluster, role).start()
    team, seen = hub.open(), False
    for _ in range(5):
        team.send(call("allreduce", 8 * MIB, type="u8", data="text"))
        for _ in range(2):  # in the call, and after it
            seen |= holds(hub.agent.process.pid, b"confidential....")
        team.expect("ok")
    assert seen == (role == "aggregator")
    team.do("close")
