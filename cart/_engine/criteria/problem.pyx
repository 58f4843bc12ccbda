"""Makes the Criterion enum of _problem.pxd visible to Python."""
