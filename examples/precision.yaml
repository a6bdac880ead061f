# Ask for a 1% standard error, and let each cell find its own number of repeats
experiment: risk
title: Risk to a precision of 1%
seed: 1
precision: 0.01
repeats: 100000
grid:
  n: 128
  d: 256
  spectrum: i^-2
  eta: [0.005, 0.02, 0.05, 0.1, 0.2]
  t: {from: 10, to: 1e5, points: 25, scale: log}
figures:
  errors:
    y: risk_se/risk
    colour: eta
    guides: 0.01
    ylabel: relative standard error
    xlabel: steps $t$
    legend: {eta: $\eta$}
