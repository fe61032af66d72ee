"""The phases of a check: parse, execute, compare, plan and apply. `verify` ends after compare."""
