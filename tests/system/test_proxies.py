"""Nodes dial through real proxies, and through the TLS tunnel of docs/firewalls.md."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cluster import MIB, PATIENCE, Team, call, has_ipv6, wait_until
from manual import typed
from servers import BEYOND, PASSWORD, USER, firewall, need, servers_fixture  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "bench/elastic")]

import churn  # noqa: E402
import trainers  # noqa: E402

CALLS = [call("allreduce", MIB + 3), call("alltoall", 1001)]
each_scheme = pytest.mark.parametrize("scheme", ["socks5", "http"])


def pair(cluster, host=BEYOND):
    return cluster.overlay({"w0": {"address": None}, "w1": {"address": f"{host}:{cluster.port()}"}})


def bytes_through(port):
    listing = subprocess.check_output(["ss", "-Htni", f"sport = :{port}"], text=True)
    return sum(map(int, re.findall(r"bytes_received:(\d+)", listing)))


@each_scheme
def test_workers_and_an_agent_log_in_and_dial(cluster, servers, scheme):
    port = cluster.port()
    servers.proxy(scheme, port, login=True)
    nodes = {
        "w0": {"address": f"{BEYOND}:{cluster.port()}"},
        "relay": {"role": "relay", "address": None},
        "w1": {"address": f"{BEYOND}:{cluster.port()}"},
        "w2": {"address": None},
    }
    overlay = cluster.overlay(nodes, [("w0", "relay"), ("relay", "w1"), ("w1", "w2")])
    encoded = f"%{ord(PASSWORD[0]):x}{PASSWORD[1:]}"
    team = cluster.open(overlay, proxy=f"{scheme}://{USER}:{encoded}@localhost:{port}/")
    team.do(*CALLS, "fork", *CALLS)
    assert bytes_through(port) > 8 * MIB
    cluster.finish()


@each_scheme
def test_a_call_outlasts_a_restart_of_the_proxy(cluster, servers, scheme):
    port = cluster.port()
    first = servers.proxy(scheme, port)
    team = cluster.open(pair(cluster), proxy=f"{scheme}://127.0.0.1:{port}")
    calls = [call("allreduce", 2 * MIB, seed=seed) for seed in range(8)]
    team[0].send(*calls)
    team[1].send(*calls[:-1])  # so that one is left for the second proxy
    wait_until(lambda: bytes_through(port) > MIB)
    servers.stop(first)
    servers.proxy(scheme, port)
    team[1].send(calls[-1])
    for _ in range(8):
        team.expect("ok")
    assert bytes_through(port) > MIB
    cluster.finish()


def test_a_proxy_that_stays_away_is_named(cluster, servers):
    port, overlay = cluster.port(), pair(cluster)
    proxy = servers.proxy("socks5", port)
    site = cluster.start(overlay, "w0", proxy=f"socks5://127.0.0.1:{port}", peer_timeout=2)
    Team([site, cluster.start(overlay, "w1", peer_timeout=2)]).expect("ok")
    servers.stop(proxy)
    site.send(CALLS[0])
    site.answer().expect("peer_lost", "the proxy in FEDCOMM_PROXY cannot be reached")


@each_scheme
@pytest.mark.parametrize("login", ["", f"{USER}:sesame@"], ids=["none", "wrong"])
def test_a_bad_login_fails_without_waiting(cluster, servers, scheme, login):
    port = cluster.port()
    servers.proxy(scheme, port, login=True)
    proxy = f"{scheme}://{login}127.0.0.1:{port}"
    site = cluster.start(pair(cluster), "w0", proxy=proxy, log="debug", connect_timeout=1000)
    answer = site.answer().expect("config", "another user and password")
    assert "sesame" not in answer.error + site.log.read_text()


def test_a_bad_login_ends_an_agent(cluster, servers, fedcomm):
    port = cluster.port()
    servers.proxy("socks5", port, login=True)
    far = {name: {"address": f"{BEYOND}:{cluster.port()}"} for name in ("w0", "w1")}
    overlay = cluster.overlay(
        far | {"hub": {"role": "relay", "address": None}}, [("hub", name) for name in far]
    )
    files = ["--overlay", overlay.write(cluster.folder / "hub.yaml"), "--key", overlay.keys["hub"]]
    ended = subprocess.run(
        [fedcomm, "agent", *files],
        env={"FEDCOMM_PROXY": f"socks5://{USER}:sesame@127.0.0.1:{port}"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert ended.returncode == 1 and "another user and password" in ended.stderr


def test_each_failure_of_a_proxy_is_named(cluster, servers):
    socks, http, strict, dead = (cluster.port() for _ in range(4))
    servers.proxy("socks5", socks)
    servers.proxy("http", http)
    servers.proxy("http", strict, rules="ConnectPort 443")
    overlay = pair(cluster)
    phrases = {
        f"socks5://127.0.0.1:{dead}": "the proxy in FEDCOMM_PROXY cannot be reached",
        f"http://127.0.0.1:{strict}": f"the proxy refuses to connect to {BEYOND}",
        f"socks5://127.0.0.1:{socks}": f"the proxy does not get through to {BEYOND}",
        f"http://127.0.0.1:{http}": f"the proxy does not get through to {BEYOND}",
        f"http://127.0.0.1:{socks}": "does not answer as a proxy of that kind",
        f"http://127.0.0.1:{dead}?direct=a.example,127.0.0.0/31": "cannot be reached",
        f"http://127.0.0.1:{dead}?direct=a.example,127.0.0.0/30": "nothing answers at",
    }
    sites = {url: cluster.start(overlay, "w0", proxy=url, connect_timeout=1) for url in phrases}
    for url, site in sites.items():
        site.answer().expect("timeout", phrases[url])


def test_loopback_is_dialled_directly(cluster):
    hosts = ["127.0.0.1", "localhost", *["[::1]"] * has_ipv6()]
    nodes = {f"w{i}": {"address": f"{host}:{cluster.port()}"} for i, host in enumerate(hosts)}
    overlay = cluster.overlay(nodes | {"dialler": {"address": None}})
    cluster.open(overlay, proxy=f"http://127.0.0.1:{cluster.port()}").do(CALLS[1])


def test_a_bad_setting_is_explained_and_not_quoted(cluster):
    overlay = pair(cluster)
    for text, phrase in {
        "me:sesame@localhost:1": "start it with socks5:// or http://",
        "http://me:sesame@localhost": "host and port",
        "http://me:sesame": "host and port",
        "http://sesame@localhost:1": "USER:PASSWORD",
        "http://me:sesame%2@localhost:1": "%25",
        f"socks5://me:{'sesame' * 43}@localhost:1": "255 bytes",
        "http://me:sesame@localhost:1/path": "only ?direct=",
        "http://me:sesame@localhost:1?direct=127.0.0.0/33": "names, domains and networks",
    }.items():
        answer = cluster.start(overlay, "w0", proxy=text).answer()
        assert "sesame" not in answer.expect("config", "FEDCOMM_PROXY", phrase).error


def test_guests_dial_through_it_and_listen_nowhere(cluster, servers, fedcomm, trainer, tmp_path):
    port, dead, pool = cluster.port(), cluster.port(), churn.Pool(fedcomm, tmp_path)
    servers.proxy("socks5", port, login=True)
    pool.open({"hub": f"{BEYOND}:{cluster.port()}"}, minimum=2)
    with trainers.Run(trainer, 20000, 0.01, token=pool.token(), peer_timeout=30) as run:
        run.start("hub", command=pool.agent("hub"))
        proxy = f"socks5://{USER}:{PASSWORD}@127.0.0.1:{port}"
        guests = [run.start(name, proxy=proxy) for name in "ab"]
        for phrase, settings in {
            "another user and password": {"proxy": proxy.replace(PASSWORD, "sesame")},
            "cannot be reached": {"proxy": f"http://127.0.0.1:{dead}", "connect_timeout": 0.5},
        }.items():
            unlucky = run.start("unlucky", **settings)
            assert unlucky.wait() == 1 and phrase in unlucky.all("error")[-1]["text"]
        run.wait_for_step(guests)
        assert bytes_through(port) > 20000
        for guest in guests:
            owned = subprocess.check_output(["ss", "-Htnp", "state", "established"], text=True)
            lines = [line for line in owned.splitlines() if f"pid={guest.process.pid}," in line]
            assert len(lines) == 3  # to the proxy, and the bridge's two ends: none to each other


def recipe(name):
    """The block of the manual that starts with this comment."""
    manual = (ROOT / "docs/firewalls.md").read_text()
    return re.search(rf"```\w*\n([#;] {re.escape(name)}\n.*?)```", manual, re.DOTALL)[1]


@pytest.mark.parametrize("has_own_proxy", [False, True], ids=["direct", "through-http"])
def test_the_recipe_for_tls_on_port_443(cluster, servers, hosts, tmp_path, has_own_proxy):
    """Only the hub's machine knows the hub's name, so the proxy must be the one to resolve it."""
    need("openssl")
    site, hub = hosts.inside(0), hosts.inside(1)
    firewall(hub, 'iifname "lo" accept\ntcp dport 443 accept\nmeta l4proto { tcp, udp } drop')
    (tmp_path / "hosts").write_text(f"127.0.0.1 localhost\n{hosts.address(1)} hub.example.org\n")
    bind = f'mount --bind {tmp_path}/hosts /etc/hosts && exec "$@"'
    at_hub = [*hub, "sh", "-c", bind, "sh"]  # `ip netns exec` gives it mounts of its own

    subprocess.run(["sh", "-ec", recipe("at the hub, once")], cwd=tmp_path, check=True)
    rules = recipe("danted.conf, at the hub").replace("eth0", "rail0")
    pid_file = tmp_path / "danted.pid"
    servers.start(
        1080, "danted", "-f", servers.configured("danted", rules), "-p", pid_file, under=at_hub
    )
    servers.start(
        443, "stunnel", servers.configured("hub", recipe("stunnel.conf, at the hub")), under=hub
    )
    client = recipe("stunnel.conf, at the site")
    if has_own_proxy:
        servers.proxy("http", 3128, rules="ConnectPort 443", under=site)
        client = re.sub(r"(?m)^connect = .*\n", "", client) + recipe("in place of connect")
    client = client.replace("hub.example.org:443", f"{hosts.address(1)}:443")
    client = client.replace("proxy.example.org", "127.0.0.1")
    servers.start(8443, "stunnel", servers.configured("site", client), under=site)

    overlay = cluster.overlay({"w0": {"address": None}, "w1": {"address": "hub.example.org:7400"}})
    proxy = re.search(
        r"FEDCOMM_PROXY=(\S+)", typed("docs/firewalls.md", "FEDCOMM_PROXY=socks5://127")
    )[1]
    team = Team(
        [
            cluster.start(overlay, "w0", under=site, proxy=proxy),
            cluster.start(overlay, "w1", under=hub),
        ]
    )
    team.expect("ok")
    team.do(call("allreduce", 50_000))
    assert hosts.bytes_sent(0, "rail0") > 200_000
    cluster.finish()

    # The tunnel leads nowhere else.
    elsewhere = overlay.changed("w1", address=["hub.example.org:7401", f"{BEYOND}:7400"])
    files = ["--overlay", elsewhere.write(tmp_path / "other.yaml"), "--key", overlay.keys["w0"]]
    command = [*site, "env", f"FEDCOMM_PROXY={proxy}", cluster.fedcomm, "check", "--json", *files]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    assert [way["result"] for way in report["links"][0]["outward"].values()] == [
        "proxy-refused"
    ] * 2
