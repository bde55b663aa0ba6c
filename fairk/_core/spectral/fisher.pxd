from libc.stdint cimport int64_t

from fairk._core.spectral.settings cimport BINS

cdef struct Groups:
    const double* points  # row by row: the first group, the second, and then any other points
    int d
    int64_t split  # where the second group starts
    int64_t stop  # where it ends
    int64_t count  # of all the rows

cdef struct Histograms:
    double[3][BINS] counts  # of each group, and of the other points that lie between them and near the line
    double left, border, right  # the positions, in bins, of the first mean, the border and the second mean
    double width  # of a bin, in the groups' root-mean-square spread

cdef bint fill_histograms(const Groups* groups, double* positions, Histograms* found) noexcept nogil
