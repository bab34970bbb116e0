"""The dispatcher, `init`, `keygen` and `run`, with shell commands for workers."""

import base64
import json
import os
import pty
import resource
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cluster import PATIENCE, run_to_end

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The working folder of a test. `run` keeps its keys in scratch/tmp."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(fedcomm, scratch):
    def call(*arguments, status=0, **options):
        return run_to_end([fedcomm, *arguments], status, **options)

    return call


def overlay(*nodes):
    """JSON is YAML too."""
    text = json.dumps({"fedcomm": 1, "nodes": nodes}, ensure_ascii=False)
    Path("in.yaml").write_text(text, encoding="utf-8")
    return "in.yaml"


def files_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def recorded_pids():
    return [int(word) for word in Path("pids").read_text().split()] if Path("pids").exists() else []


@pytest.mark.parametrize("command", [[], ["init"], ["keygen"], ["run"]])
def test_help_shows_examples(cli, command):
    assert "examples:\n  fedcomm " in cli(*command, "--help").stdout


def test_version(cli):
    assert cli("--version").stdout.startswith("fedcomm 0.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "usage:"),
        (["inti"], "did you mean 'init'?"),
        (["init", "f", "--dri", "d"], "did you mean --dir?"),
        (["init", "f", "--dir"], "--dir needs a value"),
        (["init", "f"], "--dir D"),
        (["keygen"], "one file name"),
        (["keygen", "-x", "f"], "unknown option '-x'"),
        (["run", "--", "true"], "either -n N or --overlay"),
        (["run", "-n", "2", "--overlay", "f", "--", "true"], "either -n N or --overlay"),
        (["run", "-n", "0", "--", "true"], "from 1 to"),
        (["run", "-n", "2x", "--", "true"], "not '2x'"),
        (["run", "-n", "2"], "what the workers run"),
    ],
)
def test_wrong_usage(cli, arguments, message):
    result = cli(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_keygen_makes_a_private_file_and_never_replaces_it(cli):
    public = cli("keygen", "site.key").stdout.strip()
    assert len(base64.b64decode(public, validate=True)) == 32
    assert stat.S_IMODE(Path("site.key").stat().st_mode) == 0o600
    before = Path("site.key").read_bytes()
    assert "site.key" in cli("keygen", "site.key", status=1).stderr
    assert Path("site.key").read_bytes() == before


def test_keygen_json(cli):
    made = json.loads(cli("keygen", 'a"\tb.key', "--json").stdout)
    assert made["key_file"] == 'a"\tb.key'
    assert f"public: {made['key']}" in Path(made["key_file"]).read_text()


def test_init_gives_keys_and_loopback_addresses(cli):
    source = overlay({"name": "a"}, {"name": "b"}, {"name": "s", "role": "switch"})
    made = json.loads(cli("init", source, "--dir", "out/fleet", "--json").stdout)
    assert files_in("out/fleet") == ["a.key", "b.key", "overlay.yaml"]
    written = Path(made["overlay"]).read_text()
    for node in made["nodes"]:
        assert node["addresses"][0].startswith("127.0.0.1:")
        assert node["addresses"][0] in written
        assert node["key"] in written
        assert f"public: {node['key']}" in Path(node["key_file"]).read_text()
    assert made["nodes"][0]["addresses"] != made["nodes"][1]["addresses"]


def test_init_keeps_listed_keys_and_addresses(cli):
    own = cli("keygen", "own.key").stdout.strip()
    source = overlay({"name": "a", "key": own, "address": "[::1]:7400"}, {"name": "b"})
    a, b = json.loads(cli("init", source, "--dir", "d", "--json").stdout)["nodes"]
    assert (a["key"], a["key_file"], a["addresses"]) == (own, None, ["[::1]:7400"])
    assert b["addresses"] == []
    assert files_in("d") == ["b.key", "overlay.yaml"]


@pytest.mark.parametrize("existing", ["overlay.yaml", "b.key"])
def test_init_replaces_nothing(cli, existing):
    Path("d").mkdir()
    Path("d", existing).write_text("mine")
    result = cli("init", overlay({"name": "a"}, {"name": "b"}), "--dir", "d", status=1)
    assert f"d/{existing} already exists" in result.stderr
    assert files_in("d") == [existing]
    assert Path("d", existing).read_text() == "mine"


def test_init_leaves_nothing_after_a_failure(cli):
    too_long_once_escaped = "/" * 100
    cli("init", overlay({"name": "a"}, {"name": too_long_once_escaped}), "--dir", "x/y", status=1)
    assert not Path("x").exists()


def test_init_keeps_key_files_inside_the_folder(cli):
    names = ["../x", "/", "..", "%2F", "São Paulo"]
    cli("init", overlay(*({"name": name} for name in names)), "--dir", "d")
    expected = ["..%2Fx.key", "%2F.key", "...key", "%252F.key", "São Paulo.key", "overlay.yaml"]
    assert files_in("d") == sorted(expected)
    assert files_in(".") == ["d", "in.yaml", "tmp"]


def test_init_reports_a_mistake_with_its_place(cli):
    Path("bad.yaml").write_text("fedcomm: 1\nnodes:\n  - {name: a, rol: relay}\n")
    result = cli("init", "bad.yaml", "--dir", "d", status=1)
    assert "bad.yaml:3: unknown field 'rol' in a node; did you mean 'role'?" in result.stderr
    assert not Path("d").exists()


def test_run_gives_each_worker_its_own_key_in_a_private_folder(cli):
    script = 'echo $(stat -c %a "${FEDCOMM_OVERLAY%/*}" "$FEDCOMM_KEY") "${FEDCOMM_KEY##*/}"'
    lines = cli("run", "-n", "3", "--", "sh", "-c", script).stdout.splitlines()
    assert sorted(lines) == [f"700 600 worker{rank}.key" for rank in range(3)]
    assert files_in("tmp") == []


def test_run_replaces_addresses_and_keys_but_keeps_diallers(cli):
    own = cli("keygen", "own.key").stdout.strip()
    source = overlay({"name": "a", "address": "a.example.org:1", "key": own}, {"name": "b"})
    lines = cli("run", "--overlay", source, "sh", "-c", 'cat "$FEDCOMM_OVERLAY"').stdout
    assert '{name: a, address: "127.0.0.1:' in lines
    assert "{name: b, key: " in lines
    assert own not in lines


def test_run_holds_each_port_for_its_worker_alone(cli):
    script = """if True:
        import os, re, socket
        port = int(re.search(r"127.0.0.1:(\\d+)", open(os.environ["FEDCOMM_OVERLAY"]).read())[1])
        try:
            socket.socket().bind(("127.0.0.1", port))
        except OSError:
            socket.create_server(("127.0.0.1", port)).close()
            print("held")
    """
    assert cli("run", "-n", "1", "--", sys.executable, "-c", script).stdout == "held\n"


def test_run_passes_on_no_descriptor_and_no_blocked_signal(cli):
    for probe in (["ls", "/proc/self/fd"], ["grep", "SigBlk", "/proc/self/status"]):
        alone = subprocess.run(probe, capture_output=True, text=True, check=True).stdout
        assert cli("run", "-n", "1", "--", *probe).stdout == alone


def test_run_raises_the_limit_on_open_files_if_it_must(cli):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]

    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, hard))

    for workers in (12, 20):
        result = cli("run", "-n", str(workers), "--", "echo", "up", preexec_fn=lower_limit)
        assert result.stdout == "up\n" * workers


def test_run_starts_an_agent_for_the_aggregator(cli):
    script = "until ps -o args= --ppid $PPID | grep -q 'fedcomm [a]gent'; do sleep .05; done; echo"
    result = cli("run", "--overlay", EXAMPLES / "hub.yaml", "--", "sh", "-c", script)
    assert result.stdout == "\n" * 4


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [("exit 7", 7, "exited with status 7"), ("kill -9 $$", 137, "was killed by signal 9")],
)
def test_run_names_a_failed_worker_and_lets_the_others_report(cli, ending, status, message):
    script = f"case $FEDCOMM_KEY in *worker1.key) {ending};; esac; sleep 1; echo saw it"
    result = cli("run", "-n", "3", "--", "sh", "-c", script, status=status)
    assert f"worker 'worker1' (rank 1) {message}" in result.stderr
    assert result.stdout == "saw it\n" * 2


def test_run_ends_workers_that_outstay_a_failure(cli):
    script = "case $FEDCOMM_KEY in *0.key) exit 3;; esac; trap '' TERM; echo $$ >pids; sleep 999"
    result = cli("run", "-n", "2", "--", "sh", "-c", script, status=3)
    assert "stopping the 1 worker still running" in result.stderr
    assert not is_alive(recorded_pids()[0])


@pytest.mark.parametrize("by_option", [True, False])
def test_run_lets_elastic_workers_outstay_a_failure(cli, monkeypatch, by_option):
    monkeypatch.setenv("FEDCOMM_ELASTIC", "0" if by_option else "1")
    script = "case $FEDCOMM_KEY in *0.key) exit 3;; esac; sleep 11; echo $FEDCOMM_ELASTIC"
    result = cli("run", "-n", "2", *["--elastic"] * by_option, "--", "sh", "-c", script, status=3)
    assert "(rank 0) exited with status 3" in result.stderr
    assert result.stdout == "1\n"


def test_run_ends_what_successful_workers_leave_behind(cli):
    cli("run", "-n", "2", "--", "sh", "-c", "setsid sleep 999 & echo $! >>pids")
    assert [is_alive(pid) for pid in recorded_pids()] == [False, False]


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("./tmp", 126)])
def test_run_says_once_that_a_command_cannot_run(cli, command, status):
    result = cli("run", "-n", "4", "--", command, status=status)
    assert result.stderr.startswith(f"fedcomm: cannot run '{command}': ")
    assert result.stderr.count("\n") == 1
    assert files_in("tmp") == []


# Each worker records itself, a grandchild in a session of its own, and the guard.
STUBBORN = "trap '' INT HUP; setsid sleep 999 & echo $$ $! $PPID >>pids; wait"


def assert_all_gone():
    wait_until(lambda: not any(map(is_alive, recorded_pids())))
    assert files_in("tmp") == []


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(fedcomm, scratch, send, number):
    command = ["env", "--default-signal", fedcomm, "run", "-n", "2", "--", "sh", "-c", STUBBORN]
    with subprocess.Popen(command, start_new_session=True) as run:
        wait_until(lambda: len(recorded_pids()) == 6)
        send(run.pid, number)
        assert run.wait(PATIENCE) == -number
    assert_all_gone()


def test_killing_the_guard_leaves_nothing_behind(fedcomm, scratch):
    with subprocess.Popen([fedcomm, "run", "-n", "2", "--", "sh", "-c", STUBBORN]) as run:
        wait_until(lambda: len(recorded_pids()) == 6)
        os.kill(recorded_pids()[2], signal.SIGKILL)
        assert run.wait(PATIENCE) == 128 + signal.SIGKILL
    assert_all_gone()


def test_a_worker_reads_the_terminal_and_gets_ctrl_c_once(fedcomm, scratch):
    script = (
        "trap 'echo interrupted >>log' INT; read line; echo $line >>log; echo $$ $PPID >>pids; "
        "while :; do sleep .05; done"
    )
    terminal, inner = pty.openpty()
    command = ["setsid", "--ctty", "env", "--default-signal", fedcomm, "run", "-n", "1", "--"]
    with subprocess.Popen([*command, "sh", "-c", script], stdin=inner) as run:
        os.write(terminal, b"typed\n")
        wait_until(recorded_pids)
        os.write(terminal, b"\x03")
        assert run.wait(PATIENCE) == -signal.SIGINT
    os.close(terminal)
    os.close(inner)
    assert Path("log").read_text() == "typed\ninterrupted\n"
    assert_all_gone()


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_a_run_does_not_get_its_callers_group_hung_up(fedcomm, scratch):
    """As under cron or CI: the group has no shell above it, and here a stopped process too."""
    script = """
        sleep 999 & kill -STOP $!
        until grep -q '^State:.T' /proc/$!/status; do sleep .01; done
        "$0" run -n 1 -- true; "$0" run -n 1 -- no-such-program
        grep '^State' /proc/$!/status; kill -9 $!
    """
    command = ["env", "--default-signal", "sh", "-c", script, fedcomm]
    assert "stopped" in run_to_end(command, start_new_session=True).stdout


def test_ctrl_z_stops_the_workers_and_fg_resumes_them(fedcomm, scratch):
    worker = "echo $$ >>pids; read line; echo $line >log"
    script = f"""set -m; "$0" run -n 1 -- sh -c '{worker}'; touch stopped; read line; fg"""
    terminal, inner = pty.openpty()
    command = ["setsid", "--ctty", "env", "--default-signal", "bash", "-c", script, fedcomm]
    with subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner) as shell:
        try:
            wait_until(recorded_pids)
            os.write(terminal, b"\x1a")
            wait_until(lambda: Path("stopped").exists() and is_stopped(recorded_pids()[0]))
            os.write(terminal, b"for the shell\ntyped\n")
            assert shell.wait(PATIENCE) == 0
        finally:
            os.close(terminal)
            os.close(inner)
    assert Path("log").read_text() == "typed\n"
    assert_all_gone()
