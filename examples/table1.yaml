# Table 1 of the SAGD paper, whose printed rates are those of kurtosis 2, not of Gaussian inputs
experiment: mixing
title: Rates on Example 8
seed: 1
repeats: 32
grid:
  spectrum: {each: [0.05, 1]}
  law: [gaussian, ternary]
  kurtosis: 2
  particles: [1, 1000]
  t: {from: 0, to: 8000, step: 80}
cases:
  - {eta: 0.1, beta: 0.95, alpha: 2}
  - {eta: 0.1, beta: 0.99, alpha: 2}
  - {eta: 0.1, beta: 0.95, alpha: 3}
  - {eta: 0.01, beta: 0.95, alpha: 2}
figures:
  distances:
    y: [log10_distance, exact_log10_distance]
    where: particles > 1
    colour: [eta, beta, alpha]
    panel: law
    xscale: linear
    xlabel: steps $t$
    ylabel: $\log_{10}$ of the mean distance
    legend: {eta: $\eta$, alpha: $\alpha$, beta: $\beta$, log10_distance: estimate, exact_log10_distance: exact}
