experiment: risk
repeats: 16384
updates:
  langevin: w = w - eta*grad(w) + sqrt(2*eta*temperature)*normal(d)
grid:
  sampling: fresh
  d: 4
  spectrum: i^-2
  wstar: 1/i
  update: langevin
  temperature: 0.01
  eta: [0.025, 0.05, 0.1, 0.2]
  t: {from: 1, to: 1e4, points: 21, scale: log}
