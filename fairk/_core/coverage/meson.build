kernels += {'coverage': [
  'annealing',
  'dominance',
  'greedy',
  'reach',
]}
