"""`fedcomm plan` and `fedcomm bench`."""

import json
import os
import subprocess
import sys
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
            env=environment | {"FEDCOMM_SHM": "0"} | variables,  # so that plans are the overlay's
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


def test_help_takes_an_action(cli):
    assert cli("help", "overlay", "add") == cli("overlay", "add", "--help")


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["plan"], USAGE, "needs a collective and an overlay file"),
        (["plan", "alreduce", SITES], USAGE, "did you mean 'allreduce'"),
        (["plan", "allreduce", SITES, "more"], USAGE, "unexpected argument 'more'"),
        (["plan", "allreduce", SITES, "--algo", "magic"], USAGE, "no algorithm 'magic'; it has"),
        (["plan", "scan", SITES, "--algo", "ring"], USAGE, "scan has no algorithm 'ring'"),
        (["plan", "allreduce", SITES, "--root", "1"], USAGE, "has no root"),
        (["plan", "gather", SITES, "--root", "5"], 1, "ranks go from 0 to 4"),
        (["plan", "allreduce", SITES, "--algo", "dragonfly"], 1, "does not apply: the workers"),
        (["plan", "allreduce", SITES, "--algo", "missing.json"], 1, "missing.json: cannot read"),
        (["plan", "allreduce", SITES, "--save", "missing/a.json"], 1, "cannot write"),
        (["plan", "allreduce", SITES, "--bytes", "lots"], USAGE, "--bytes"),
        (["plan", "allreduce", SITES, "--jsno"], USAGE, "did you mean --json"),
        (["plan", "allreduce", "missing.yaml"], 1, "missing.yaml"),
        (["bench"], USAGE, "one collective"),
        (["bench", "gossip"], USAGE, "unknown collective"),
        (["bench", "allreduce", "-b", "2MiB", "-e", "1MiB"], USAGE, "above --max-bytes"),
        (["bench", "allreduce", "-f", "1"], USAGE, "from 2 to"),
        (["bench", "allreduce", "-n", "-1"], USAGE, "from 1 to"),
        (["bench", "allreduce", "-d", "f8"], USAGE, "f8"),
        (["bench", "allreduce", "-e"], USAGE, "needs a value"),
        (["bench", "allreduce", "-e", "100TiB"], USAGE, "64 TiB"),
        (["bench", "allreduce", "--algo", "magic"], USAGE, "no algorithm 'magic'; it has"),
        (["bench", "scan", "--algo", "chain,ring"], USAGE, "scan has no algorithm 'ring'"),
        (["bench", "allreduce"], 1, "fedcomm run"),
        (["agent"], USAGE, "agent needs --overlay FILE, or FEDCOMM_OVERLAY"),
        (["probe", "--overlay", SITES], USAGE, "probe needs --key FILE"),
        (["check", SITES], USAGE, "check takes options only"),
        (["plan", SITES, "allreduce"], USAGE, "start with one, such as allreduce"),
        (["plan", "allreduce", SITES, "--algo", "all"], USAGE, "--compare"),
        (["place", SITES, SITES], 1, "'fedcomm' marks an overlay, but a job is wanted"),
        (["plan", "scan", SITES.parent / "jobs/pipeline.yaml"], 1, "marks a job, but an overlay"),
        (["verify", SITES], USAGE, "did you mean 'overlay verify'"),
        (["import", SITES], USAGE, "did you mean 'topo import'"),
        (["simulate"], USAGE, "did you mean 'sim'"),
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

    assert plan("allreduce", SITES, "--bytes", "4")["algorithm"] != "trees"
    assert plan("allreduce", SITES, FEDCOMM_ALGO="ring")["algorithm"] == "ring"
    assert plan("scan", SITES, FEDCOMM_ALGO="ring")["algorithm"] != "ring"
    assert plan("allreduce", HUB)["limit_is_estimate"]


@pytest.mark.parametrize("collective, blocks", [("allreduce", 1), ("alltoall", 4)])
def test_bench_json(cli, fedcomm, collective, blocks):
    bench = ["bench", collective, "-b", "64", "-e", "256KiB", "-f", "64", "-n", "2", "--json"]
    report = json.loads(cli("run", "--overlay", HUB, "--", fedcomm, *bench))
    assert (report["collective"], report["type"], report["workers"]) == (collective, "f32", 4)
    assert [row["bytes"] for row in report["results"]] == [64, 4096, 256 << 10]
    assert {"fedcomm", "zeromq", "libsodium"} <= set(report["versions"])
    for row in report["results"]:
        plan = json.loads(cli("plan", collective, HUB, "--algo", row["algorithm"], "--json"))
        assert row["plan_hash"] == plan["plan_hash"]
        assert row["count"] * 4 * blocks == row["bytes"] and row["algorithm"]
        for place in (row["in_place"], row["out_of_place"]):
            assert place["wrong"] == 0 and len(place["samples"]) == 2
            assert place["seconds"] == pytest.approx(sum(place["samples"]) / 2, rel=1e-4)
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


def test_compare_ranks_all_that_apply_and_says_why_the_rest_do_not(cli):
    listed = json.loads(cli("plan", "--list", "--json"))["algorithms"]
    for collective in {entry["collective"] for entry in listed}:
        plan = json.loads(cli("plan", collective, HUB, "--compare", "--json"))
        entries, refused = plan["algorithms"], plan["not_applicable"]
        names = [entry["algorithm"] for entry in entries + refused]
        assert set(names) == {e["name"] for e in listed if e["collective"] == collective}
        assert [e["seconds"] for e in entries] == sorted(e["seconds"] for e in entries)
        assert plan["seconds"] <= 1.03 * entries[0]["seconds"]
        assert all(e["steps"] > 0 and 0 < e["share_of_limit"] < 1.001 for e in entries)
        assert all("does not apply" in entry["why"] for entry in refused)
        table = cli("plan", collective, HUB, "--compare")
        assert all(name in table for name in names) and f"* {plan['algorithm']} " in table


def test_plan_shows_the_parts(cli):
    network = Path(__file__).parents[2] / "bench/yardstick/networks/abilene11.yaml"
    arguments = ["plan", "allreduce", network, "--algo", "decoupled"]
    parts = json.loads(cli(*arguments, "--json"))["parts"]
    assert len({name for part in parts for name in part["nodes"]}) == 11
    assert all(f"{part['kind']}: {', '.join(part['nodes'])}" in cli(*arguments) for part in parts)


@pytest.mark.parametrize(
    "collective",
    [
        "alltoallv",
        "broadcast",
        "reduce",
        "scatter",
        "gather",
        "allgather",
        "allgatherv",
        "reduce-scatter",
        "scan",
        "barrier",
    ],
)
def test_bench_checks_every_algorithm_of_every_collective(cli, fedcomm, collective):
    bench = ["bench", collective, "-e", "256KiB", "-f", "256", "-n", "1", "-r", "3", "--json"]
    report = json.loads(cli("run", "--overlay", SITES, "--", fedcomm, *bench, "--algo", "all"))
    plan = json.loads(cli("plan", collective, SITES, "--compare", "--json"))
    asked = {row["asked"] for row in report["results"]}
    assert asked == {"auto", *(entry["algorithm"] for entry in plan["algorithms"])}
    assert all(row["out_of_place"]["wrong"] == 0 for row in report["results"])


def test_a_schedule_is_saved_and_run_without_a_rebuild(cli, fedcomm, tmp_path):
    saved = tmp_path / "own.json"
    made = json.loads(cli("plan", "allreduce", SITES, "--algo", "trees", "--save", saved, "--json"))
    read = json.loads(cli("plan", "allreduce", SITES, "--algo", saved, "--json"))
    assert read == made | {"algorithm": "file"}
    bench = ["bench", "allreduce", "-b", "1MiB", "-e", "1MiB", "-n", "1", "--json"]
    run = ["run", "--overlay", SITES, "--", fedcomm, *bench]
    (row,) = json.loads(cli(*run, FEDCOMM_ALGO=str(saved)))["results"]
    assert (row["algorithm"], row["plan_hash"]) == ("file", made["plan_hash"])

    schedule = json.loads(saved.read_text())
    del schedule["transfers"][0]
    saved.write_text(json.dumps(schedule))
    for arguments in (["plan", "allreduce", SITES], run):
        assert "never reaches" in cli(*arguments, "--algo", saved, status=1)


def test_the_example_makes_a_schedule_that_runs(cli, fedcomm, tmp_path):
    made = tmp_path / "made.json"
    made.write_bytes(subprocess.check_output([sys.executable, EXAMPLES / "schedule.py", "5"]))
    bench = ["bench", "allreduce", "-e", "64KiB", "-n", "1", "--algo", made]
    assert "every result was right" in cli("run", "--overlay", SITES, "--", fedcomm, *bench)


def test_a_fit_is_saved_where_auto_finds_it(cli, fedcomm, tmp_path):
    overlay, costs = tmp_path / "mesh.yaml", tmp_path / "mesh.costs.json"
    overlay.write_text(json.dumps({"fedcomm": 1, "nodes": [{"name": n} for n in "abcd"]}))
    run = ["run", "--overlay", overlay, "--", fedcomm, "bench"]
    fit = json.loads(cli(*run, "--fit", "allgather", "-e", "64KiB", "--json"))
    assert fit["file"] == str(costs) and fit["cases"] >= 20
    assert json.loads(costs.read_text()) == {"fedcomm_costs": 1, **fit["constants"]}

    # Whatever was measured, dear hops favour few steps, and dear messages few messages.
    for dear, choice in [("hop_seconds", "direct"), ("shared_message_seconds", "mesh2d")]:
        costs.write_text(json.dumps({"fedcomm_costs": 1, dear: 1}))
        plan = json.loads(cli("plan", "alltoall", overlay, "--bytes", "16", "--json"))
        report = json.loads(cli(*run, "alltoall", "-b", "16", "-e", "16", "-n", "1", "--json"))
        assert plan["fitted"] and plan["algorithm"] == report["results"][0]["algorithm"] == choice
    costs.write_text("{")
    assert "mesh.costs.json:1" in cli(*run, "alltoall", status=1)
