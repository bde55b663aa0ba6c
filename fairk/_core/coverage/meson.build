kernels += {'coverage': [
  'annealing',
  'dominance',
  'fractions',
  'greedy',
  'reach',
]}
