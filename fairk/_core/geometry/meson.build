kernels += {'geometry': [
  'distances',
  'snapping',
  'splits',
  'strips',
  'tables',
  'tree',
]}
