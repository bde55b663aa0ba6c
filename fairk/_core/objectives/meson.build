kernels += {'objectives': [
  'cover',
  'lloyd',
  'seeding',
  'swaps',
]}
