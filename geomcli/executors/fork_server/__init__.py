"""Warm starts: each chapter is forked from a server that has already imported its libraries."""
