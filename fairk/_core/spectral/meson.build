kernels += {'spectral': [
  'fisher',
  'mixture',
  'valley',
  'windows',
]}
