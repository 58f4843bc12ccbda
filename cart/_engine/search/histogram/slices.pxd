from cart._engine.search.histogram.histogram cimport Histograms


cdef class Slices(Histograms):
    pass
