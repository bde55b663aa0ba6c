from fairk._core.spectral.fisher cimport Groups, Histograms

cdef struct Test:
    double evidence  # positive for two clusters
    double gaussian_evidence  # the same, if one cluster could only be a Gaussian
    double gap  # between the means, in the groups' root-mean-square spread on the line

cdef Test test_groups(const Groups* groups, double* positions, Histograms* found, bint in_full) noexcept nogil
