kernels += {'spectral': [
  'bisection',
  'centering',
  'fisher',
  'mixture',
  'unimodality',
  'valleys',
  'windows',
]}
