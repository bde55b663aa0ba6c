kernels += {'counting': [
  'counter',
  'fairness',
  'float_filter',
  'index',
  'matrix_filter',
  'reaches',
  'samples',
  'sparse_columns',
]}
