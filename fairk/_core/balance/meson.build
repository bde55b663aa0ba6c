kernels += {'balance': [
  'chains',
  'knapsack',
  'pricing',
  'shortlists',
  'transport',
]}
