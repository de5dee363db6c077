"""Importing, exporting and reading tables, beside pandas and h5py on the same data.

python -m benchmarks.tables [--megabytes 1000] [--only large|readers|store]
"""

import argparse
import logging
import os
import struct
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import rdata

import abcrf_local as abc
from benchmarks.timing import ABCLOCAL, best_seconds, compare, run_process

N_STATISTICS = 130
NAMES = [f"HWm_{number}" for number in range(1, N_STATISTICS + 1)]
HEADER = f"""data.snp
1 parameters and {N_STATISTICS} summary statistics
1 scenarios: 2
scenario 1 [1.0] (1)
N
0 sample 1
historical parameters priors (1,0)
N N UN[0,1,0,0]
loci description (1)
10 <A> G1 from 1
group summary statistics ({N_STATISTICS})
group G1 ({N_STATISTICS})
HWm {" ".join(name[4:] for name in NAMES)}
"""


def random_frame(n_rows):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(n_rows, N_STATISTICS)).round(6), columns=NAMES)
    frame.insert(0, "model", rng.integers(1, 7, n_rows))
    return frame


def large_csv(folder, megabytes):
    """Whole processes on a large file, and on a quarter of it to see whether memory grows."""
    row_bytes, runs = len(random_frame(1000).to_csv(index=False)) / 1000, []
    for size in (megabytes / 4, megabytes):
        frame = random_frame(round(size * 1e6 / row_bytes))  # repeated rows would be clustered
        abc.import_table(frame, folder / "source.h5", parameters="none", force=True)
        abc.export_table(folder / "source.h5", out=folder / "large.csv", force=True)
        del frame
        (folder / "source.h5").unlink()
        os.sync()  # or writing these files back would be timed too
        command = (
            ABCLOCAL,
            "import",
            "large.csv",
            "--parameters",
            "none",
            "--out",
            f"{len(runs)}.h5",
        )
        runs.append(run_process(*command, cwd=folder))
    script = (
        "import time, pandas; start = time.perf_counter(); pandas.read_csv('large.csv');"
        "print(time.perf_counter() - start)"
    )
    peer = float(run_process(sys.executable, "-c", script, cwd=folder).output)
    print(f"{megabytes} MB: import {runs[1].seconds:.2f} s, pandas.read_csv {peer:.2f} s")
    print(
        f"peak memory: {runs[1].peak_megabytes:.0f} MB ({runs[0].peak_megabytes:.0f} at a quarter)"
    )
    info = best_seconds(lambda: run_process(ABCLOCAL, "info", folder / "1.h5"))
    growth = runs[1].peak_megabytes / runs[0].peak_megabytes
    return [
        compare("import / pandas.read_csv", runs[1].seconds / peer, at_most=1.5),
        compare("memory for four times the file", growth, at_most=1.25),
        compare("info, seconds", info, at_most=0.3),
    ]


def ratio(name, ours, peer):
    seconds, peer_seconds = best_seconds(ours, 2), best_seconds(peer, 2)
    print(f"{name}: {seconds:.3f} s, {seconds / peer_seconds:.2f} times the plain call")


def readers(folder, _megabytes):
    """Each reader's Python call on 20,000 rows. Ours also write and sync the table."""
    frame = random_frame(20_000)
    text = frame.to_csv(index=False)
    (folder / "t.csv").write_text(text)
    (folder / "t.csv2").write_text(text.replace(",", ";").replace(".", ","))
    (folder / "t.txt").write_text(text.replace(",", "  "))
    (folder / "obs.txt").write_text("\n".join(text.split("\n")[:10_001]).replace(",", "\t"))
    rdata.write_rds(folder / "t.rds", frame, compression=None)
    records = np.c_[np.zeros((len(frame), 2)), frame[NAMES]].astype("<f4")
    records.view("<i4")[:, 0] = 1
    preamble = struct.pack("<5i", len(frame), 1, len(frame), 1, N_STATISTICS)
    (folder / "t.bin").write_bytes(preamble + records.tobytes())
    (folder / "headerRF.txt").write_text(HEADER)

    def importing(name):
        return lambda: abc.import_table(
            folder / name, folder / "t.h5", parameters="none", force=True
        )

    def pandas(name, **options):
        return lambda: pd.read_csv(folder / name, **options)

    ratio("DIYABC binary (beside the same rows as CSV)", importing("t.bin"), pandas("t.csv"))
    ratio("CSV", importing("t.csv"), pandas("t.csv"))
    ratio("semicolons", importing("t.csv2"), pandas("t.csv2", sep=";", decimal=","))
    ratio("spaces", importing("t.txt"), pandas("t.txt", sep=r"\s+"))
    ratio("RDS", importing("t.rds"), lambda: rdata.read_rds(folder / "t.rds"))
    ratio(
        "export",
        lambda: abc.export_table(folder / "t.h5", folder / "out.csv", force=True),
        lambda: frame.to_csv(folder / "out.csv"),
    )
    ratio(
        "10,000 observations",
        lambda: abc.read_observations(folder / "obs.txt", NAMES),
        pandas("obs.txt", sep="\t"),
    )
    return []


def store(folder, _megabytes):
    """Loading a million rows with checksums, beside h5py on a bare array."""
    values = np.tile(random_frame(10_000)[NAMES].to_numpy(), (100, 1))
    labels = np.zeros(len(values), np.int32)
    abc.write_table(folder / "t.h5", abc.Table(("1",), labels, NAMES, values, (), values[:, :0]))
    with h5py.File(folder / "bare.h5", "w") as file:
        file["values"] = values
        ratio("1,000,000 × 130", lambda: abc.read_table(folder / "t.h5"), lambda: file["values"][:])
    return []


def main():
    parts = {"large": large_csv, "readers": readers, "store": store}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    met = []
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            met += parts[name](Path(folder), arguments.megabytes)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
