#!/usr/bin/python3
"""Draws a stretch of a file from `clmux trace` as SVG, for docs/trace.svg.

usage: draw_trace.py TRACE FROM_MS TO_MS > PICTURE
"""
import json
import sys
from xml.sax.saxutils import escape

from chart import text

WIDTH, LABELS, TOP, ROW, BAR, LETTER = 960, 200, 40, 26, 20, 6.4
COLOURS = {"kernel": "#8fbfe0", "transfer": "#9fd49a", "spill": "#d9b3e0",
           "device_wait": "#e4e4e4", "compile": "#f5c27a", "launch_compile": "#f5c27a",
           "memory_wait": "#f2b0ae", "other_wait": "#f0ead2"}


def draw(events, first_ms, last_ms):
    def x_of(ms):
        part = (ms - first_ms) / (last_ms - first_ms)
        return LABELS + (WIDTH - LABELS - 24) * min(max(part, 0), 1)

    spans = [event for event in events if event["ph"] == "X"
             and event["ts"] < 1000 * last_ms and event["ts"] + event["dur"] > 1000 * first_ms]
    names = {event["tid"]: event["args"]["name"] for event in events
             if (event["ph"], event["name"]) == ("M", "thread_name")}
    tracks = sorted({span["tid"] for span in spans}, key=names.get)
    bottom = TOP + ROW * len(tracks)
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 26}" '
           'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="#fff"/>')
    for index, kind in enumerate(kind for kind in COLOURS if any(s["cat"] == kind for s in spans)):
        x = LABELS + 120 * index
        yield f'<rect x="{x}" y="12" width="12" height="12" fill="{COLOURS[kind]}"/>'
        yield text(x + 17, 22, kind)
    for step in range(6):
        ms = (last_ms - first_ms) * step / 5
        yield f'<path d="M{x_of(first_ms + ms):.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>'
        yield text(x_of(first_ms + ms), bottom + 16, f"{ms:g} ms", "middle")
    for row, track in enumerate(tracks):
        yield text(LABELS - 8, TOP + ROW * row + 14, names[track], "end")
    for span in spans:
        left, right = x_of(span["ts"] / 1000), x_of((span["ts"] + span["dur"]) / 1000)
        y = TOP + ROW * tracks.index(span["tid"])
        yield (f'<rect x="{left:.1f}" y="{y}" width="{max(right - left - 0.5, 1.5):.1f}" '
               f'height="{BAR}" fill="{COLOURS[span["cat"]]}"><title>{escape(span["name"])}</title>'
               "</rect>")
        if len(span["name"]) * LETTER < right - left:
            yield text((left + right) / 2, y + 14, span["name"], "middle")
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with open(sys.argv[1], encoding="utf-8") as file:
        print("\n".join(draw(json.load(file)["traceEvents"], *map(float, sys.argv[2:]))))
