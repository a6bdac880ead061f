# Double descent in the number of samples, and the tuned ridge that removes it, after Nakkiran, Venkat, Kakade and Ma
experiment: risk
title: Double descent, and optimal ridge
seed: 1
datasets: 100
repeats: 0
grid:
  d: 50
  spectrum: 1/d
  noise_sd: 0.3
  n: [5, 10, 20, 30, 35, 40, 44, 47, 50, 53, 56, 60, 70, 80, 100, 125, 150]
  eta: 1
  t: 1e8  # GD has converged
cases:
  - {label: almost no ridge, ridge: 1e-6}
  - {label: optimal ridge, ridge: [2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05]}
figures:
  descent:
    x: n
    y: gd_risk
    best: {over: ridge}
    colour: label
    xscale: linear
    xlabel: samples $n$
    ylabel: excess risk
