"""Records what each saved matplotlib figure shows. It runs in the book's interpreter.

`worker/startup` loads it by path, so its modules use only relative imports of each other.
"""
