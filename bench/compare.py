"""Times the whole `sgdsweep run` command beside its peers, in turn, on one core.

    compare.py BINARY [WORKLOAD...]

sgdsweep pays for start-up, set-up, exact values, the store and its output. The peers pay for their
loops alone, after compiling. Exits 1 if a ratio is under its target.
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import peers


class Workload(NamedTuple):
    """The ratio to reach over the faster Numba peer, and how much work each peer is given."""

    target: float
    tuned_repeats: int
    repeats: int
    steps: int | None = None


WORKLOADS = {
    "R1": Workload(1.8, 256, 32),
    "R2": Workload(1.5, 32, 4),
    "R3": Workload(2.0, 16, 2, 10**4),
    "R4": Workload(2.0, 256, 128),
    "M1": Workload(3.3, 49152, 24000),
    "M2": Workload(3.0, 5120, 500),
    "M3": Workload(3.0, 1536, 1536),
}


def product_ns(binary: str, name: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        sweep = str(Path(__file__).with_name(f"{name}.yaml"))
        subprocess.run([binary, "run", sweep, "--out", out, "--threads", "1"], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        with Path(out, "curves.csv").open() as table:
            rows = [(int(row["t"]), int(row["repeats"])) for row in csv.DictReader(table)]
    last = max(rows)[0]
    return 1e9 * seconds / sum(t * repeats for t, repeats in rows if t == last)


def compare(binary: str, name: str) -> bool:
    """Prints one row, and reports whether its target is met."""
    w = WORKLOADS[name]
    rounds = [
        (
            product_ns(binary, name),
            peers.measure(name, "expert", None, w.tuned_repeats),
            peers.measure(name, "numba", w.steps, w.repeats),
        )
        for _ in range(3)
    ]
    ratio = statistics.median(min(others) / own for own, *others in rounds)
    fields = [f"{statistics.median(column):.2f}" for column in zip(*rounds, strict=True)]
    for peer in ("numpy", "jax", "sklearn"):
        able = name[0] == "R" or peer != "sklearn"
        repeats = 1 if peer == "sklearn" else w.repeats
        fields.append(f"{peers.measure(name, peer, w.steps, repeats):.1f}" if able else "")
    print("|", " | ".join([name, *fields, f"{ratio:.2f}", str(w.target)]), "|", flush=True)
    return ratio >= w.target


def main(binary: str, *names: str) -> int:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| ns per step | sgdsweep | Tuned Numba | Plain Numba | NumPy | JAX | scikit-learn | Ratio | Target |")
    print("|---" * 9 + "|")
    met = [compare(binary, name) for name in names or WORKLOADS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
