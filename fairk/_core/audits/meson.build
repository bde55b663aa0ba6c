kernels += {'audits': [
  'approvals',
  'capture',
  'classes',
  'factors',
  'flow',
  'groups',
  'histogram_bounds',
  'histograms',
  'radius',
  'shortfall',
  'unrouted',
  'violations',
]}
