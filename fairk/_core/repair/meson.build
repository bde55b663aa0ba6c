kernels += {'repair': [
  'pulling',
  'quantiles',
  'separation',
  'steering',
]}
