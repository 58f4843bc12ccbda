"""Scratch buffers that kernels can grow without the GIL, and that are freed with their owner."""

from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"could not allocate {size:,} bytes")


cdef void* allocate(size_t size) except NULL nogil:
    cdef void* block = malloc(max(size, <size_t> 1))
    if block == NULL:
        out_of_memory(size)
    return block


cdef class Buffers:
    """The base of classes that own scratch buffers. Only one thread may resize them at a time."""

    def __dealloc__(self):
        for index in range(self.n_buffers):
            free(self.buffers[index])

    cdef int reserve(self, void* pointer, size_t size) except -1 nogil:
        # `pointer` is the address of a pointer attribute. Gives that attribute at least `size`
        # bytes, keeping their contents, and returns whether the buffer grew.
        cdef int index = 0
        cdef void* block
        while index < self.n_buffers and self.pointers[index] != pointer:
            index += 1
        if index == MAX_BUFFERS:
            out_of_memory(size)
        if index == self.n_buffers:
            self.pointers[index] = pointer
            self.n_buffers += 1
        if size <= self.sizes[index]:
            return False
        block = realloc(self.buffers[index], size)
        if block == NULL:
            out_of_memory(size)
        self.buffers[index] = block
        self.sizes[index] = size
        memcpy(pointer, &block, sizeof(block))
        return True

    cdef int grow(self, void* pointer, size_t size) except -1 nogil:
        # For buffers that grow a little at a time. Doubling keeps the copying linear.
        if self.reserve(pointer, size):
            self.reserve(pointer, 2 * size)
        return 0

    cdef int reserve_zeroed(self, void* pointer, size_t size) except -1 nogil:
        # For buffers that are set back to zero after each use.
        if self.reserve(pointer, size):
            memset((<void**> pointer)[0], 0, size)
        return 0
