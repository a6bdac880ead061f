# Schedules at their best step against the horizon, after Ge, Kakade, Kidambi and Netrapalli, "The Step Decay Schedule"
experiment: risk
title: The last iterate under six schedules
repeats: 0
grid:
  sampling: fresh
  d: 1e4
  spectrum: i^-2
  wstar: 1/i
  schedule: [constant, 1/sqrt(step), linear, cosine, wsd, halving]
  horizon: [30, 100, 300, 1e3, 3e3, 1e4, 3e4]
  eta: [5e-4, 0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5]
  t: horizon
figures:
  tuned:
    x: horizon
    y: exact_risk
    best: {over: eta}
    colour: schedule
    ylabel: excess risk at the best step size
  steps:
    x: horizon
    y: eta
    best: {over: eta, by: exact_risk}
    colour: schedule
    ylabel: best step size $\eta$
