# AdaGrad-Norm's step size and risk, with 10 and 90% quantiles, after Collins-Woodfin and others, "The High Line"
experiment: risk
title: AdaGrad-Norm's runs concentrate as the dimension grows
repeats: 1000
updates:
  adagrad: |
    g = grad(w)
    total = total + dot(g, g)/d^2
    w = w - eta/d*g/sqrt(1 + total)
measures:
  step_size: eta/sqrt(1 + total)
quantiles: [0.1, 0.5, 0.9]
grid:
  sampling: fresh
  d: [16, 256]
  spectrum: 1
  wstar: 1/sqrt(d)
  noise_sd: [0, 1]
  update: adagrad
  eta: 2.5
  t: {from: d/8, to: 6*d, points: 22, scale: log}
figures:
  step-size:
    x: t/d
    y: step_size_q50
    band: [step_size_q10, step_size_q90]
    colour: d
    panel: noise_sd
    yscale: linear
    xlabel: $t$/$d$
    ylabel: step size times $d$
    legend: {d: $d$, noise_sd: noise}
  risk:
    x: t/d
    y: risk_q50
    band: [risk_q10, risk_q90]
    colour: d
    panel: noise_sd
    xlabel: $t$/$d$
    ylabel: excess risk
    legend: {d: $d$, noise_sd: noise}
