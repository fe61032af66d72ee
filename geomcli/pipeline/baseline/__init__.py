"""Known failures: their fingerprints, and the runs that record them."""
