"""Compares what programs print, and says which step and feature a difference belongs to."""

from itertools import zip_longest

from program import Program

MOST_DIFFERENCES = 6


def with_values(output: str, values: dict[str, int]) -> str:
    """The output, with these steps printing these values."""
    names = (line.partition(" ")[0] for line in output.splitlines())
    lines = zip(names, output.splitlines(), strict=True)
    return "".join(f"{name} {values[name]}\n" if name in values else f"{line}\n" for name, line in lines)


def known_values(program: Program) -> dict[str, int]:
    return {step.name: step.expected for step in program.steps if step.expected is not None}


def differences(program: Program, expected: str, printed: str) -> list[str]:
    """One line for each step that differs. The first is the telling one: later steps may inherit wrong state."""
    steps = {step.name: step for step in program.steps}
    wanted_lines, found = expected.splitlines(), {}
    for index, (wanted, got) in enumerate(zip_longest(wanted_lines, printed.splitlines())):
        if wanted != got:
            # What the device prints comes just before its step's own line.
            names = (line.partition(" ")[0] for line in wanted_lines[index:])
            step = next((steps[name] for name in names if name in steps), None)
            place = f"{step.feature}, in {step.unit.name}.cu" if step else "after the last step"
            found.setdefault(step and step.name, f"{place}: expected {wanted!r}, got {got!r}")
        if got is None:
            break
    return list(found.values())[:MOST_DIFFERENCES]
