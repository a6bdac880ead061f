experiment: risk
repeats: 2048
updates:
  private: w = w - eta*(mean(min(1, c/norm(grad(w)))*grad(w)) + sigma*c/batch*normal(d))
grid:
  sampling: fresh
  d: 20
  spectrum: i^-2
  wstar: 1/i
  batch: 32
  update: private
  c: 1
  sigma: 1
  eta: [0.025, 0.05, 0.1, 0.2]
  t: {from: 1, to: 1000, points: 21, scale: log}
