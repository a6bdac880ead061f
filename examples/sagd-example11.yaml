# SGD against the parameters of Lemma 12 on mixed inputs (Figure 1, right, of the SAGD paper)
experiment: mixing
title: Mixing on Example 11
seed: 1
repeats: 32
grid:
  kappa: 0.02
  spectrum: {each: [1/2, 1/(3*kappa)]}
  law: {each: [rademacher, uniform]}
  eta: kappa/10
  particles: 1000
  t: {from: 0, to: 1000, step: 20}
cases:
  - {alpha: 0, beta: 0}
  - {alpha: 2, beta: 1 - sqrt(kappa/10)}
figures:
  figure1:
    y: [log10_distance, exact_log10_distance]
    colour: [alpha, beta]
    xscale: linear
    xlabel: steps $t$
    ylabel: $\log_{10}$ of the mean distance
    legend: {alpha: $\alpha$, beta: $\beta$, log10_distance: estimate, exact_log10_distance: exact}
