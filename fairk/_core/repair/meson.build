kernels += {'repair': [
  'linearization',
  'projection',
  'quantiles',
  'separation',
]}
