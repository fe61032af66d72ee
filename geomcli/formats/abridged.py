"""Outputs in which the author has replaced some text by `...`."""

ABRIDGED = "This output is abridged, and the new one is complete."


def match_pieces(pieces: list[str], text: str) -> bool:
    """Return whether `text` consists of `pieces` in order, with any text between them."""
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    offset, end = len(first), len(text) - len(last)
    if not text.startswith(first) or not text.endswith(last) or offset > end:
        return False
    for piece in middle:
        offset = text.find(piece, offset, end)
        if offset < 0:
            return False
        offset += len(piece)
    return True
