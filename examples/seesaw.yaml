# A growing batch against a falling step, after Meterez et al., "Seesaw: Accelerating Training by Balancing Learning Rate and Batch Size Scheduling"
experiment: risk
title: Doubling the batch in place of halving the step
repeats: 0
grid:
  sampling: fresh
  d: 1000
  spectrum: i^-2
  wstar: 1/i
  eta: 0.2
  t: {from: 256, to: 6144, step: 256}
cases:
  # Each has six phases of 4096 samples.
  - label: constant
    batch: 4
  - label: falling step
    batch: 4
    schedule: 2^-floor((step - 1)/1024)
  - label: growing batch
    batch: 4*2^floor(log2(2048/(2049 - step)))   # the phases have 1024, 512, ..., 32 steps
    t: [{from: 256, to: 1536, step: 128}, {from: 1600, to: 1920, step: 32}, {from: 1936, to: 2016, step: 8}]
figures:
  samples:
    x: samples
    y: exact_risk
    colour: label
    xscale: linear
    ylabel: excess risk
  steps:
    y: exact_risk
    colour: label
    xscale: linear
    xlabel: steps $t$
    ylabel: excess risk
