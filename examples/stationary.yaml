# Momentum raises the stationary risk, which Lemma 4 of the SAGD paper says it cannot
experiment: risk
title: Stationary risk with and without momentum
seed: 1
repeats: 20000
targets: [0.3, 0.1, 0.05]
grid:
  sampling: fresh
  spectrum: {each: [0.05, 1]}
  wstar: 1
  eta: 0.1
  t: {from: 1, to: 5000, points: 40, scale: log}
cases:
  - {alpha: 0, beta: 0}
  - {alpha: 2, beta: 0.95}
figures:
  stationary:
    y: [risk, exact_risk]
    colour: [alpha, beta]
    xlabel: steps $t$
    ylabel: excess risk
    legend: {alpha: $\alpha$, beta: $\beta$, risk: estimate, exact_risk: exact}
