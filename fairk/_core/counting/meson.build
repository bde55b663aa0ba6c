kernels += {'counting': [
  'counter',
  'float_filter',
  'index',
  'matrix_filter',
  'reaches',
]}
