"""The manual's links lead somewhere, and what it tells the reader to type exists."""

import re
import subprocess

import pytest
from help_texts import FLAG, accepted_flags, help_texts, menu
from manual import PAGES, ROOT, anchors, blocks, commands, links, prose, script_commands

each_page = pytest.mark.parametrize("page", PAGES)


@each_page
def test_links_and_anchors(page):
    broken = []
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = (ROOT / page).parent / path if path else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    assert not {page for page in PAGES if page.startswith("docs/")} - set(links("README.md"))


def test_the_readmes_picture_shows_the_table():
    drawn = subprocess.check_output(
        [ROOT / "bench/networks_picture.py", ROOT / "docs/performance.md"], text=True
    )
    assert drawn == (ROOT / "docs/networks.svg").read_text()


def unknown_words(fedcomm, line):
    """The commands and flags, of every `fedcomm ...` in a line, that the help does not have."""
    texts, unknown = help_texts(fedcomm), []
    for call in re.findall(r"(?:^|[|&(] *|-- +|=\S+ +)fedcomm ((?:(?! -- | [|&]+ [a-z]).)*)", line):
        words, command = call.split(), ()
        while words and menu(texts[command]) and re.fullmatch("[a-z]+", words[0]):
            if words[0] not in menu(texts[command]):
                return [words[0]]
            command += (words.pop(0),)
        unknown += sorted(set(re.findall(FLAG, call)) - accepted_flags(fedcomm, command))
    return unknown


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("fedcomm topo draw a.yaml", ["draw"]),
        ("fedcomm plan allreduce a.yaml [--comp | --csv]", ["--comp", "--csv"]),
        ("A=b fedcomm run -n 2 -- fedcomm bench barrier --emulate", ["--emulate"]),
        ("fedcomm topo export a.yaml | dot -o a.pdf && fedcomm keygen -x", ["-x"]),
    ],
)
def test_wrong_commands_are_found(fedcomm, line, unknown):
    assert unknown_words(fedcomm, line) == unknown


@each_page
def test_commands_and_flags_exist(fedcomm, page):
    lines = [command.text for command in commands(page)]
    lines += [line for text in blocks(page, "") for line in text.splitlines()]
    for span in re.findall(r"`([^`]+)`", prose(page).replace("\n", " ")):
        is_ours = span.split()[0] in menu(help_texts(fedcomm)[()]) and " --" in span
        lines.append(f"fedcomm {span}" if is_ours else span)
    assert not {line: wrong for line in lines if (wrong := unknown_words(fedcomm, line))}


def test_the_helps_examples_name_what_exists(fedcomm):
    for text in help_texts(fedcomm).values():
        examples = text.partition("\nexamples:\n")[2].partition("\n\n")[0]
        assert examples, text
        for command in script_commands(examples):
            assert not unknown_words(fedcomm, command.text), command.text
        assert all((ROOT / path).exists() for path in re.findall(r"examples/\S+", examples))


@each_page
def test_the_files_in_commands_exist(page):
    for command in commands(page):
        for path in re.findall(r"(?<![\w/])(?:bench|scripts|examples)/[\w/.-]+", command.text):
            assert (ROOT / path).exists(), command.text


@each_page
def test_variables_and_constants_exist(page):
    known = subprocess.check_output(
        "grep -rhoE 'FEDCOMM_[A-Z0-9_]+' agents algos cli libfedcomm python scripts CMakeLists.txt",
        shell=True,
        cwd=ROOT,
        text=True,
    )
    named = re.findall(r"FEDCOMM_\w*[A-Z0-9]\b", (ROOT / page).read_text())
    assert not set(named) - set(known.split())


def test_the_listed_program_is_the_example():
    assert blocks("docs/api.md", "c")[0] in (ROOT / "examples/allreduce.c").read_text()
