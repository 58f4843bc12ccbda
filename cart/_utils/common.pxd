# Types, constants and compiler hints that every kernel uses.

from libc.stdint cimport uint64_t

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define cart_prefetch(address) __builtin_prefetch(address)
    #define cart_rarely(condition) __builtin_expect(!!(condition), 0)
    #define cart_inlined_void __attribute__((always_inline)) void
    #else
    #define cart_prefetch(address) ((void) 0)
    #define cart_rarely(condition) (condition)
    #define cart_inlined_void void
    #endif

    static inline Py_ssize_t cart_select(Py_ssize_t bit, Py_ssize_t if_one, Py_ssize_t if_zero) {
    #if defined(__GNUC__) && defined(__x86_64__)
        __asm__("test %1, %1; cmovnz %2, %0" : "+r"(if_zero) : "r"(bit), "r"(if_one) : "cc");
        return if_zero;
    #else
        return if_zero ^ ((if_zero ^ if_one) & -bit);
    #endif
    }

    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define cart_vectorised_void __attribute__((target_clones("avx2", "default"))) void
    #else
    #define cart_vectorised_void void
    #endif
    """
    void prefetch "cart_prefetch"(const void* address) noexcept nogil
    bint rarely "cart_rarely"(bint condition) noexcept nogil
    # Like np.where, with no branch to be mispredicted half the time. `bit` is 0 or 1.
    Py_ssize_t select "cart_select"(
        Py_ssize_t bit, Py_ssize_t if_one, Py_ssize_t if_zero
    ) noexcept nogil

    # As a return type: also compile the function for AVX2, and choose when the module loads.
    # Other modules cannot call such a function.
    ctypedef void vectorised_void "cart_vectorised_void"
    # As a return type: always inline the function, so that constant arguments specialise it.
    ctypedef void inlined_void "cart_inlined_void"

    # Two numbers tie when they differ by less than this fraction of their scale.
    const double TIE_TOLERANCE "0x1p-40"

ctypedef Py_ssize_t intp

cdef enum:
    CACHE_LINE = 64


cdef inline intp ceil_divide(intp total, intp divisor) noexcept nogil:
    return (total + divisor - 1) // divisor


cdef inline double larger(double first, double second) noexcept nogil:
    # This is one instruction, unlike fmax. A NaN in `first` gives `second`.
    return first if first > second else second


cdef inline double smaller(double first, double second) noexcept nogil:
    return first if first < second else second


cdef inline uint64_t hash_bits(uint64_t bits) noexcept nogil:
    # The mixing function of SplitMix64.
    bits += 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)
