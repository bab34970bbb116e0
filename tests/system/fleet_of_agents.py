"""Agents that run jobs, on loopback, and a submitter who talks to them."""

import json
import os
import signal
import subprocess
import sys

from cluster import PATIENCE, hold_port, wait_until

# What tasks do: `fedcomm submit` adds the arguments.
SCRIPT = """
import json, os, pathlib, subprocess, sys, time
what, *rest = sys.argv[1:]
if what == "show":
    print(json.dumps({"arguments": rest, "environment": dict(os.environ), "folder": os.getcwd(),
                      "files": sorted(os.listdir("/proc/self/fd"))}))
elif what == "write":
    sys.stdout.buffer.write(bytes.fromhex(rest[0]) * int(rest[1]))
elif what == "exit":
    sys.exit(int(rest[0]))
else:
    stray = subprocess.Popen(["sleep", "600"], start_new_session=True)
    print("up", os.environ["FEDCOMM_HOST"], os.getpid(), stray.pid, flush=True)
    while not pathlib.Path(rest[0]).exists():
        time.sleep(0.02)
    print("over")
"""


def is_alive(pid):
    return os.path.exists(f"/proc/{pid}")


class Submission:
    """A `fedcomm submit` that follows its job."""

    def __init__(self, command, log, settings):
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | settings
            )

    def await_text(self, phrase, count=1):
        def has_come():
            has_ended = self.process.poll() is not None
            found = self.log.read_text().count(phrase) >= count
            assert found or not has_ended, self.log.read_text()
            return found

        wait_until(has_come)

    def lines(self, task):
        prefix = f"{task}| "
        lines = self.log.read_text().split("\n")
        return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]

    def pids(self, task):
        return [int(pid) for pid in self.lines(task)[0].split()[2:]]

    def end(self, status=0):
        output = self.process.communicate(timeout=PATIENCE)[0]
        assert self.process.returncode == status, self.log.read_text()
        return json.loads(output)


class Fleet:
    def __init__(self, fedcomm, folder):
        self.fedcomm, self.folder = fedcomm, folder
        self.agents, self.submissions, self.settings = {}, [], {}
        self.overlay, self.gate = folder / "fleet/overlay.yaml", folder / "gate"
        self.key, self.public_key = self.make_key("lab")
        self._held = []

    def port(self):
        return hold_port(self._held)

    def make_key(self, name):
        path = self.folder / f"{name}.key"
        return path, subprocess.check_output(
            [self.fedcomm, "keygen", "--owner", path], text=True
        ).strip()

    def build(self, nodes, links=None):
        """`nodes` has each one's fields, by name. An address of None makes it dial out only."""
        self.ports = {name: self.port() for name in nodes}
        listed = [
            {"name": name, "address": f"127.0.0.1:{self.ports[name]}"} | fields
            for name, fields in nodes.items()
        ]
        draft = self.folder / "draft.yaml"
        draft.write_text(json.dumps({"fedcomm": 1, "nodes": listed, "links": links}))
        command = [self.fedcomm, "init", draft, "--dir", self.overlay.parent]
        subprocess.run(command, check=True, capture_output=True)
        return self

    def allow(self, name, **fields):
        programs = [
            {"name": "script", "command": [sys.executable, "-Sc", SCRIPT], "arguments": True},
            {"name": "bench", "command": [str(self.fedcomm), "bench"], "arguments": True},
        ]
        usual = {"submitters": [{"name": "lab", "key": self.public_key}], "programs": programs}
        path = self.folder / f"{name}.tasks"
        path.write_text(json.dumps({"fedcomm_tasks": 1} | usual | fields))
        return path

    def agent_command(self, name):
        files = ["--overlay", self.overlay, "--key", self.overlay.with_name(f"{name}.key")]
        return [self.fedcomm, "agent", *files, "--state", self.folder / name]

    def start(self, *names, options=(), **fields):
        for name in names:
            command = [*self.agent_command(name), *options, "--tasks", self.allow(name, **fields)]
            with (self.folder / f"{name}.log").open("w") as log:
                self.agents[name] = subprocess.Popen(
                    command, stderr=log, env=os.environ | self.settings
                )
        for name in names:
            self.await_log(name, "it waits for jobs")
        return self

    def await_log(self, name, phrase):
        def has_come():
            text = (self.folder / f"{name}.log").read_text()
            assert self.agents[name].poll() is None, text
            return phrase in text

        wait_until(has_come)

    def kill(self, name):
        agent = self.agents.pop(name)
        agent.kill()
        agent.wait()

    def command(self, *arguments, key=None):
        files = ["--overlay", self.overlay, "--key", key or self.key]
        return ["submit", *files, "--seconds", "0.02", *arguments]

    def job(self, tasks, *arguments, program="script", **fields):
        path = self.folder / f"job{len(self.submissions)}.yaml"
        run = {"program": program, "args": list(arguments)}
        path.write_text(json.dumps({"fedcomm_job": 1, "tasks": tasks, "run": run} | fields))
        return path

    def waiting_job(self, tasks, **fields):
        """Its tasks run until the gate is there."""
        return self.job(tasks, "wait", str(self.gate), **fields)

    def submit(self, *arguments, **settings):
        log = self.folder / f"submission{len(self.submissions)}.log"
        self.submissions.append(
            Submission([self.fedcomm, *self.command(*arguments, "--json")], log, settings)
        )
        return self.submissions[-1]

    def close(self):
        """Returns the agents' exit statuses."""
        for held in self._held:
            held.close()
        for submission in self.submissions:
            submission.process.kill()
            submission.process.communicate()
        for agent in self.agents.values():
            # Any later, it could undo the stop that LeakSanitizer waits for at exit.
            agent.send_signal(signal.SIGCONT)
            agent.send_signal(signal.SIGTERM)
        return [agent.wait(PATIENCE) for agent in self.agents.values()]
