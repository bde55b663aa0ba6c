kernels += {'audits': [
  'capture',
  'factors',
  'histogram_bounds',
  'histograms',
  'radius',
  'violations',
]}
