kernels += {'geometry': [
  'distances',
  'snapping',
  'strips',
  'tree',
]}
