"""The limits that docs/your-book.md states."""

MIB = 1 << 20

DEFAULT_TIMEOUT_SECONDS = 600
MAX_TIMEOUT_SECONDS = 7 * 24 * 3600
MAX_OUTPUT_BYTES = 100 * MIB  # of a chapter's output, a golden or a declared file
MAX_LINE_COUNT = 5_000_000
MAX_STDERR_BYTES = 64 << 10  # The end is kept.
MAX_CONFIG_BYTES = 4 * MIB
MAX_DOCUMENT_BYTES = 16 * MIB
MAX_NOTEBOOK_BYTES = 256 * MIB  # of the file, and of all that one run displays
MAX_MARKDOWN_DEPTH = 100
MAX_TEXT_BYTES = 64 * MIB
MAX_SCANNED_SOURCE_BYTES = 4 * MIB  # A larger source starts fresh.
MAX_WORKSPACE_BYTES = 2048 * MIB
MAX_WORKSPACE_ENTRIES = 100_000
MAX_FRAME_PIXELS = 80_000_000  # of a still image, or of one frame
MAX_IMAGE_PIXELS = 500_000_000  # summed over frames, rendered pages and embedded images
MAX_FRAME_COUNT = 10_000
MAX_SVG_BYTES = 64 * MIB
MAX_SVG_DEPTH = 200
