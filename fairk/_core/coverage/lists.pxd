# Which sites cover which points, as a sparse matrix with no values.
from libc.stdint cimport int32_t, int64_t

from fairk._core.geometry.sparse cimport Compressed


cdef inline Compressed lists_of(const int64_t[::1] starts, const int32_t[::1] indices) noexcept:
    """The lines of a SciPy CSR or CSC array that has some entry. The caller keeps both arrays alive."""
    return Compressed(starts=&starts[0], indices=&indices[0], values=NULL, single=False)
