# SGD against the parameters of Lemma 9 on Gaussian inputs (Figure 1, left, of the SAGD paper)
experiment: mixing
title: Mixing on Example 8
seed: 1
repeats: 32
grid:
  mu: 0.02
  spectrum: {each: [mu, 1]}
  eta: 0.1
  particles: 1000
  t: {from: 0, to: 1000, step: 20}
cases:
  - {alpha: 0, beta: 0}
  - {alpha: 2, beta: 1 - sqrt(mu/10)}
figures:
  figure1:
    y: [log10_distance, exact_log10_distance]
    colour: [alpha, beta]
    xscale: linear
    xlabel: steps $t$
    ylabel: $\log_{10}$ of the mean distance
    legend: {alpha: $\alpha$, beta: $\beta$, log10_distance: estimate, exact_log10_distance: exact}
