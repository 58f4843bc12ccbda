cdef enum:
    MAX_BLOCKS = 20


cdef class Workspace:
    cdef void* owners[MAX_BLOCKS]
    cdef void* blocks[MAX_BLOCKS]
    cdef size_t sizes[MAX_BLOCKS]
    cdef int n_blocks

    cdef int reserve(self, void* owner, size_t size) except -1 nogil
    cdef int reserve_zeroed(self, void* owner, size_t size) except -1 nogil


cdef void* allocate(size_t size) except NULL nogil
