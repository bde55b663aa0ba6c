kernels += {'geometry': [
  'distances',
  'scale',
  'snapping',
  'sphere',
  'splits',
  'strips',
  'tables',
  'tree',
]}
