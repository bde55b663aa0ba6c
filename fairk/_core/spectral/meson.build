kernels += {'spectral': [
  'centering',
  'fisher',
  'mixture',
  'unimodality',
  'windows',
]}
