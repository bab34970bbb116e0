"""docs/walk-federation.md, as typed, among sites whose firewalls drop all else."""

import csv
import re

from walking import blocks_of, network

BLOCKS = blocks_of("walk-federation.md")
KEYS = BLOCKS["at each site, and at the hub with SITE=hub"]
RULE = BLOCKS["at each site's firewall"]
CHECK = BLOCKS["at each site, before training"]
PATIENT_CHECK = f"{CHECK.strip()} --timeout 60s"
CLOSED = """nft add table inet filter
for chain in input output; do
    nft add chain inet filter $chain "{ type filter hook $chain priority 0; policy drop; }"
    nft add rule inet filter $chain ct state established accept
done"""


def train(site):
    """With a pause in each step, to spare the processor."""
    (site.folder / "train.py").write_text(
        f"import time\n{BLOCKS['train.py']}        time.sleep(0.1)\n"
    )
    return site.start(BLOCKS["at each site; leave it running"])


def test_the_page_from_start_to_end(tmp_path):
    names = ["hub", "north", "south", "east", "west", "harbour", "hills", "owner"]
    with network(tmp_path, names, HUB="10.0.0.1") as (_, [hub, *five, hills, owner]):
        north, south, east, west, harbour = five
        for site in (hub, *five, hills):
            site.type(CLOSED)
            site.type(KEYS)
            site.send(f"{site.name}.pub", owner)
        owner.type(BLOCKS["by the owner"])
        owner.send("overlay.yaml", hub, *five)
        owner.send("owner.pub", *five)
        verified = {site.type(BLOCKS["at each site, on getting the file"]) for site in five}
        assert len(verified) == 1 and "signed by its owner" in verified.pop()

        hub.type(BLOCKS["at the hub's firewall"])
        for site in (*five, hills):
            site.type(RULE.replace("7400", "7040") if site is east else RULE)
        south.type(f"mv south.key listed.key\n{KEYS}")
        hub.start(BLOCKS["at the hub; leave it running"])
        hub.type("until ss -Hltn | grep -q :7400; do sleep 0.05; done")
        assert re.search(r"hub +timeout .*\n.*A firewall drops", east.type(CHECK, status=1))
        assert re.search(r"this site +unlisted", south.type(CHECK, status=1))
        east.type(RULE)
        south.type("mv listed.key south.key")
        for site in five:
            assert "1 working, 0 failing" in site.type(PATIENT_CHECK)

        jobs = {site: train(site) for site in five}
        jobs[north].await_match(r"\[0, 1, 2, 3, 4\] \[1\. 2\. 3\. 4\.\]")
        west.type("touch stop")
        jobs.pop(west).output()
        left_at = int(jobs[north].await_match(r"^(\d+) \[0, 1, 2, 4\]")[1])

        owner.type(BLOCKS["by the owner, with hills.pub"])
        owner.send("overlay.yaml", hub, hills)
        hub.type("until fedcomm status hub.state | grep -q 'revision 2'; do sleep 0.1; done")
        assert re.search(r"hub +key .*\n.*or revoke it", west.type(PATIENT_CHECK, status=1))
        jobs[hills] = train(hills)
        first = jobs[hills].await_match(r"\A(\d+) \[0, 1, 2, 4, 5\] \[1\. 2\. 3\. 4\.\]")
        assert int(first[1]) > left_at
        jobs[north].await_match(f"^{re.escape(first[0])}")

        status = hub.type(BLOCKS["at the hub, at any time"])
        assert re.search(r"west +worker +3 +revoked\n", status)
        with (hub.folder / "audit.csv").open() as record:
            sums = [row for row in csv.DictReader(record) if "allreduce (sum)" in row["what"]]
        assert sums and all(row["what"].endswith("under masks") for row in sums)
        assert "west" in sums[0]["contributors"]

        for site in (north, south, east):
            site.type("touch stop")
        outputs = {site: job.output() for site, job in jobs.items()}
        for site in (harbour, hills):
            assert "Training is over: the secure round needs 3 workers" in outputs[site]
