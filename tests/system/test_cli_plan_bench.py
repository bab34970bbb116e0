"""`fedcomm plan` and `fedcomm bench`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from cluster import MIB, PATIENCE, TYPES

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SITES, HUB = EXAMPLES / "five-sites.yaml", EXAMPLES / "hub.yaml"
USAGE = 2


@pytest.fixture
def cli(fedcomm):
    def run(*arguments, status=0, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FEDCOMM_")}
        result = subprocess.run(
            [fedcomm, *arguments],
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert result.returncode == status, result.stderr
        assert status or not result.stderr
        return result.stderr if status else result.stdout

    return run


@pytest.mark.parametrize("command", ["plan", "bench", "agent"])
def test_help_shows_examples(cli, command):
    assert f"fedcomm {command}" in cli(command, "--help").partition("examples:")[2]


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["plan"], USAGE, "needs a collective and an overlay file"),
        (["plan", "alreduce", SITES], USAGE, "did you mean 'allreduce'"),
        (["plan", "allreduce", SITES, "more"], USAGE, "unexpected argument 'more'"),
        (["plan", "allreduce", SITES, "--algo", "magic"], USAGE, "no algorithm is named 'magic'"),
        (["plan", "alltoall", SITES, "--algo", "ring"], USAGE, "alltoall has no algorithm 'ring'"),
        (["plan", "allreduce", SITES, "--bytes", "lots"], USAGE, "--bytes"),
        (["plan", "allreduce", SITES, "--jsno"], USAGE, "did you mean --json"),
        (["plan", "allreduce", "missing.yaml"], 1, "missing.yaml"),
        (["bench"], USAGE, "one collective"),
        (["bench", "gossip"], USAGE, "allreduce or alltoall"),
        (["bench", "allreduce", "-b", "2MiB", "-e", "1MiB"], USAGE, "above --max-bytes"),
        (["bench", "allreduce", "-f", "1"], USAGE, "from 2 to"),
        (["bench", "allreduce", "-n", "-1"], USAGE, "from 1 to"),
        (["bench", "allreduce", "-d", "f8"], USAGE, "f8"),
        (["bench", "allreduce", "-e"], USAGE, "needs a value"),
        (["bench", "allreduce", "-e", "100TiB"], USAGE, "64 TiB"),
        (["bench", "allreduce", "--algo", "magic"], USAGE, "no algorithm is named 'magic'"),
        (["bench", "alltoall", "--algo", "ring"], USAGE, "alltoall has no algorithm 'ring'"),
        (["bench", "allreduce"], 1, "fedcomm run"),
        (["agent"], 1, "FEDCOMM_OVERLAY is not set"),
    ],
)
def test_mistakes(cli, arguments, status, message):
    assert message in cli(*arguments, status=status)


def test_plan_says_what_it_chose_and_what_holds_it_back(cli):
    text = cli("plan", "allreduce", SITES)
    assert all(word in text for word in ("trees", "%", "limit", "bottleneck", "lisbon"))


def test_plan_json_for_every_algorithm(cli, algorithms):
    for collective, algorithm in algorithms:
        plan = json.loads(cli("plan", collective, SITES, "--algo", algorithm, "--json"))
        assert algorithm in (plan["algorithm"], "auto")
        assert (plan["collective"], plan["bytes"]) == (collective, 64 * MIB)
        assert 0 < plan["bandwidth"] <= plan["limit"] * 1.000001
        assert plan["steps"] >= 2 and plan["bottlenecks"] and not plan["limit_is_estimate"]
        assert algorithm in cli("plan", "--list")


def test_plan_is_in_bytes_a_second(cli, tmp_path):
    pair = tmp_path / "pair.yaml"
    nodes, link = [{"name": "a"}, {"name": "b"}], {"between": ["a", "b"], "bandwidth": "80Mbit"}
    pair.write_text(json.dumps({"fedcomm": 1, "nodes": nodes, "links": [link]}))
    for collective, rate in [("allreduce", 10e6), ("alltoall", 20e6)]:
        plan = json.loads(cli("plan", collective, pair, "--json"))
        assert [plan["bandwidth"], plan["limit"]] == pytest.approx([rate, rate], rel=0.01)


def test_plan_follows_the_size_the_environment_and_the_roles(cli):
    def plan(*arguments, **variables):
        return json.loads(cli("plan", *arguments, "--json", **variables))

    assert plan("allreduce", SITES, "--bytes", "4")["algorithm"] == "tree"
    assert plan("allreduce", SITES, FEDCOMM_ALGO="ring")["algorithm"] == "ring"
    assert plan("alltoall", SITES, FEDCOMM_ALGO="ring")["algorithm"] != "ring"
    assert plan("allreduce", HUB)["limit_is_estimate"]


@pytest.mark.parametrize("collective, blocks", [("allreduce", 1), ("alltoall", 4)])
def test_bench_json(cli, fedcomm, collective, blocks):
    bench = ["bench", collective, "-b", "64", "-e", "256KiB", "-f", "64", "-n", "2", "--json"]
    report = json.loads(cli("run", "--overlay", HUB, "--", fedcomm, *bench))
    assert (report["collective"], report["type"], report["workers"]) == (collective, "f32", 4)
    assert [row["bytes"] for row in report["results"]] == [64, 4096, 256 << 10]
    for row in report["results"]:
        assert row["count"] * 4 * blocks == row["bytes"] and row["algorithm"]
        for place in (row["in_place"], row["out_of_place"]):
            assert place["wrong"] == 0
            assert place["bandwidth"] * place["seconds"] == pytest.approx(row["bytes"], rel=1e-4)


@pytest.mark.parametrize("type", TYPES)
def test_bench_table(cli, fedcomm, type):
    bench = ["bench", "allreduce", "-b", "0", "-e", "4KiB", "-f", "64", "-n", "1", "-d", type]
    text = cli("run", "-n", "3", "--", fedcomm, *bench, "--algo", "ring")
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    assert [row[0] for row in rows if row[0] != "1"] == ["0", "64", "4096"]
    assert {(row[2], row[8], row[12]) for row in rows} == {(type, "0", "0")}
    assert {row[13] for row in rows if row[0] != "0"} == {"ring"}
    assert "busbw" in text and text.endswith("# every result was right\n")


def test_bench_reports_a_failed_call(cli, fedcomm):
    script = 'case $FEDCOMM_KEY in *0.key) d=f32;; *) d=i32;; esac; "$0" bench allreduce -d $d'
    assert "workers disagree" in cli("run", "-n", "2", "--", "sh", "-c", script, fedcomm, status=1)


def test_trees_stay_under_their_leaves_where_they_can(cli):
    """Trees that ignore the leaves reach the same limit here, but only by filling the spines."""
    network = Path(__file__).parents[2] / "bench/yardstick/networks/spineleaf16.yaml"
    plan = json.loads(cli("plan", "allreduce", network, "--json"))
    assert plan["bandwidth"] > 0.99 * plan["limit"]
    assert not any("spine" in link["from"] + link["to"] for link in plan["bottlenecks"])
