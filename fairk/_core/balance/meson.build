kernels += {'balance': [
  'exchange',
  'pricing',
  'rebalance',
  'shortlists',
  'transport',
]}
