cdef enum:
    MAX_BUFFERS = 16


cdef class Buffers:
    cdef void* pointers[MAX_BUFFERS]
    cdef void* buffers[MAX_BUFFERS]
    cdef size_t sizes[MAX_BUFFERS]
    cdef int n_buffers

    cdef int reserve(self, void* pointer, size_t size) except -1 nogil
    cdef int grow(self, void* pointer, size_t size) except -1 nogil
    cdef int reserve_zeroed(self, void* pointer, size_t size) except -1 nogil


cdef void* allocate(size_t size) except NULL nogil
