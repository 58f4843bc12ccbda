# Types and compiler hints that every kernel uses.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define cart_prefetch(address) __builtin_prefetch(address)
    #define cart_rarely(condition) __builtin_expect(!!(condition), 0)
    #else
    #define cart_prefetch(address) ((void) 0)
    #define cart_rarely(condition) (condition)
    #endif

    static inline Py_ssize_t cart_either(Py_ssize_t side, Py_ssize_t if_zero, Py_ssize_t if_one) {
    #if defined(__GNUC__) && defined(__x86_64__)
        __asm__("test %1, %1; cmovnz %2, %0" : "+r"(if_zero) : "r"(side), "r"(if_one) : "cc");
        return if_zero;
    #else
        return if_zero ^ ((if_zero ^ if_one) & -side);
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
    # Never a branch, which would guess wrong half the time. `side` is 0 or 1.
    Py_ssize_t either "cart_either"(
        Py_ssize_t side, Py_ssize_t if_zero, Py_ssize_t if_one
    ) noexcept nogil

    # As a return type: compile the function for AVX2 too, and choose when the module loads.
    ctypedef void vectorised_void "cart_vectorised_void"

    # A worker's item of a list, to be cast to its class. Borrowed, so it needs no GIL.
    void* member "PyList_GET_ITEM"(list members, int worker) noexcept nogil


ctypedef Py_ssize_t intp


cdef inline intp parts_of(intp total, intp part) noexcept nogil:
    return (total + part - 1) // part


cdef inline double larger(double first, double second) noexcept nogil:
    # One instruction, unlike fmax. A NaN in `first` gives `second`.
    return first if first > second else second


cdef inline double smaller(double first, double second) noexcept nogil:
    return first if first < second else second
