"""The operations that differ between operating systems.

`posix.py` and `windows.py` export the same names. `worker/windows.py` runs inside a chapter's process.
"""

import sys

if sys.platform == "win32":
    from geomcli.core.system.windows import *  # noqa: F403
else:
    from geomcli.core.system.posix import *  # noqa: F403
