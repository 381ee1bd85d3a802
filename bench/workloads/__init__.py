"""The problems that people bring to an eigensolver, built with SciPy and without bjd.

A workload is a function of a size and a seed, which catalogue.py lists. Published times rest on
these very matrices, down to the order in which their random numbers are drawn.
"""
