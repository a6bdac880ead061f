# Compute-optimal scaling of power-law random features: exact curves of six model sizes, to t*d = 1e12 flops
# compute-optimal-check simulates the early steps of the same projections.
experiment: risk
title: Compute-optimal scaling of random features
model: random-features
seed: 1
datasets: 4
repeats: 0
grid:
  sampling: fresh
  d: [25, 50, 100, 200, 400, 800]
  latent: 4*d
  spectrum: i^-1.4
  wstar: i^-0.7
  noise_sd: 0
  eta: 0.5/trace
  t: {from: 1e3/d, to: 1e12/d, points: 73, scale: log}
figures:
  frontier:
    x: t*d
    y: exact_risk
    where: t*d <= 1e7
    best: {over: d, show: true}
    fit: {from: 3e3, to: 3e5}  # later the largest model has no rival
    guides: 4*x^(-9/14)  # the exponent that Paquette, Paquette, Xiao and Pennington predict
    xlabel: flops
    ylabel: excess risk
  sizes:
    x: t*d
    y: exact_risk
    colour: d
    xlabel: flops
    ylabel: excess risk
    legend: {d: $d$}
