"""Loops over the bytes of large text files.

Each does what is usual, and leaves the rest to its caller, which has Python's own `float` and the
words for a fault.
"""
