kernels += {'spectral': [
  'fisher',
  'mixture',
  'unimodality',
  'windows',
]}
