# Steps and gradients that SGD and GD need to reach a risk (Figure 2 of Zou et al.)
experiment: risk
title: Iteration and gradient complexity of SGD and GD
seed: 1
repeats: 50
grid:
  n: 128
  d: 256
  spectrum: [1/(i*log(i+10)^2), i^-2]
  eta: {from: 0.002, to: 0.002*2^12, points: 25, scale: log}  # factors of √2
  t: {from: 1, to: 2e5, points: 160, scale: log}
where: eta < 2/lmax  # about where GD diverges; SGD does so earlier
figures:
  steps:
    table: complexity
    x: target
    y: t
    colour: method
    panel: spectrum
    ylabel: steps
    xlabel: target risk
    legend: {sgd: SGD, gd: GD}
  gradients:
    table: complexity
    x: target
    y: gradients
    colour: method
    panel: spectrum
    xlabel: target risk
    legend: {sgd: SGD, gd: GD}
