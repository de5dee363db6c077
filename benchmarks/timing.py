"""Measuring calls and whole processes, and comparing the figures with their targets."""

import argparse
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ABCLOCAL = str(Path(sys.executable).with_name("abclocal"))


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    output: str


def run_process(*command, cwd=None):
    """Run a command to its end and measure it."""
    launcher = sys.executable, "-S", Path(__file__).with_name("launch.py")
    words = [str(word) for word in (*launcher, *command)]
    printed = subprocess.check_output(words, cwd=cwd, text=True)
    output, _, figures = printed.rpartition("\n")
    seconds, kilobytes = map(float, figures.split())
    return Run(seconds, kilobytes / 1024, output)


def best_seconds(call, repeats=3):
    """The shortest of several timings, which is the least disturbed one."""
    return in_turns([call], repeats)[0]


def in_turns(calls, repeats=3, clock=time.perf_counter):
    """The best seconds of each call. They get equally many tries, and share the machine's moods."""
    best = [math.inf] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            start = clock()
            call()
            best[index] = min(best[index], clock() - start)
    return best


def compare(name, value, *, at_most=None, at_least=None):
    """Print a figure beside its target, and return whether it meets it."""
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    limits = {"at least": at_least, "at most": at_most}
    target = " and ".join(f"{words} {end:g}" for words, end in limits.items() if end is not None)
    print(f"{name}: {value:.4g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
    return met


def chosen_parts(description, parts, without_data):
    """From the command line: which of a benchmark's parts to run, and the folder of data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--data", type=Path, help="holds pudlo/ and collin/")
    given = parser.parse_args()
    return [
        parts[name] for name in given.only or (parts if given.data else without_data)
    ], given.data
