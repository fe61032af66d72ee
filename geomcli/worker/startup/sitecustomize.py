"""Runs at the start of a chapter's interpreter and its children, which have this directory on PYTHONPATH."""

import os
import sys

workspace = __import__("_geomcli_workspace")
workspace.install_startup_hooks()
if "GEOMCLI_WORKSPACE" in os.environ:
    workspace.unload_book_modules()
del sys.modules["_geomcli_workspace"], sys.modules["sitecustomize"]
# Run the interpreter's own sitecustomize. If there is none, `site` ignores the ImportError.
__import__("sitecustomize")
