"""Find and check the quotations and citations of a manuscript.

An incorrect rewrite is worse than a missed match, which is worse than asking the author.
"""
