"""summary.py NOTES: says what a run of cases left untested, from the notes in the file that SUITE_NOTES names.

A note is one line: "CASE unrun PROGRAM", "CASE case needs WHAT", or "CASE part needs WHAT".
"""

import os
import sys
from collections import defaultdict
from pathlib import Path


def leave_notes(notes: list[str]) -> None:
    """For the summary that tests/run ends with, if that has started us."""
    if path := os.environ.get("SUITE_NOTES"):
        with open(path, "a") as file:
            file.write("".join(note + "\n" for note in notes))


def summarise(notes: list[str]) -> str:
    unrun = 0
    skipped = defaultdict(set)
    for note in notes:
        case, kind, detail = note.split(" ", 2)
        if kind == "unrun":
            unrun += 1
        else:
            skipped[detail.removeprefix("needs ")].add(case if kind == "case" else f"part of {case}")
    lines = [f"programs built but not run, for want of a GPU: {unrun}"]
    lines += [f"skipped for want of {what}: {', '.join(sorted(cases))}" for what, cases in sorted(skipped.items())]
    return "\n".join(lines)


if __name__ == "__main__":
    print(summarise(Path(sys.argv[1]).read_text().splitlines()))
