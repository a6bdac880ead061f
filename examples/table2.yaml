# Table 2 of the SAGD paper, for both of the variances that it gives the Rademacher input
experiment: mixing
title: Rates on Example 11
seed: 1
repeats: 32
grid:
  variance: [0.5, 1]
  spectrum: {each: [variance, 20/3]}
  law: {each: [rademacher, uniform]}
  particles: [1, 1000]
  t: {from: 0, to: 8000, step: 80}
cases:
  - {eta: 0.002, beta: 0.95, alpha: 2}
  - {eta: 0.002, beta: 0.99, alpha: 2}
  - {eta: 0.002, beta: 0.95, alpha: 3}
  - {eta: 0.0004, beta: 0.95, alpha: 2}
figures:
  distances:
    y: [log10_distance, exact_log10_distance]
    where: particles > 1
    colour: [eta, beta, alpha]
    panel: variance
    xscale: linear
    xlabel: steps $t$
    ylabel: $\log_{10}$ of the mean distance
    legend: {eta: $\eta$, alpha: $\alpha$, beta: $\beta$, log10_distance: estimate, exact_log10_distance: exact}
