"""The same exact tree from Dask collections. Only this package imports Dask."""
