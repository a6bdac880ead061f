# How the best risk falls with n; Corollary 4.5 of Zou et al. gives GD the slope -r/(r+1)
experiment: risk
title: Best risk against the number of samples
seed: 1
datasets: 40
repeats: 4
grid:
  r: [0.5, 1]
  n: [32, 64, 128, 256, 512]
  d: 4*n
  spectrum: i^-(1+r)
  eta: 0.05
  t: {from: n, to: 100*n, points: 25, scale: log}
figures:
  slopes:
    table: best
    x: n
    y: risk
    colour: r
    dash: method
    fit: true
    xlabel: samples $n$
    ylabel: best excess risk
    legend: {r: $r$, sgd: SGD, gd: GD}
