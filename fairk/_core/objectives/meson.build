kernels += {'objectives': [
  'breathing',
  'earnings',
  'hartigan',
  'lloyd',
  'penalties',
  'prices',
  'seeding',
  'swaps',
]}
