"""SHA-256 digests, in hexadecimal."""

lazy import hashlib


def compute_digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def compute_value_digest(value: object, length: int = 32) -> str:
    """`value` must have a deterministic `repr`."""
    return f"{compute_digest(ascii(value).encode()):.{length}}"
