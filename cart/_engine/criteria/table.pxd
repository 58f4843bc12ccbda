from cart._engine.criteria.criterion cimport Criterion


cdef const Criterion* criterion_named(name) except NULL
