"""The exact search of large nodes, through histograms."""
