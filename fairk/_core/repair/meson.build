kernels += {'repair': [
  'coalitions',
  'radii',
  'supports',
  'sweep',
]}
