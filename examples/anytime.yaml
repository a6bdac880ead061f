# A third of Figure 3 of "Anytime Pretraining", by Meterez, Nair, Morwani, Pehlevan and Kakade: averaged SGD at d = 500,000
# For the figure's other spectra, add --set 'grid.a=[1.1, 1.5, 1.9]'.
experiment: risk
title: Averaged SGD with schedules that need no horizon
repeats: 0
grid:
  sampling: fresh
  d: 5e5
  a: 1.5
  b: [a, 2*a]
  spectrum: i^-a
  wstar: sqrt(i^(a-b)/sum(i^(a-b)))
  noise_sd: 0.1
  eta: c/trace
  average: uniform
  t: {from: 100, to: 5e4, points: 28, scale: log}
cases:
  - {schedule: constant, c: {from: 1e-4, to: 1, points: 13, scale: log}}
  - {schedule: 1/sqrt(step), c: {from: 1e-3, to: 10^(1/3), points: 11, scale: log}}
figures:
  tuned:
    y: exact_risk
    best: {over: c}
    colour: schedule
    panel: b
    xlabel: steps $t$
    ylabel: excess risk at the best step size
    legend: {b: $b$}
