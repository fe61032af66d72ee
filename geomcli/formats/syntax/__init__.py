"""Turns text into blocks, and writes lines back into them. It creates no steps or snapshots."""
