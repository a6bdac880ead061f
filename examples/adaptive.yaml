# Adam (Kingma and Ba), sign SGD (Bernstein et al.) and clipped SGD (Pascanu et al.) against SGD, each tuned
experiment: risk
title: Adaptive methods on a power law, each at its best step
repeats: 64
updates:
  adam: |
    g = grad(w)
    m = 0.9*m + 0.1*g
    v = 0.999*v + 0.001*g^2
    w = w - eta/(1 - 0.9^step)*m/(sqrt(v/(1 - 0.999^step)) + 1e-8)
  signed: |
    w = w - eta*sign(grad(w))
  clipped: |
    g = grad(w)
    w = w - eta*min(1, 0.3/norm(g))*g
grid:
  sampling: fresh
  d: 128
  spectrum: i^-2
  wstar: 1/sqrt(i)
  noise_sd: 0.3
  update: [sgd, adam, signed, clipped]
  eta: {from: 1e-4, to: 0.3, points: 15, scale: log}
  t: {from: 10, to: 1e4, points: 13, scale: log}
figures:
  tuned:
    y: risk
    best: {over: eta}
    colour: update
    xlabel: steps $t$
    ylabel: excess risk at the best step size
    legend: {sgd: SGD, adam: Adam, signed: sign SGD, clipped: clipped SGD}
