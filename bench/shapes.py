"""Times `sgdsweep run` on sweeps of random shape, so that no corner stays slow unseen.

    shapes.py BINARY [SEED] [COUNT]

Each shape draws a method, a sampling, d, a batch and a number of step sizes. The whole command, on one
core, stands against the fastest of three bare loops that share samples among step sizes: Numba along the
coordinates, Numba across 32 repeats, and NumPy's matrix products. Exits 1 under either target.
The last figure of each line is the core time that `sgdsweep plan` predicts, over the time measured.
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
for slowing in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(slowing, None)

# The libraries read those variables when they are imported.
import numpy as np  # noqa: E402
from numba import njit  # noqa: E402
from numpy.random import Generator  # noqa: E402

from peers import Floats  # noqa: E402

WORST, TYPICAL = 0.9, 2.8
LANES, PEER_SECONDS = 32, 2.0
SGD, MOMENTUM, CLIP, ADAM = range(4)
NAMES = ["sgd", "momentum", "clip", "adam"]
UPDATES = """updates:
  clip: |
    g = grad(w)
    w = w - eta*min(1, 0.3/norm(g))*g
  adam: |
    g = grad(w)
    m = 0.9*m + 0.1*g
    v = 0.999*v + 0.001*g^2
    w = w - eta/(1 - 0.9^step)*m/(sqrt(v/(1 - 0.999^step)) + 1e-8)
"""
rng = np.random.default_rng(0)
fast = njit(fastmath=True, error_model="numpy")


@fast
def along_coordinates(
    rng: Generator, x: Floats, y: Floats, h: Floats, etas: Floats, factors: Floats, method: int, batch: int
) -> Floats:
    """One repeat. With no rows, samples are fresh; w* is h."""
    n, d, sd = len(y), len(h), np.sqrt(h)
    w, m, v, g = np.zeros((4, len(etas), d))
    rows, labels = (x, y) if n else (np.empty((1, d)), np.empty(1))
    first, second = 1.0, 1.0
    for factor in factors:
        first, second = 0.9 * first, 0.999 * second
        for b in range(batch):
            i = int(rng.random() * n) if n else 0
            if not n:
                label = rng.standard_normal()
                for j in range(d):
                    rows[0, j] = sd[j] * rng.standard_normal()
                    label += rows[0, j] * h[j]
                labels[0] = label
            for k in range(len(etas)):
                r = -labels[i]
                for j in range(d):
                    r += rows[i, j] * w[k, j]
                if method == SGD and batch == 1:
                    r *= etas[k] * factor
                    for j in range(d):
                        w[k, j] -= r * rows[i, j]
                elif b == 0:
                    for j in range(d):
                        g[k, j] = r * rows[i, j]
                else:
                    for j in range(d):
                        g[k, j] += r * rows[i, j]
        for k in range(0 if method == SGD and batch == 1 else len(etas)):
            eta = etas[k] * factor
            if method == ADAM:
                a, c, gain, square = eta / (1 - first), 1 / (1 - second), 0.1 / batch, 0.001 / batch**2
                for j in range(d):
                    m[k, j] = 0.9 * m[k, j] + gain * g[k, j]
                    v[k, j] = 0.999 * v[k, j] + square * g[k, j] ** 2
                    w[k, j] -= a * m[k, j] / (np.sqrt(c * v[k, j]) + 1e-8)
                continue
            eta /= batch
            if method == MOMENTUM:
                for j in range(d):
                    m[k, j] = 0.9 * m[k, j] - eta * g[k, j]
                    w[k, j] += m[k, j]
                continue
            if method == CLIP:
                size = 0.0
                for j in range(d):
                    size += g[k, j] ** 2
                eta *= min(1.0, 0.3 * batch / np.sqrt(size))
            for j in range(d):
                w[k, j] -= eta * g[k, j]
    return w


@fast
def across_repeats(
    rng: Generator, x: Floats, y: Floats, h: Floats, etas: Floats, factors: Floats, method: int, batch: int
) -> Floats:
    """LANES repeats, one in each lane."""
    n, d, sd = len(y), len(h), np.sqrt(h)
    shape = len(etas), d, LANES
    w, m, v, g = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape)
    row, label, r = np.empty((d, LANES)), np.empty(LANES), np.empty(LANES)
    first, second = 1.0, 1.0
    for factor in factors:
        first, second = 0.9 * first, 0.999 * second
        for b in range(batch):
            for p in range(LANES):
                if n:
                    i = int(rng.random() * n)
                    label[p] = y[i]
                    for j in range(d):
                        row[j, p] = x[i, j]
                else:
                    label[p] = rng.standard_normal()
                    for j in range(d):
                        row[j, p] = sd[j] * rng.standard_normal()
                        label[p] += row[j, p] * h[j]
            kept, share = min(b, 1) * 1.0, 1 / batch
            for k in range(len(etas)):
                for p in range(LANES):
                    r[p] = -label[p]
                for j in range(d):
                    for p in range(LANES):
                        r[p] += row[j, p] * w[k, j, p]
                for j in range(d):
                    for p in range(LANES):
                        g[k, j, p] = kept * g[k, j, p] + share * r[p] * row[j, p]
        for k in range(len(etas)):
            eta = etas[k] * factor
            if method == ADAM:
                a, c = eta / (1 - first), 1 / (1 - second)
                for j in range(d):
                    for p in range(LANES):
                        m[k, j, p] = 0.9 * m[k, j, p] + 0.1 * g[k, j, p]
                        v[k, j, p] = 0.999 * v[k, j, p] + 0.001 * g[k, j, p] ** 2
                        w[k, j, p] -= a * m[k, j, p] / (np.sqrt(c * v[k, j, p]) + 1e-8)
            elif method == MOMENTUM:
                for j in range(d):
                    for p in range(LANES):
                        m[k, j, p] = 0.9 * m[k, j, p] - eta * g[k, j, p]
                        w[k, j, p] += m[k, j, p]
            else:
                r[:] = eta
                if method == CLIP:
                    r[:] = 0
                    for j in range(d):
                        for p in range(LANES):
                            r[p] += g[k, j, p] ** 2
                    for p in range(LANES):
                        r[p] = eta * min(1.0, 0.3 / np.sqrt(r[p]))
                for j in range(d):
                    for p in range(LANES):
                        w[k, j, p] -= r[p] * g[k, j, p]
    return w


def by_products(
    rng: Generator, x: Floats, y: Floats, h: Floats, etas: Floats, factors: Floats, method: int, batch: int
) -> Floats:
    """One repeat on a training set, with a batch's gradients as two matrix products."""
    w, m, v = np.zeros((3, len(etas), len(h)))
    for step, factor in enumerate(factors, 1):
        picks = rng.integers(len(y), size=batch)
        rows, eta = x[picks], etas[:, None] * factor
        g = (w @ rows.T - y[picks]) / batch @ rows
        if method == ADAM:
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            g = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
        elif method == MOMENTUM:
            m = 0.9 * m - eta * g
            w += m
            continue
        elif method == CLIP:
            g *= np.minimum(1, 0.3 / np.linalg.norm(g, axis=1, keepdims=True))
        w -= eta * g
    return w


@dataclass
class Shape:
    method: int
    n: int  # 0 for fresh samples
    d: int
    batch: int
    sizes: int
    cosine: bool

    def __str__(self) -> str:
        sampling = f"n={self.n}" if self.n else "fresh"
        name = NAMES[self.method] + "+cosine" * self.cosine
        return f"{name} {sampling} d={self.d} batch={self.batch} etas={self.sizes}"

    def etas(self) -> list[float]:
        return [0.0005 * (k + 1) for k in range(self.sizes)]

    def sweep(self, steps: int, repeats: int) -> str:
        lines = [
            f"n: {self.n}" if self.n else "sampling: fresh",
            f"d: {self.d}",
            "spectrum: 1/i",
            "wstar: 1/i",
            f"batch: {self.batch}",
            f"eta: {self.etas()}",
            f"t: {{from: 1, to: {steps}, points: 10, scale: log}}",
            ["beta: 0", "beta: 0.9", "update: clip", "update: adam"][self.method],
            *["schedule: cosine"] * self.cosine,
        ]
        updates = UPDATES if self.method >= CLIP else ""
        return f"experiment: risk\nrepeats: {repeats}\n{updates}grid:\n" + "".join(f"  {line}\n" for line in lines)


def draw(pick: random.Random, number: int) -> Shape:
    d = round(2 * 250 ** pick.random())
    n = pick.choice([0, round(d * 2 ** pick.uniform(1, 3)) + 200])
    return Shape(
        number % 4,
        n,
        d,
        pick.choice([1, 1, 8, 64] if n else [1, 1, 1, 4]),
        pick.choice([1, 3, 4, 10]),
        pick.random() < 0.4,
    )


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peer(shape: Shape, steps: int) -> tuple[float, str]:
    """The least seconds that a repeat takes, and the loop that took them."""
    h = 1 / np.arange(1.0, shape.d + 1)
    x = rng.standard_normal((shape.n, shape.d)) * np.sqrt(h)
    y, etas = x @ h + rng.standard_normal(shape.n), np.array(shape.etas())
    factors = (1 + np.cos(np.pi * np.arange(steps) / steps)) / 2 if shape.cosine else np.ones(steps)
    loops = [
        (along_coordinates, 1),
        *[(across_repeats, LANES)] * (shape.d <= 64),
        *[(by_products, 1)] * (shape.n > 0 and shape.batch > 1),
    ]
    found = []
    for loop, repeats in loops:
        loop(rng, x, y, h, etas, factors[:2], shape.method, shape.batch)
        call = partial(loop, rng, x, y, h, etas, factors, shape.method, shape.batch)
        times: list[float] = []
        while len(times) < 3 or sum(times) < 0.2:
            times.append(seconds(call))
        found.append((statistics.median(times) / repeats, loop.__name__))
    return min(found)


def planned_seconds(binary: str, sweep: Path) -> float:
    """The core time that `plan` prints, to its own rounding."""
    printed = subprocess.run([binary, "plan", sweep], capture_output=True, check=True, text=True).stdout
    amount, unit = re.findall(r"^core-time +(\S+) (\S+)", printed, re.MULTILINE)[0]
    return float(amount) * {"s": 1, "min": 60, "h": 3600}[unit]


def main(binary: str, seed: str = "1", count: str = "24") -> int:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pick, ratios = random.Random(int(seed)), []
    for number in range(int(count)):
        shape = draw(pick, number)
        steps = min(10_000, max(500, 10**8 // (shape.d * shape.batch * shape.sizes)))
        each, name = peer(shape, steps)
        repeats = max(32, round(PEER_SECONDS / each))
        with tempfile.TemporaryDirectory() as folder:
            sweep = Path(folder, "shape.yaml")
            sweep.write_text(shape.sweep(steps, repeats))
            command = [binary, "run", str(sweep), "--out", f"{folder}/out", "--threads", "1"]
            ours = seconds(partial(subprocess.run, command, capture_output=True, check=True))
            planned = planned_seconds(binary, sweep)
        ratios.append(repeats * statistics.mean([each, peer(shape, steps)[0]]) / ours)
        step = ours / repeats / steps / shape.sizes * 1e9
        print(f"{shape!s:52} {step:9.1f} ns a step, {ratios[-1]:5.2f}x {name:17} plan {planned / ours:.2f}", flush=True)
    worst, typical = min(ratios), statistics.geometric_mean(ratios)
    print(f"worst {worst:.2f}x, target {WORST}x; geometric mean {typical:.2f}x, target {TYPICAL}x", end="; ")
    print(f"{sum(r < 1 for r in ratios)} of {count} are slower")
    return int(worst < WORST or typical < TYPICAL)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
