"""`--changed`: reuses the run of a chapter whose inputs are those of an earlier pass."""
