"""pretend KERNEL=EXPRESSION... -- COMMAND...: stands for a GPU and the timer under `autordc tune`.

It runs the command, looks at the code that was registered, and reports a time for each kernel. That is the value of
its expression, in ms, which may use `registers`, `calls(FUNCTION)`, `error(STATUS)`, `exit(STATUS)` and `random()`.
"""

import os
import subprocess
import sys
from pathlib import Path
from random import random

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.dont_write_bytecode = True
import modules  # noqa: E402


def main() -> None:
    end = sys.argv.index("--")
    folder = Path(os.environ["__autordc_trial"])  # noqa: SIM112
    shown = folder / "shown.fatbin"
    shown.touch()
    subprocess.run(sys.argv[end + 1 :], env=os.environ | {"SHOWN_CODE": str(shown)}, check=True)
    modules.fatbins = lambda _: modules.fatbins_in(shown.read_bytes())

    lines = []
    for model in sys.argv[1:end]:
        kernel, _, expression = model.partition("=")
        facts = {
            "registers": modules.register_count("", kernel),
            "calls": lambda function, kernel=kernel: modules.calls("", kernel, function),
            "error": lambda status: lines.append(f"error {status}") or 0.001,
            "exit": sys.exit,
            "random": random,
        }
        nanoseconds = round(eval(expression, facts) * 1e6)
        lines.append(f"kernel 1 {nanoseconds} {facts['registers']} 256 {kernel}")
    (folder / "1.times").write_text("\n".join([*lines, "end\n"]))


main()
