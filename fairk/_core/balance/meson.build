kernels += {'balance': [
  'pricing',
  'rebalance',
  'transport',
]}
