"""Assembling, signing and updating an overlay, and its tokens, through the command line."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

FILE = Path("sites.yaml")


@pytest.fixture
def overlay(cli, tmp_path, monkeypatch):
    """Runs an action on FILE, in a folder that has keys. Returns its report or its complaint."""
    monkeypatch.chdir(tmp_path)
    for name in "abcd":
        Path(f"{name}.pub").write_text(cli("keygen", f"{name}.key"))
    Path("owner.pub").write_text(cli("keygen", "--owner", "owner.key"))

    def run(line, status=0):
        action, *rest = line.split()
        said = cli("overlay", action, FILE, *rest, "--json", status=status)
        return said if status else json.loads(said)

    return run


@pytest.fixture
def signed(overlay):
    overlay("add a --key a.pub --address 127.0.0.1:7400")
    overlay("add b --key b.pub")
    report = overlay("sign --owner owner.key")
    shutil.copy(FILE, "old.yaml")
    return report


@pytest.fixture
def pool(overlay):
    overlay("add hub --role relay --voter --key a.pub --address 127.0.0.1:7400")
    overlay("set --open --minimum 3")
    return overlay("sign --owner owner.key")


def test_a_file_grows_through_incomplete_states(overlay):
    assert "no workers" in overlay("add hub --role relay --key a.pub")["not_ready"]
    assert "no workers" in overlay("sign --owner owner.key", status=1)
    key = Path("b.pub").read_text()
    assert "no node has an address" in overlay(f"add b --key {key}")["not_ready"]
    report = overlay("add c --key c.pub --address 127.0.0.1:1 --address [::1]:1 --link b,1Mbit,2ms")
    assert "cannot reach" in report["not_ready"]
    report = overlay("add d --key d.pub --address 127.0.0.1:2 --link hub --link c")
    assert report["not_ready"] is None
    assert overlay(f"verify --fingerprint {report['fingerprint'].upper()}") == report
    assert "no owner" in overlay("verify --owner owner.pub", status=1)


def test_the_first_link_keeps_the_mesh(overlay, signed):
    overlay("add c --key c.pub --link a,5Mbit")
    links = "  - {between: [a, b]}\n  - {between: [c, a], bandwidth: 5Mbit}\n"
    assert FILE.read_text().endswith(links)


def test_comments_permissions_and_symbolic_links_are_kept(overlay):
    real = Path("real.yaml")
    real.write_bytes(
        b"# trial 7\r\nfedcomm: 1\r\nnodes:  # by rank\r\n# Ann's\r\n- name: 'a #1'\r\n"
        b"  role: relay # for now\r\n- name: o'b # Bob's\r\n"
        b"links:\r\n# leased\r\n- between: ['a #1', o'b]\r\n# the end\r\n"
    )
    real.chmod(0o640)
    FILE.symlink_to(real)
    overlay("add s --role switch --link o'b")
    assert real.stat().st_mode & 0o777 == 0o640
    assert real.read_text().splitlines() == [
        "# trial 7",
        "fedcomm: 1",
        "nodes:  # by rank",
        "  # Ann's",
        '  - {name: "a #1", role: relay}  # for now',
        "  - {name: \"o'b\"}  # Bob's",
        "  - {name: s, role: switch}",
        "links:",
        "  # leased",
        '  - {between: ["a #1", "o\'b"]}',
        '  - {between: [s, "o\'b"]}',
        "# the end",
    ]


def test_commands_at_once_lose_no_node(overlay):
    with ThreadPoolExecutor(4) as threads:
        reports = threads.map(overlay, [f"add {name} --key {name}.pub" for name in "abcd"])
    assert sorted(report["nodes"] for report in reports) == [1, 2, 3, 4]


def test_changes_raise_the_revision_once(overlay, signed):
    assert overlay("verify --owner owner.pub") == signed
    assert overlay("sign --owner owner.key") == overlay("set --closed") == signed
    assert "not newer" in overlay("verify --follows old.yaml", status=1)
    for change in ("add c --key c.pub --voter", "rotate b --key d.pub", "revoke c"):
        report = overlay(change)
        assert (report["revision"], report["signed"]) == (2, False)
    assert "no signature" in overlay("verify", status=1)
    overlay("sign --owner owner.key")
    assert "none of the voters" in overlay("verify --follows old.yaml", status=1)
    overlay("set --voter a")
    overlay("sign --owner owner.key")
    report = overlay("verify --follows old.yaml")
    assert (report["revision"], report["revoked"], report["revoked_nodes"]) == (3, 2, ["c"])
    assert "revoked" in overlay("rotate c --key b.pub", status=1)
    assert "another" in overlay(f"verify --fingerprint {signed['fingerprint']}", status=1)


def test_an_edit_by_hand_needs_a_new_signature(overlay, signed):
    FILE.write_text(FILE.read_text().replace(":7400", ":7401"))
    assert "changed since it was signed" in overlay("verify", status=1)
    assert overlay("sign --owner owner.key")["revision"] == 2
    overlay("verify --follows old.yaml")


def test_a_mistake_leaves_the_file_alone(cli, overlay, signed):
    cli("keygen", "--owner", "other.key")
    for line, cause in {
        "add a --key c.pub": "listed already",
        "add c --key a.pub": "'a' has that key",
        "add c --key c.key": "secret key",
        "add c --key owner.pub": "owner's key",
        "add c --key c.pub --address 127.0.0.1:7400": "'a' has the address",
        "add c --key c.pub --link z,1Mbit": "unknown node 'z'",
        "add c --key e.pub": "cannot read e.pub",
        "revoke z": "not a listed node",
        "set --voter z": "unknown node",
        "sign --owner a.key": "is a node's key",
        "sign --owner owner.pub": "looks like a public key",
        "sign --owner other.key": "has the owner",
        "token --owner owner.key --expires 1h": "not open",
    }.items():
        assert cause in overlay(line, status=1)
    for line, cause in {
        "add c": "needs --key",
        "add c --key c.pub --role hub": "unknown role",
        "add c --key c.pub --address paris": "not an address",
        "add c --key c.pub --link a,100": "no unit",
        "add c --key c.pub --link c": "itself",
        "set": "say what to set",
        "verify --fingerprint 12ab": "ten groups",
    }.items():
        assert cause in overlay(line, status=2)
    Path("owner.key").chmod(0o644)
    assert "chmod 600" in overlay("sign --owner owner.key", status=1)
    assert FILE.read_text() == Path("old.yaml").read_text()


def test_a_mistyped_name_is_not_revoked(overlay, pool):
    assert "did you mean 'hub'" in overlay("revoke hbu", status=1)


def test_a_secure_rule_that_the_workers_cannot_meet_is_pointed_out(cli, overlay, signed):
    overlay("add c --key c.pub")
    assert "would fail" not in cli("overlay", "set", FILE, "--secure", "3")
    assert "would fail" in cli("overlay", "revoke", FILE, "c")


def test_a_node_refuses_the_owners_key(cli, signed, monkeypatch):
    monkeypatch.setenv("FEDCOMM_OVERLAY", str(FILE))
    monkeypatch.setenv("FEDCOMM_KEY", "owner.key")
    assert "is an owner's key" in cli("agent", status=1)


def test_a_token_is_revoked_by_its_id_or_its_file(cli, overlay, pool):
    made = overlay("token --owner owner.key --expires 2d")
    assert made["expires"] == pytest.approx(time.time() + 2 * 86400, abs=60)
    assert "duration" in overlay("token --owner owner.key --expires 12", status=2)
    Path("spot.token").write_text(
        cli("overlay", "token", FILE, "--owner=owner.key", "--expires=1h")
    )
    assert overlay(f"revoke {made['id']}")["revoked"] == 1
    assert overlay(f"revoke {made['token']}")["revoked"] == 1
    assert overlay("revoke spot.token")["revoked"] == 2


def test_an_overlay_of_guests_alone_is_shown_but_not_planned(cli, pool):
    for command in (
        ["plan", "allreduce", FILE],
        ["sim", "allreduce", FILE],
        ["run", "-o", FILE, "true"],
    ):
        assert "only guests" in cli(*command, status=1)
    assert "only guests" in cli("topo", "show", FILE, "--svg", "pool.svg")
    assert json.loads(cli("topo", "show", FILE, "--json"))["nodes"] == 1
    assert "hub" in cli("topo", "export", FILE)


def test_run_drops_the_owner_and_init_keeps_it(cli, overlay, pool):
    cli("init", FILE, "--dir", "same")
    cli("overlay", "verify", "same/overlay.yaml", "--fingerprint", pool["fingerprint"])
    FILE.write_text(FILE.read_text() + "  - {name: w}\n")
    cli("init", FILE, "--dir", "more")
    cli("overlay", "sign", "more/overlay.yaml", "--owner", "owner.key")
    cli("overlay", "verify", "more/overlay.yaml", "--follows", "same/overlay.yaml")

    FILE.write_text(FILE.read_text().replace("role: relay, ", ""))
    seen = cli("run", "-o", FILE, "sh", "-c", 'cat "$FEDCOMM_OVERLAY"')
    assert seen.startswith("fedcomm: 1\nminimum: 2\nvoters: [hub]\nnodes:\n")


def test_the_secure_rule_is_signed_and_needs_three(overlay, signed):
    assert "at least 3" in overlay("set --secure 2", status=2)
    assert overlay("set --secure 4")["secure"] == 4
    assert overlay("sign --owner owner.key")["signed"]
    text = FILE.read_text()
    for changed, phrase in [("", "has changed"), ("secure: true\n", "a whole number from 3")]:
        FILE.write_text(text.replace("secure: 4\n", changed))
        assert phrase in overlay("verify", status=1)
