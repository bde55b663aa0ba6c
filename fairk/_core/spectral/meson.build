kernels += {'spectral': [
  'bisection',
  'centering',
  'evidence',
  'fisher',
  'linkage',
  'merging',
  'mixture',
  'unimodality',
  'valleys',
  'windows',
]}
