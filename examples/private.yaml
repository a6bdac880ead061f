# Private SGD against its clipping norm, after Abadi et al., "Deep Learning with Differential Privacy"
experiment: risk
title: Private SGD against its clipping norm
repeats: 128
updates:
  private: |
    g = mean(min(1, c/norm(grad(w)))*grad(w))
    w = w - eta*(g + sigma*c/batch*normal(d))
grid:
  sampling: fresh
  d: 20
  spectrum: 1/i
  wstar: 1/sqrt(i)
  noise_sd: 0.5
  batch: 32
  update: private
  sigma: [0, 1, 4]
  c: [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10, 20]
  eta: 0.1
  t: 1000
figures:
  clipping:
    x: c
    y: risk
    colour: sigma
    xlabel: clipping norm
    ylabel: excess risk
    legend: {sigma: $\sigma$}
