# The early steps of compute-optimal, simulated: risk should lie on exact_risk
experiment: risk
title: Random features, simulated beside their exact curves
model: random-features
seed: 1
datasets: 4
repeats: 50
grid:
  sampling: fresh
  d: [25, 50, 100, 200, 400, 800]
  latent: 4*d
  spectrum: i^-1.4
  wstar: i^-0.7
  noise_sd: 0
  eta: 0.5/trace
  t: {from: 1e3/d, to: 1e6/d, points: 25, scale: log}
figures:
  check:
    x: t*d
    y: [risk, exact_risk]
    colour: d
    xlabel: flops
    ylabel: excess risk
    legend: {d: $d$, risk: estimate, exact_risk: exact}
