kernels += {'runtime': [
  'control',
  'selection',
]}
