# Multi-pass SGD against GD on two spectra (Figure 1 of Zou et al.)
experiment: risk
title: Excess risk of multi-pass SGD and GD
seed: 1
repeats: 100
grid:
  n: 128
  d: 256
  spectrum: [1/(i*log(i+10)^2), i^-2]
  eta: [0.02, 0.2]
  t: {from: 1, to: 1e6, points: 61, scale: log}
figures:
  figure1:
    y: [risk, gd_risk]
    colour: eta
    panel: spectrum
    xlabel: steps $t$
    ylabel: excess risk
    legend: {eta: $\eta$, risk: SGD, gd_risk: GD}
