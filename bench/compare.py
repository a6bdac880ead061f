"""Times the whole `sgdsweep run` command beside its peers, in turn, on one core.

    compare.py BINARY [WORKLOAD...]

Each workload is a sweep file beside this one. sgdsweep pays for start-up, set-up, exact values, the store and
its output. A peer pays for its loops alone, after compiling: it does a share of the sweep, and its time is scaled
to the whole. Exits 1 if a ratio is under its target.
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

# NumPy reads these as it loads: one thread, and the BLAS kernels that suit this processor.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import methods
import noisy
import peers

TUNED, PLAIN, NUMPY, JAX, SKLEARN = COLUMNS = ("Tuned Numba", "Plain Numba", "NumPy", "JAX", "scikit-learn")


class Peer(NamedTuple):
    """A call, and how many steps it takes over all its trajectories."""

    call: Callable[[], object]
    steps: float


class Workload(NamedTuple):
    """The ratio to reach over the fastest rival. The other peers are timed once, for scale."""

    target: float
    rivals: dict[str, Peer]
    others: dict[str, Peer]


def against_libraries(name: str, target: float, tuned_repeats: int, repeats: int, steps: int | None = None) -> Workload:
    def peer(kind: str, steps: int | None, repeats: int) -> Peer:
        run, total = peers.prepare(name, kind, steps, repeats)
        return Peer(partial(run, 1), total)

    rivals = {TUNED: peer("expert", None, tuned_repeats), PLAIN: peer("numba", steps, repeats)}
    others = {NUMPY: peer("numpy", steps, repeats), JAX: peer("jax", steps, repeats)}
    if name in peers.R_SHAPES:
        others[SKLEARN] = peer("sklearn", steps, 1)
    return Workload(target, rivals, others)


def against_numba(target: float, call: Callable[[bool, int], object], steps: float, tuned: int, plain: int) -> Workload:
    """call(tuned, count) takes count times so many steps."""
    rivals = {
        TUNED: Peer(partial(call, True, tuned), tuned * steps),
        PLAIN: Peer(partial(call, False, plain), plain * steps),
    }
    return Workload(target, rivals, {})


def exact_curves() -> Workload:
    h, wstar = methods.power_law(500_000, 1.5)
    return Workload(300, {PLAIN: Peer(partial(methods.recursion, h, wstar**2, 0.1, 1000), 1000)}, {})


PASS_STEPS = [0.025, 0.05, 0.1, 0.2]
ADAM_STEPS = [0.0003, 0.001, 0.003, 0.01]

# Each is made only if it is asked for, since its peers hold their data.
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "R1": lambda: against_libraries("R1", 1.8, 256, 32),
    "R2": lambda: against_libraries("R2", 1.5, 32, 4),
    "R3": lambda: against_libraries("R3", 2.0, 16, 2, 10**4),
    "R4": lambda: against_libraries("R4", 2.0, 256, 128),
    "M1": lambda: against_libraries("M1", 3.3, 49152, 24000),
    "M2": lambda: against_libraries("M2", 3.0, 5120, 500),
    "M3": lambda: against_libraries("M3", 3.0, 1536, 1536),
    # Nesterov momentum, then a schedule with averaging.
    "R5": lambda: against_numba(1.5, partial(methods.on_training_set, [0.002, 0.02], 0.9, False), 2e5, 64, 16),
    "S1": lambda: against_numba(1.8, partial(methods.on_training_set, [0.02, 0.2], 0.0, True), 2e5, 128, 16),
    # Fresh samples: one pass with averaging, then large batches.
    "F1": lambda: against_numba(3.0, partial(methods.on_fresh, methods.one_pass, 1024, PASS_STEPS), 4e4, 8, 2),
    "F2": lambda: against_numba(3.0, partial(methods.large_batch, methods.rng, *methods.power_law(4096)), 1, 4000, 100),
    # Adam, typed as an update.
    "U1": lambda: against_numba(1.2, partial(methods.on_fresh, methods.adam, 256, ADAM_STEPS), 4e4, 16, 4),
    # Updates that draw: private SGD, then Langevin dynamics.
    "U2": lambda: against_numba(2.0, noisy.private, 4 * 1000, 256, 64),
    "U3": lambda: against_numba(2.0, noisy.langevin, 4 * 10_000, 2048, 512),
    # Exact curves in 500,000 dimensions, and the set-up of one large dataset.
    "X1": exact_curves,
    "D1": lambda: Workload(0.6, {NUMPY: Peer(methods.set_up, 1e4)}, {}),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peer_ns(peer: Peer) -> float:
    return 1e9 * seconds(peer.call) / peer.steps


def product_ns(binary: str, name: str) -> float:
    """Nanoseconds for a step of one trajectory. Without repeats, a cell's exact curve counts as one."""
    with tempfile.TemporaryDirectory() as out:
        command = [binary, "run", str(Path(__file__).with_name(f"{name}.yaml")), "--out", out, "--threads", "1"]
        try:
            taken = seconds(partial(subprocess.run, command, check=True, capture_output=True, text=True))
        except subprocess.CalledProcessError as failure:
            sys.exit(f"{name}: {failure.stderr}")
        with Path(out, "curves.csv").open() as table:
            rows = [(int(row["t"]), max(1, int(row["repeats"]))) for row in csv.DictReader(table)]
    last = max(rows)[0]
    return 1e9 * taken / sum(t * repeats for t, repeats in rows if t == last)


def compare(binary: str, name: str) -> bool:
    """Prints one row, and reports whether its target is met."""
    w = WORKLOADS[name]()
    for column, peer in (w.rivals | w.others).items():
        if column in (TUNED, PLAIN, JAX):
            peer.call()  # compile
    rounds = [(product_ns(binary, name), *map(peer_ns, w.rivals.values())) for _ in range(3)]
    ratio = statistics.median(min(rivals) / own for own, *rivals in rounds)
    own, *rivals = (statistics.median(column) for column in zip(*rounds, strict=True))
    times = dict(zip(w.rivals, rivals, strict=True)) | {column: peer_ns(peer) for column, peer in w.others.items()}
    fields = [f"{times[column]:.2f}" if column in times else "" for column in COLUMNS]
    print("|", " | ".join([name, f"{own:.2f}", *fields, f"{ratio:.2f}", str(w.target)]), "|", flush=True)
    return ratio >= w.target


def main(binary: str, *names: str) -> int:
    for name in names:
        if name not in WORKLOADS:
            sys.exit(f"there is no workload {name}; choose from {', '.join(WORKLOADS)}")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| ns per step | sgdsweep |", " | ".join(COLUMNS), "| Ratio | Target |")
    print("|---" * (len(COLUMNS) + 4) + "|")
    met = [compare(binary, name) for name in names or WORKLOADS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
