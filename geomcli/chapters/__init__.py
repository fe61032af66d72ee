"""The built-in chapters. Each separates computation, text output (`report`) and figures (`drawing`)."""

# The fork server preloads only leading imports, and every chapter needs numpy.
import numpy  # noqa: F401
