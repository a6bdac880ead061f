channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - numba=0.68.0
  - scipy=1.18.1
  - jax=0.10.2
  - scikit-learn=1.9.1
