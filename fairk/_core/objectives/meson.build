kernels += {'objectives': [
  'annealing',
  'breathing',
  'cover',
  'dominance',
  'hartigan',
  'lloyd',
  'quorums',
  'seeding',
  'swaps',
]}
