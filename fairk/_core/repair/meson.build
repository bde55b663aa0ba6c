kernels += {'repair': [
  'linearization',
  'projection',
  'quantiles',
  'separation',
  'sweep',
]}
