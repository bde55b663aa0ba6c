kernels += {'spectral': [
  'bisection',
  'centering',
  'evidence',
  'fisher',
  'linkage',
  'merging',
  'mixture',
  'projections',
  'unimodality',
  'valleys',
]}
