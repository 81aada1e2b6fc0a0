#!/usr/bin/python3
"""Draws docs/performance.svg from the speed-up columns of the table in docs/performance.md."""
import math
import re
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parents[2] / "docs"
SERIES = [("NVIDIA GPU", "#1f77b4"), ("PoCL", "#e08a1e")]
WIDTH, LABELS, TOP, ROW, BAR = 860, 310, 56, 30, 11
LOWEST, HIGHEST = 0.2, 1500


def read_rows():
    """Each measure with clmux's advantage in each series: above 1 where clmux is better."""
    table = (DOCS / "performance.md").read_text().partition("## Against direct OpenCL")[2]
    for line in table.partition("\n## ")[0].splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        ratios = [re.search(r"\*\*([\d.]+)x( the time)?", cell) for cell in cells[2:]]
        ratios = [1 / float(found[1]) if found[2] else float(found[1]) for found in ratios if found]
        if len(ratios) == len(SERIES):
            yield cells[0].replace("`", ""), ratios


def x_of(ratio):
    return LABELS + (WIDTH - LABELS - 10) * math.log(ratio / LOWEST, HIGHEST / LOWEST)


def text(x, y, words, anchor="start", colour="#222"):
    return (f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">'
            f"{escape(words)}</text>")


def draw(rows):
    bottom = TOP + ROW * len(rows)
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
           'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>')
    yield text(10, 22, "clmux against its baseline: right of 1x, clmux is better")
    for index, (name, colour) in enumerate(SERIES):
        yield text(LABELS + 110 * index, 44, f"■ {name}", colour=colour)
    for tick in 0.5, 1, 10, 100, 1000:
        stroke = "#222" if tick == 1 else "#ddd"
        yield f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="{stroke}"/>'
        yield text(x_of(tick), bottom + 18, f"{tick}x", "middle")
    for row, (label, ratios) in enumerate(rows):
        yield text(LABELS - 8, TOP + ROW * row + 19, label, "end")
        for index, ratio in enumerate(ratios):
            left, right = sorted([x_of(1), x_of(ratio)])
            y = TOP + ROW * row + 3 + (BAR + 1) * index
            yield (f'<rect x="{left:.0f}" y="{y}" width="{max(right - left, 1):.0f}" '
                   f'height="{BAR}" fill="{SERIES[index][1]}"/>')
            figure = f"{ratio:.2g}" if ratio < 10 else f"{ratio:.0f}"
            yield text(right + 4, y + BAR - 1, figure, colour=SERIES[index][1])
    yield "</svg>"


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text("\n".join(draw(list(read_rows()))) + "\n")
