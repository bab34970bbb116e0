"""The Markdown pages: their blocks, commands, links and headings."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "bench/**/*.md", "tests/**/*.md")
    for path in ROOT.glob(pattern)
    if ".pytest_cache" not in path.parts
)
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# What test_docs_commands.py types. test_proxies.py has the tunnel that is on port 8443.
RUNS = (
    r"FEDCOMM_PROXY=\S+ $|(?!\S+:8443 )(\w+=\S+ +)*(sudo )?(fedcomm|export|cc|cp|mv|install|openssl"
    r"|mpirun|systemctl enable --now|python3 train\.py|\./trainer|\./bound\.py|examples/\S+"
    r"|bench/networks_picture\.py) "
)


@dataclass
class Command:
    text: str
    comment: str = ""
    output: str | None = None  # what the page says that it prints

    @property
    def words(self):
        return shlex.split(self.text)


def blocks(page, *languages):
    found = FENCED.findall((ROOT / page).read_text())
    return [text for language, text in found if language in languages]


def prose(page):
    return FENCED.sub("", (ROOT / page).read_text())


def script_commands(script):
    lines = (f" {line}".partition(" #") for line in script.replace("\\\n", " ").splitlines())
    return [Command(text.strip(), comment.strip()) for text, _, comment in lines if text.strip()]


def commands(page, shells=("sh", "bash", "shell")):
    """Those of the shells' blocks, and those after a `$` in others."""
    found = []
    for language, text in FENCED.findall((ROOT / page).read_text()):
        if language in shells:
            found += script_commands(text)
            continue
        for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            typed, _, output = entry.partition("\n")
            (command,) = script_commands(typed)
            command.output = output or None
            found.append(command)
    return found


def runnable(page):
    """A walk-through's blocks are marked `bash`, and have a test of their own."""
    return [command for command in commands(page, ["sh"]) if re.match(RUNS, f"{command.text} ")]


def typed(page, start):
    """For a test that runs this command. test_docs_other_commands.py looks for these calls."""
    (text,) = (command.text for command in commands(page) if command.text.startswith(start))
    return text


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page):
    """As GitHub names them."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
