"""Peers for private SGD and Langevin dynamics on fresh samples, each in two layouts.

All of them follow v = w - w*, share every draw among the step sizes, and return the risk at each stop.
Most of their time goes to draws, so the loops with lanes, which draw in bulk, have a generator of their own.
"""

import numpy as np
from numpy.random import Generator

from methods import draw, fast, marks, power_law
from peers import Floats, Ints

# The quickest of NumPy's generators.
rng = Generator(np.random.SFC64(0))
ETAS = np.array([0.025, 0.05, 0.1, 0.2])
BATCH, CLIP, SIGMA, TEMPERATURE, LANES = 32, 1.0, 1.0, 0.01, 64


def ziggurat_edges() -> Floats:
    """The widths of Marsaglia and Tsang's 256 layers of equal area, from the bottom, and then 0."""
    tail, area = 3.6541528853610088, 0.00492867323399
    edges = [area / np.exp(-tail * tail / 2), tail]
    while len(edges) < 256:
        edges.append(np.sqrt(-2 * np.log(area / edges[-1] + np.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


EDGES = ziggurat_edges()
HEIGHTS = np.exp(-(EDGES**2) / 2)


@fast
def beyond_edge(rng: Generator, z: float, layer: int) -> float:
    """The ziggurat's rare case: a draw from the tail, z if it lies under the density, or else a new draw."""
    while layer == 0:
        past = rng.standard_exponential() / EDGES[1]
        if 2 * rng.standard_exponential() > past * past:
            return float(np.copysign(EDGES[1] + past, z))
    height = HEIGHTS[layer] + rng.random() * (HEIGHTS[layer + 1] - HEIGHTS[layer])
    return z if height < np.exp(-z * z / 2) else rng.standard_normal()


@fast
def draw_lanes(rng: Generator, sd: Floats, x: Floats) -> None:
    """Fills row j of x with normals times sd[j], by an inlined ziggurat on SplitMix64."""
    state = np.uint64(rng.random() * 2.0**63)
    for j in range(x.shape[0]):
        scale = sd[j]
        for p in range(x.shape[1]):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            layer = np.int64(bits) & 255
            z = (np.int64(bits) >> 11) * 2.0**-52 * EDGES[layer]
            if abs(z) >= EDGES[layer + 1]:
                z = beyond_edge(rng, z, layer)
            x[j, p] = scale * z


@fast
def private_along_coordinates(rng: Generator, h: Floats, wstar: Floats, etas: Floats, stops: Ints) -> Floats:
    d, size, sd, t = len(h), len(etas), np.sqrt(h), 0
    x, v, g = np.empty(d), np.empty((size, d)), np.empty((size, d))
    v[:] = -wstar
    out = np.empty((size, len(stops)))
    for c, stop in enumerate(stops):
        while t < stop:
            t += 1
            for j in range(d):
                g[:, j] = SIGMA * CLIP * rng.standard_normal()
            for _ in range(BATCH):
                noise, square = draw(rng, sd, x), 0.0
                for j in range(d):
                    square += x[j] * x[j]
                bound = CLIP / np.sqrt(square)  # clipping a sample's gradient clips its residual
                for k in range(size):
                    r = -noise
                    for j in range(d):
                        r += x[j] * v[k, j]
                    r = max(-bound, min(bound, r))
                    for j in range(d):
                        g[k, j] += r * x[j]
            for k in range(size):
                for j in range(d):
                    v[k, j] -= etas[k] / BATCH * g[k, j]
        for k in range(size):
            out[k, c] = 0.5 * np.sum(h * v[k] ** 2)
    return out


@fast
def private_across_repeats(rng: Generator, h: Floats, wstar: Floats, etas: Floats, stops: Ints) -> Floats:
    """The mean of LANES repeats, one in each lane. The last row of x has the label's noise."""
    d, size, t = len(h), len(etas), 0
    sd, noise_sd = np.append(np.sqrt(h), 1.0), np.full(d, SIGMA * CLIP)
    x, v, g = np.empty((d + 1, LANES)), np.empty((size, d, LANES)), np.empty((size, d, LANES))
    bound, r = np.empty(LANES), np.empty(LANES)
    for j in range(d):
        v[:, j] = -wstar[j]
    out = np.zeros((size, len(stops)))
    for c, stop in enumerate(stops):
        while t < stop:
            t += 1
            draw_lanes(rng, noise_sd, g[0])
            for k in range(1, size):
                for j in range(d):
                    for p in range(len(r)):
                        g[k, j, p] = g[0, j, p]
            for _ in range(BATCH):
                draw_lanes(rng, sd, x)
                bound[:] = 0
                for j in range(d):
                    for p in range(len(r)):
                        bound[p] += x[j, p] * x[j, p]
                for p in range(len(r)):
                    bound[p] = CLIP / np.sqrt(bound[p])
                for k in range(size):
                    for p in range(len(r)):
                        r[p] = -x[d, p]
                    for j in range(d):
                        for p in range(len(r)):
                            r[p] += x[j, p] * v[k, j, p]
                    for p in range(len(r)):
                        r[p] = max(-bound[p], min(bound[p], r[p]))
                    for j in range(d):
                        for p in range(len(r)):
                            g[k, j, p] += r[p] * x[j, p]
            for k in range(size):
                eta = etas[k] / BATCH
                for j in range(d):
                    for p in range(len(r)):
                        v[k, j, p] -= eta * g[k, j, p]
        for k in range(size):
            for j in range(d):
                out[k, c] += 0.5 * h[j] * np.mean(v[k, j] ** 2)
    return out


@fast
def langevin_along_coordinates(rng: Generator, h: Floats, wstar: Floats, etas: Floats, stops: Ints) -> Floats:
    d, size, sd, t = len(h), len(etas), np.sqrt(h), 0
    x, z, v, kicks = np.empty(d), np.empty(d), np.empty((size, d)), np.sqrt(2 * TEMPERATURE * etas)
    v[:] = -wstar
    out = np.empty((size, len(stops)))
    for c, stop in enumerate(stops):
        while t < stop:
            t += 1
            noise = rng.standard_normal()
            for j in range(d):
                x[j], z[j] = sd[j] * rng.standard_normal(), rng.standard_normal()
            for k in range(size):
                r = -noise
                for j in range(d):
                    r += x[j] * v[k, j]
                for j in range(d):
                    v[k, j] += kicks[k] * z[j] - etas[k] * r * x[j]
        for k in range(size):
            out[k, c] = 0.5 * np.sum(h * v[k] ** 2)
    return out


@fast
def langevin_across_repeats(rng: Generator, h: Floats, wstar: Floats, etas: Floats, stops: Ints) -> Floats:
    """The mean of LANES repeats, one in each lane. The rows of x are the input, the label's noise and the kick."""
    d, size, t = len(h), len(etas), 0
    sd = np.append(np.sqrt(h), np.ones(d + 1))
    x, v, r = np.empty((2 * d + 1, LANES)), np.empty((size, d, LANES)), np.empty(LANES)
    for j in range(d):
        v[:, j] = -wstar[j]
    out = np.zeros((size, len(stops)))
    for c, stop in enumerate(stops):
        while t < stop:
            t += 1
            draw_lanes(rng, sd, x)
            for k in range(size):
                eta = etas[k]
                kick = np.sqrt(2 * TEMPERATURE * eta)
                for p in range(len(r)):
                    r[p] = -x[d, p]
                for j in range(d):
                    for p in range(len(r)):
                        r[p] += x[j, p] * v[k, j, p]
                for j in range(d):
                    for p in range(len(r)):
                        v[k, j, p] += kick * x[d + 1 + j, p] - eta * r[p] * x[j, p]
        for k in range(size):
            for j in range(d):
                out[k, c] += 0.5 * h[j] * np.mean(v[k, j] ** 2)
    return out


def private(tuned: bool, repeats: int) -> list[Floats]:
    loop, lanes = (private_across_repeats, LANES) if tuned else (private_along_coordinates, 1)
    problem = *power_law(20), ETAS, marks(1000, 21)
    return [loop(rng, *problem) for _ in range(repeats // lanes)]


def langevin(tuned: bool, repeats: int) -> list[Floats]:
    loop, lanes = (langevin_across_repeats, LANES) if tuned else (langevin_along_coordinates, 1)
    problem = *power_law(4), ETAS, marks(1e4, 21)
    return [loop(rng, *problem) for _ in range(repeats // lanes)]
