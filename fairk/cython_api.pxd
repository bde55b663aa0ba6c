# fairk for other Cython modules: `from fairk cimport cython_api`.
# The manual's page "Calling fairk from your package" has an example.
#
# No function needs the GIL. Arrays are C-contiguous. Each function returns OK or an error code, and on an error
# its outputs mean nothing. Threads may share an instance. `workers` is a thread count of at least 1.

cdef enum:
    OK = 0
    NO_MEMORY = -1
    BAD_ARGUMENT = 1  # a NULL pointer, or a size, k, metric, centre count or thread count out of range
    BAD_POINTS = 2  # NaN, inf, over 1e100 or underflowing; a zero row or a latitude out of range; a negative entry
    BAD_CANDIDATES = 3
    BAD_WEIGHTS = 4  # NaN, inf, negative or all zero
    BAD_CENTERS = 5  # as BAD_POINTS, or an index that is no candidate
    BAD_DISTANCES = 6  # NaN or negative
    NO_POINT_DISTANCES = 7  # the discrepancy or individual factor of a matrix that is not square with a zero diagonal

cdef enum:
    EUCLIDEAN = 0
    MANHATTAN = 1
    CHEBYSHEV = 2
    ANGULAR = 3
    GREAT_CIRCLE = 4
    HAVERSINE = 5

ctypedef void* Instance

cdef struct ProportionalAudit:  # with a shortfall of 0 there is no witness, and the fields are 0, 0, 0, -1 and inf
    long long shortfall
    long long deserved  # the coalition's share of the k centres, rounded down
    long long received  # the centres within the radius of some member
    long long candidate  # every member is within the radius of it
    double radius

cdef struct DiscrepancyAudit:  # with a discrepancy of 0 there is no witness, and the fields are 0, 0, 0, -1 and inf
    long long discrepancy
    long long due  # the ball's share of the k centres, rounded down
    long long inside  # the centres in the ball
    long long candidate  # at the middle of the ball
    double radius

# n x d points, m x d candidates (NULL for the points) and n weights (NULL for ones). All are copied.
cdef int instance_new(const double* points, long long n, long long d, const double* candidates, long long m,
                      const double* weights, int metric, Instance* out) noexcept nogil

# An n x m matrix of distances, which is read in place and must outlive the instance.
cdef int instance_from_matrix(const double* matrix, long long n, long long m, const double* weights,
                              Instance* out) noexcept nogil

cdef void instance_free(Instance instance) noexcept nogil

# Each point's nearest centre (the earliest on a tie, -1 for none) and its distance, for count x d coordinates.
# As in Python, a centre that is no candidate but within rounding of a point lies on it. Not for a matrix.
cdef int nearest(Instance instance, const double* centers, long long count, int workers, long long* labels,
                 double* distances) noexcept nogil

# The same, for centres that are given as candidate indices.
cdef int nearest_candidate(Instance instance, const long long* centers, long long count, int workers,
                           long long* labels, double* distances) noexcept nogil

# The shortfall of centres that are given as for `nearest`, with its witness. It takes up to 4,000 centres and a k of up
# to a million. `members` is NULL, or n flags that are set for the coalition.
cdef int audit_proportional(Instance instance, const double* centers, long long count, long long k, int workers,
                            ProportionalAudit* out, unsigned char* members) noexcept nogil

# The same, for centres that are given as candidate indices.
cdef int audit_proportional_candidates(Instance instance, const long long* centers, long long count, long long k,
                                       int workers, ProportionalAudit* out, unsigned char* members) noexcept nogil

# The discrepancy of centres that are given as for `nearest`, with its witness. It takes a k of up to a million.
# `members` is NULL, or n flags that are set for the ball's points of positive weight.
cdef int audit_discrepancy(Instance instance, const double* centers, long long count, long long k, int workers,
                           DiscrepancyAudit* out, unsigned char* members) noexcept nogil

# The same, for centres that are given as candidate indices.
cdef int audit_discrepancy_candidates(Instance instance, const long long* centers, long long count, long long k,
                                      int workers, DiscrepancyAudit* out, unsigned char* members) noexcept nogil

# Below, `distances` holds each point's distance to its centre, from `nearest` or from an assignment of your own.

# `distances` are to the fixed centres, or NULL if there are none. `opened` has room for min(k, m) indices.
cdef int greedy_capture(Instance instance, const double* distances, long long k, int workers, long long* opened,
                        long long* count) noexcept nogil

# `candidate` is -1 if alpha is 1. `members` is NULL, or n flags that are set for the coalition.
cdef int audit_core(Instance instance, const double* distances, long long k, int workers, double* alpha,
                    long long* candidate, unsigned char* members) noexcept nogil

# `candidate` is -1, and `radius` inf, if justified representation is satisfied.
cdef int audit_jr(Instance instance, const double* distances, long long k, int workers, long long* candidate,
                  double* radius, unsigned char* members) noexcept nogil

cdef int audit_individual(Instance instance, const double* distances, long long k, int workers, double* alpha,
                          long long* point, double* radius) noexcept nogil
