kernels += {'objectives': [
  'annealing',
  'breathing',
  'dominance',
  'hartigan',
  'lloyd',
  'penalties',
  'seeding',
  'swaps',
]}
