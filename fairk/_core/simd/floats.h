/* What the float32 tiles share: vectors, and the operations that differ between instruction sets. */
#include <float.h>
#include <math.h>
#include <stddef.h>
#include "screen.h"

#define LANES (VECTOR_BYTES / 4)
#define UNROLLED _Pragma("GCC unroll 8")
typedef float floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

static const int32_t COUNTING[BLOCK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE floats spread(float value) { return value - (floats){0}; }
INLINE floats choose(ints mask, floats yes, floats no) { return (floats)((mask & (ints)yes) | (~mask & (ints)no)); }

#if VECTOR_BYTES == 64
#include <immintrin.h>
INLINE floats multiply_add(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE floats larger(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE floats smaller(floats a, floats b) { return _mm512_min_ps(a, b); }
INLINE floats roots(floats a) { return _mm512_sqrt_ps(a); }
INLINE int32_t sum_lanes(ints a) { return _mm512_reduce_add_epi32((__m512i)a); }
INLINE uint64_t bits_at_most(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); } /* one for each lane */
INLINE ints add_if_both(ints total, ints weight, floats a, floats above_a, floats b, floats above_b) {
    __mmask16 both = _mm512_mask_cmp_ps_mask(_mm512_cmp_ps_mask(a, above_a, _CMP_LE_OQ), b, above_b, _CMP_LE_OQ);
    return (ints)_mm512_mask_add_epi32((__m512i)total, both, (__m512i)total, (__m512i)weight);
}
#else
#if VECTOR_BYTES == 32
#include <immintrin.h>
INLINE floats multiply_add(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE floats smaller(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats roots(floats a) { return _mm256_sqrt_ps(a); }
INLINE int32_t sum_lanes(ints a) {
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128((__m256i)a), _mm256_extracti128_si256((__m256i)a, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(two) + _mm_extract_epi32(two, 1);
}
INLINE uint64_t bits_at_most(floats a, floats b) { return _mm256_movemask_ps((__m256)(a <= b)); }
#else
INLINE floats multiply_add(floats a, floats b, floats c) { return a * b + c; }
INLINE floats larger(floats a, floats b) { return choose(a > b, a, b); }
INLINE floats smaller(floats a, floats b) { return choose(a < b, a, b); }
INLINE floats roots(floats a) { return (floats){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
INLINE int32_t sum_lanes(ints a) { return a[0] + a[1] + a[2] + a[3]; }
INLINE uint64_t bits_at_most(floats a, floats b) {
    ints bits = (a <= b) & (ints){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}
#endif
INLINE ints add_if_both(ints total, ints weight, floats a, floats above_a, floats b, floats above_b) {
    return total + (weight & (a <= above_a) & (b <= above_b));
}
#endif
