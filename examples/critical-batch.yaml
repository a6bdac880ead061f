# Steps to a target against batch size, each batch at its best step: they fall like 1/batch, and then level off
experiment: risk
title: The critical batch size
repeats: 0
grid:
  sampling: fresh
  d: 200
  spectrum: 1/i
  wstar: 1/sqrt(i)
  batch: {from: 1, to: 4096, points: 13, scale: log}
  eta: {from: 1e-3, to: 1.9, points: 45, scale: log}
  t: {from: 10, to: 2e4, points: 133, scale: log}
where: eta < batch/20  # far above the best step
figures:
  steps:
    x: batch
    y: t
    where: exact_risk <= 0.01
    best: {over: [eta, t]}
    guides: 9400/x  # perfect scaling
    xlabel: batch size
    ylabel: steps to a risk of 0.01
  samples:
    x: batch
    y: t*batch
    where: exact_risk <= 0.01
    best: {over: [eta, t]}
    xlabel: batch size
    ylabel: samples to a risk of 0.01
