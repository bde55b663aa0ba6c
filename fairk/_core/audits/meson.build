kernels += {'audits': [
  'approvals',
  'capture',
  'cells',
  'classes',
  'factors',
  'flow',
  'histogram_bounds',
  'histograms',
  'radius',
  'shortfall',
  'unrouted',
  'violations',
]}
