# Tail averaging with d far above t, after Zou, Wu, Braverman, Gu and Kakade, "Benign Overfitting of Constant-Stepsize SGD for Linear Regression"
experiment: risk
title: One pass at a constant step, with and without averaging
repeats: 0
grid:
  sampling: fresh
  d: 1e6
  spectrum: [1/(i*log(i+1)^2), i^-2]
  wstar: 1/i
  eta: 0.25/trace
  average: [none, uniform, tail]
  horizon: [100, 300, 1e3, 3e3, 1e4, 3e4, 1e5]
  t: horizon
figures:
  averages:
    x: horizon
    y: exact_risk
    colour: average
    panel: spectrum
    ylabel: excess risk
