"""Every page beside another checkout's, in one run: `python -m benchmarks.compare OTHER_CHECKOUT [--size 200]`.

The other checkout needs its own `.venv`. The two take turns, and each figure is the least of its rounds.
"""

import argparse
import re
import subprocess
from pathlib import Path

ROUNDS = 2
# A row of `benchmarks.pages` at one size: the name, CPU, two elapsed times, queries and two ratios.
ROW = re.compile(r"(.+?) +([\d.]+) +[\d.]+ +[\d.]+ +(\d+|-) +[\d.]+ +[\d.]+")


def time_pages(checkout, options):
    command = [checkout / ".venv/bin/python", "-m", "benchmarks.pages", *options]
    output = subprocess.run(command, cwd=checkout, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {row[1]: (float(row[2]), row[3]) for row in map(ROW.fullmatch, output.splitlines()) if row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--size", default="200")
    parser.add_argument("--only", nargs="+", default=[""])
    arguments = parser.parse_args()
    options = ["--sizes", arguments.size, "--only", *arguments.only]

    theirs, ours = {}, {}
    for _ in range(ROUNDS):
        for checkout, best in ((arguments.other.resolve(), theirs), (Path.cwd(), ours)):
            for name, figures in time_pages(checkout, options).items():
                best[name] = min(figures, best.get(name, figures))
    print(f"{'':<36}{'other ms':>9}{'queries':>8}{'this ms':>9}{'queries':>8}{'ratio':>7}")
    for name in sorted(ours.keys() & theirs.keys(), key=lambda name: -ours[name][0] / theirs[name][0]):
        (before, queries_before), (after, queries_after) = theirs[name], ours[name]
        print(f"{name:<36}{before:9.1f}{queries_before:>8}{after:9.1f}{queries_after:>8}{after / before:7.1f}")


if __name__ == "__main__":
    main()
