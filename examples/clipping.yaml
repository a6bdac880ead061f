# Clipping under heavy-tailed noise, after Gorbunov, Danilova and Gasnikov, "Stochastic Optimization with Heavy-Tailed Noise via Accelerated Gradient Clipping"
experiment: risk
title: Clipped and plain SGD under Student's noise
repeats: 2000
quantiles: [0.01, 0.5, 0.99]
updates:
  clipped: |
    g = grad(w)
    w = w - eta*min(1, 3/norm(g))*g
grid:
  sampling: fresh
  d: 10
  spectrum: 1/i
  wstar: 1
  df: [1.5, 3, 30]   # the variance is finite above 2
  noise_law: student(df)
  update: [sgd, clipped]
  eta: 0.01
  t: {from: 10, to: 5000, points: 15, scale: log}
figures:
  quantiles:
    y: risk_q50
    band: [risk_q1, risk_q99]
    colour: update
    panel: df
    xlabel: steps $t$
    ylabel: excess risk
    legend: {sgd: SGD, clipped: clipped SGD, df: degrees of freedom}
  paths:
    table: runs
    y: risk
    where: df == 1.5 and repeat <= 30
    group: repeat
    colour: update
    xlabel: steps $t$
    ylabel: excess risk
    legend: {sgd: SGD, clipped: clipped SGD}
