kernels += {'objectives': [
  'breathing',
  'hartigan',
  'lloyd',
  'penalties',
  'seeding',
  'swaps',
]}
