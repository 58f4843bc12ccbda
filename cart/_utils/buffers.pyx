"""Scratch memory that kernels can grow without the GIL and that is freed with its owner."""

from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"could not allocate {size:,} bytes")


cdef void* allocate(size_t size) except NULL nogil:
    cdef void* block = malloc(max(size, <size_t> 1))
    if block == NULL:
        out_of_memory(size)
    return block


cdef class Workspace:
    """Base of the classes that hold scratch arrays. One thread resizes them at a time."""

    def __dealloc__(self):
        for index in range(self.n_blocks):
            free(self.blocks[index])

    cdef int reserve(self, void* owner, size_t size) except -1 nogil:
        # Makes the pointer at `owner` address at least `size` bytes, keeping their contents.
        # Returns whether the block grew.
        cdef int index = 0
        cdef void* block
        while index < self.n_blocks and self.owners[index] != owner:
            index += 1
        if index == MAX_BLOCKS:
            out_of_memory(size)
        if index == self.n_blocks:
            self.owners[index] = owner
            self.n_blocks += 1
        if size <= self.sizes[index]:
            return False
        block = realloc(self.blocks[index], size)
        if block == NULL:
            out_of_memory(size)
        self.blocks[index] = block
        self.sizes[index] = size
        memcpy(owner, &block, sizeof(block))
        return True

    cdef int reserve_zeroed(self, void* owner, size_t size) except -1 nogil:
        # For arrays that their users leave all zero.
        if self.reserve(owner, size):
            memset((<void**> owner)[0], 0, size)
        return 0
