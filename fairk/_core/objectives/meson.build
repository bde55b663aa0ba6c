kernels += {'objectives': [
  'cover',
  'hartigan',
  'lloyd',
  'quorums',
  'seeding',
  'swaps',
]}
