kernels += {'objectives': [
  'breathing',
  'earnings',
  'lloyd',
  'penalties',
  'prices',
  'seeding',
  'swaps',
]}
