"""docs/walk-gloo.md, as typed, among three sites with unequal links."""

import re
import signal

import pytest
from walking import blocks_of, network

BLOCKS = blocks_of("walk-gloo.md")
RATES = {"field": "10mbit", "cloud": "20mbit", "campus": "80mbit"}
STATUS = BLOCKS["at any site, while it runs"]
LATE_ONCE = """    if os.path.exists("late"):
        os.remove("late")
        time.sleep(3)
"""


def limit(site, device, rate):
    site.type(f"tc qdisc replace dev {device} root tbf rate {rate} burst 16k latency 50ms")


@pytest.fixture
def lab(tmp_path):
    with network(tmp_path, RATES, GLOO_SOCKET_IFNAME="eth0") as (switch, sites):
        for site in sites:
            limit(site, "eth0", RATES[site.name])
            limit(switch, site.name, RATES[site.name])
            for name in ("sites.yaml", "job.yaml", "train.py"):
                (site.folder / name).write_text(BLOCKS[name])
        yield switch, sites


def test_the_page_from_the_probe_on(lab):
    switch, sites = lab
    field, cloud, campus = sites
    campus.type(BLOCKS["at campus, to make the keys"])
    for site in (field, cloud):
        campus.send("fleet/overlay.yaml", site)
        campus.send(f"fleet/{site.name}.key", site)
    for probe in [site.start(BLOCKS["at all sites at once"]) for site in sites]:
        probe.output()
    assert re.search(r"bottleneck .*field", campus.type(BLOCKS["at campus, to place the job"]))
    campus.send("placed.yaml", field, cloud)

    (cloud.folder / "train.py").write_text(f"import os, time\n{BLOCKS['train.py']}{LATE_ONCE}")
    jobs = {site: site.start(BLOCKS["at each site; leave it running"]) for site in sites}
    jobs[campus].await_match("^rank 0 step 3 ")

    cloud.type("touch late")
    logged = r"allreduce \(mean\) of 65792 f32, took \S+; it waited most for cloud"
    jobs[campus].await_match(rf"{logged}[\s\S]*^rank 0 step")  # only then is the call settled
    assert re.search(r"allreduce \(mean\) .* done +cloud, [\d.]+s\n", campus.type(STATUS))

    limit(switch, "cloud", "1500kbit")
    jobs[cloud].await_match(r"took \S+; it waited most for the link from")
    jobs[campus].await_match(r"took \S+; it waited most for the link (from|to) cloud")
    limit(switch, "cloud", RATES["cloud"])

    jobs[field].signal(signal.SIGKILL)
    jobs[campus].await_match(r"2 workers among 2 nodes, .*; without field$")
    assert re.search(r"field +worker +\d +absent\n", campus.type(STATUS))
    later = int(re.findall(r"step (\d+)", jobs[campus].log.read_text())[-1]) + 3
    norms = {jobs[site].await_match(rf"step {later} (\S+)\n")[1] for site in (campus, cloud)}
    assert len(norms) == 1


@pytest.mark.slow
def test_one_word_gives_what_gloo_gave(lab):
    script = re.sub(r".*register_comm_hook.*\n", "", BLOCKS["train.py"]).replace("1000", "5")
    results = set()
    for backend in ("gloo", "fedcomm"):
        jobs = []
        for rank, site in enumerate(reversed(lab[1])):
            opened = re.sub(r"init_process_group\(.*", f"init_process_group({backend!r})", script)
            (site.folder / "train.py").write_text(f"{opened}dist.destroy_process_group()\n")
            jobs.append(site.start(BLOCKS["at each site, with its NODE_RANK"], NODE_RANK=str(rank)))
        results |= {re.search(r"step 4 (\S+)", job.output())[1] for job in jobs}
    assert len(results) == 1
