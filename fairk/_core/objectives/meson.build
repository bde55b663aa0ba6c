kernels += {'objectives': [
  'cover',
  'lloyd',
  'quorums',
  'seeding',
  'swaps',
]}
