kernels += {'geometry': [
  'distances',
  'scale',
  'site_filter',
  'snapping',
  'sphere',
  'splits',
  'strips',
  'tables',
  'tree',
]}
