# Exact curves of DANA (Ferbach et al.), accelerated SGD (Jain et al.) and schedule-free SGD (Defazio et al.)
experiment: risk
title: Three linear methods against SGD, each at its best step
repeats: 0
updates:
  # Ferbach, Everett, Gidel, Paquette and Paquette, "Dimension-adapted Momentum Outscales SGD"
  dana: |
    g = grad(w)
    m = (1 - 4/(3 + step))*m + g
    w = w - eta*g - 0.2*eta*step^-0.5*m
  # Jain, Kakade, Kidambi, Netrapalli and Sidford, "Accelerating Stochastic Gradient Descent"
  asgd: |
    u = 0.995*w + 0.005*v
    g = grad(u)
    w = u - eta*g
    v = 0.005*u + 0.995*v - 10*eta*g
  # Defazio, Yang, Mehta, Mishchenko, Khaled and Cutkosky, "The Road Less Scheduled"
  schedule_free: |
    z = z - eta*grad(0.1*z + 0.9*w)
    w = (1 - 1/step)*w + z/step
grid:
  sampling: fresh
  d: 1e4
  spectrum: i^-2
  wstar: 1/sqrt(i)
  noise_sd: 0.01
  update: [sgd, dana, asgd, schedule_free]
  eta: [0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6]
  t: {from: 10, to: 3e4, points: 15, scale: log}
figures:
  tuned:
    y: exact_risk
    best: {over: eta, show: true}
    colour: update
    xlabel: steps $t$
    ylabel: excess risk at the best step size
    legend: {sgd: SGD, dana: DANA, asgd: accelerated SGD, schedule_free: schedule-free}
