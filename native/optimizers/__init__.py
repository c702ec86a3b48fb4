"""Optimizer kernels, one to a module.

Each is a plain loop that gets its costs from `meter.evaluate`. It returns when that says that the
search is over, or when it has converged; restarts are the caller's choice.
"""
