"""Numerical kernels on plain arrays. Import from the modules, so that only what is used loads."""
