"""The names of the files and directories that geomcli keeps in a book."""

CONFIG_NAME = "chapters.toml"
GOLDEN_DIRECTORY = "golden"
STATE_DIRECTORY = ".geomcli"
CACHE_DIRECTORY = "cache"  # in STATE_DIRECTORY
LOCK_NAME = "geomcli.lock"
STALE_LIST_NAME = "stale-prose.toml"
BASELINE_NAME = "geomcli-baseline.toml"
RESERVED_NAMES = LOCK_NAME, STALE_LIST_NAME, BASELINE_NAME
