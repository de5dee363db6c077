"""Measuring calls and whole processes, and comparing the figures with their targets."""

import argparse
import os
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
    start = time.perf_counter()
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed: {' '.join(words)}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def best_seconds(call, repeats=3):
    """The shortest of several timings, which is the least disturbed one."""
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return min(timings)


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
