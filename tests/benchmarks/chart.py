#!/usr/bin/env python3
"""Draw the output of run_time.py as SVG: chart.py <results.txt >docs/speed.svg"""

import math
import sys

LEFT, WIDTH, ROW, TOP, MOST = 150, 520, 26, 62, 16
FONT = 'font-family="sans-serif" font-size="12"'
SERIES = [("-dlto", 4, "#9aa5b1"), ("autordc", 5, "#2f7d32")]  # With the column of each in a row of results.


def position(speed: float) -> float:
    return LEFT + WIDTH * math.log(max(speed, 1)) / math.log(MOST)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="10" fill="{colour}"/>'


rows = [row for row in map(str.split, sys.stdin) if len(row) == 7 and row[1] in ("native", "default")]
bottom = TOP + ROW * len(rows)
parts = [text(LEFT, 20, "Kernel speed, as a multiple of -rdc=true. “default” has no -arch.")]
for index, (name, _, colour) in enumerate(SERIES):
    parts += [bar(LEFT + 90 * index, 32, 14, colour), text(LEFT + 90 * index + 20, 41, name)]
for tick in (1, 2, 4, 8, MOST):
    parts.append(f'<path d="M{position(tick):.0f} {TOP - 6}V{bottom}" stroke="#ddd"/>')
    parts.append(text(position(tick), bottom + 16, f"{tick}×", "middle"))
for index, row in enumerate(rows):
    y = TOP + ROW * index
    parts.append(text(LEFT - 8, y + 15, f"{row[0]}, {row[1]}", "end"))
    for offset, (_, column, colour) in enumerate(SERIES):
        speed = float(row[3]) / float(row[column])
        parts.append(bar(LEFT, y + 11 * offset, max(position(speed) - LEFT, 1.5), colour))
    parts.append(text(position(speed) + 5, y + 20, f"{speed:.1f}×"))
print(f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 28}" {FONT}>')
print('<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>", sep="\n")
