"""The code that runs inside a chapter's process, in the book's interpreter (Python 3.9 or newer).

It uses only the standard library, and relative imports because `start` loads it under a private name.
It avoids `typing`, `ast` and `socket`, whose import would add 10% to a short `verify`.
"""
