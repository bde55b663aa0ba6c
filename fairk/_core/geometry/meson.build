kernels += {'geometry': [
  'distances',
  'snapping',
  'splits',
  'strips',
  'tree',
]}
