# The mixing rate over step size and momentum, and where the chains diverge
experiment: mixing
title: Mixing rate over eta and beta
seed: 1
repeats: 64
grid:
  spectrum: {each: [0.05, 1]}
  alpha: 2
  eta: {from: 0.005, to: 0.5, points: 30, scale: log}
  beta: {from: 0, to: 0.98, step: 0.02}
  t: {from: 0, to: 20000, step: 1000}
figures:
  tuned:
    table: rates
    x: beta
    y: exact_rate
    best: {over: eta, by: -exact_rate}
    xscale: linear
    xlabel: momentum $\beta$
    ylabel: mixing rate at the best step size
  map:
    table: rates
    x: eta
    y: beta
    z: exact_rate
    where: exact_rate > 0  # chains that diverge stay white
    zscale: log
    xlabel: step size $\eta$
    ylabel: momentum $\beta$
    zlabel: mixing rate
