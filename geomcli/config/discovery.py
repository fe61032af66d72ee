"""Finds the chapters.toml that a command uses."""

import os

from geomcli.core.errors import UsageError
from geomcli.core.file_names import CONFIG_NAME
from geomcli.core.paths import PACKAGE_DIRECTORY, find_directory_with

BUILTIN_DIRECTORY = os.path.join(PACKAGE_DIRECTORY, "builtin")


def find_builtin_config() -> str:
    """Return the wheel's copy or, in a checkout or an editable install, the checkout's file."""
    packaged = os.path.join(BUILTIN_DIRECTORY, CONFIG_NAME)
    return (
        packaged
        if os.path.exists(packaged)
        else os.path.join(os.path.dirname(PACKAGE_DIRECTORY), CONFIG_NAME)
    )


def find_named_config(path: str) -> str:
    config = os.path.join(path, CONFIG_NAME) if os.path.isdir(path) else path
    if not os.path.exists(config):
        raise UsageError(f"--book: {config} does not exist. Name a {CONFIG_NAME} or its directory.")
    return config


def find_nearest_config() -> str | None:
    directory = find_directory_with(CONFIG_NAME, os.getcwd())
    return os.path.join(directory, CONFIG_NAME) if directory else None


def is_packaged_book(root: str) -> bool:
    """The wheel's copy of the built-in book has neither its figures nor its sources."""
    return root == os.path.realpath(BUILTIN_DIRECTORY)


def is_installed(root: str) -> bool:
    return is_packaged_book(root) or "site-packages" in root.split(os.sep)


def require_writable_book(command: str, root: str) -> None:
    if is_installed(root):
        raise UsageError(
            f"{command} never writes into an installed package. Work in a clone, or run `geomcli init`."
        )
