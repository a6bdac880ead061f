# Four ways to walk through a training set, side by side
experiment: risk
title: With replacement, reshuffled, shuffled once and cyclic
seed: 1
datasets: 20
repeats: 32
grid:
  n: 128
  d: 256
  spectrum: i^-2
  sampling: [replacement, reshuffle, shuffle-once, cyclic]
  eta: 0.1
  t: {from: 1, to: 1e5, points: 51, scale: log}
figures:
  epochs:
    x: t/n
    y: risk
    colour: sampling
    xlabel: epochs
    ylabel: excess risk
  training:
    x: t/n
    y: train_loss
    colour: sampling
    xlabel: epochs
    ylabel: training loss
