"""Run the benchmarks: python -m benchmarks DATA [NAME ...]"""

import argparse
import importlib
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text())

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real scenes (see docs/performance.md)")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.names or NAMES:
        importlib.import_module(f"benchmarks.{name}").run(arguments.data)
