#!/usr/bin/python3
"""Draw the README's picture from the all-reduce rows of networks.py's table, in a Markdown file."""

from __future__ import annotations

import argparse
import itertools
from html import escape
from pathlib import Path

COLOURS = {"fedcomm": "#0072b2", "Gloo": "#e69f00", "Open MPI": "#999"}
LEFT, TOP, HEIGHT, GROUP, BAR = 16, 62, 140, 96, 27


def read_rows(markdown: str) -> list[dict[str, str]]:
    lines = markdown[markdown.index("| collective | network | limit |") :].splitlines()
    table = itertools.takewhile(lambda line: line.startswith("|"), lines)
    names, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table)
    return [dict(zip(names, row, strict=True)) for row in rows if "allreduce" in row]


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_network(row: dict[str, str], left: int) -> list[str]:
    limit, floor, middle = float(row["limit"]), TOP + HEIGHT, left + GROUP / 2
    parts = [text(middle, TOP - 6, f"{limit:.1f} MB/s"), text(middle, floor + 16, row["network"])]
    for i, (racer, colour) in enumerate(COLOURS.items()):
        share, x = float(row[racer]) / limit, middle + (i - len(COLOURS) / 2) * BAR
        parts += [
            f'<path d="M{x:g} {floor}v{-share * HEIGHT:.1f}h{BAR - 1}V{floor}" fill="{colour}"/>',
            f'<g fill="{"#000" if i else "#fff"}" font-size="11">'
            f"{text(x + BAR / 2, floor - share * HEIGHT + 13, f'{100 * share:.0f}')}</g>",
        ]
    return parts


def draw(rows: list[dict[str, str]]) -> str:
    width = 2 * LEFT + GROUP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{TOP + HEIGHT + 28}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 24, "All-reduce, in percent of each network's limit (dashed)", "start"),
        f'<path d="M{LEFT} {TOP}H{width - LEFT}" stroke="#000" stroke-dasharray="5 3"/>',
    ]
    for i, (racer, colour) in enumerate(COLOURS.items()):
        x = width - GROUP * (len(COLOURS) - i)
        parts += [
            f'<rect x="{x}" y="14" width="12" height="12" fill="{colour}"/>',
            text(x + 17, 24, racer, "start"),
        ]
    for i, row in enumerate(rows):
        parts += draw_network(row, LEFT + i * GROUP)
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("markdown", type=Path)
    print(draw(read_rows(parser.parse_args().markdown.read_text(encoding="utf-8"))))
