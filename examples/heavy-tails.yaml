# Heavy tails from Gaussian data, after Gürbüzbalaban, Şimşekli and Zhu, "The Heavy-Tail Phenomenon in SGD"
experiment: risk
title: The tail of SGD's iterates against the step size
repeats: 20000
measures:
  distance: norm(w - wstar)
quantiles: [0.5, 0.9, 0.99, 0.999]
grid:
  sampling: fresh
  d: 2
  wstar: 0
  batch: [1, 4]
  eta: {from: 0.05, to: 0.7, step: 0.05}   # with batch 1 the mean risk diverges from 0.5, as the run warns
  t: 300
figures:
  index:   # the slope is minus the tail index
    table: runs
    x: distance
    y: survival
    where: batch == 1 and eta > 0.52 and eta < 0.67
    colour: eta
    fit: {from: 5, to: 50}
    xlim: [0.1, 1000]
    xlabel: distance from $w^*$
    legend: {eta: $\eta$}
  tails:
    x: eta
    y: [distance_q50, distance_q90, distance_q99, distance_q99_9]
    panel: batch
    xscale: linear
    xlabel: step size $\eta$
    ylabel: distance from $w^*$
    legend: {distance_q50: median, distance_q90: 90%, distance_q99: 99%, distance_q99_9: 99.9%}
