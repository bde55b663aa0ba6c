kernels += {'objectives': [
  'breathing',
  'cover',
  'hartigan',
  'lloyd',
  'quorums',
  'seeding',
  'swaps',
]}
