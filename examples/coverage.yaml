# The coverage of a 95% interval around the averaged iterate, after Polyak and Juditsky, "Acceleration of Stochastic Approximation by Averaging"
experiment: risk
title: How often the limit law's 95% interval holds w*
repeats: 2000
measures:
  # In the limit, coordinate i of the average is normal around w*, with the variance noise_sd^2/(t*spectrum).
  covered: abs(result - wstar) < 1.96*noise_sd/sqrt(step*spectrum)
grid:
  sampling: fresh
  d: 4
  spectrum: 1/i^2
  wstar: 1
  noise_sd: 1
  eta: 0.5
  schedule: step^-0.55
  average: uniform
  t: {from: 10, to: 1e5, points: 13, scale: log}
figures:
  coverage:
    table: coordinates
    y: covered
    colour: i
    yscale: linear
    guides: [0.95]
    ylabel: share of runs covered
    xlabel: steps $t$
    legend: {i: coordinate}
