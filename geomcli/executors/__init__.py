"""Runs a program and returns the result of each step. `pool.py` has the interface and the registry."""
