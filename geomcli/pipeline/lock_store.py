"""The lock of a book, as one command sees it: with conflicts resolved and an old stale list migrated."""

import os
from collections.abc import Callable, Mapping

from geomcli.core import limits
from geomcli.core.diagnostics import Location, OutdatedLock
from geomcli.core.edits import Change, delete_file
from geomcli.core.file_names import LOCK_NAME, STALE_LIST_NAME
from geomcli.core.lock import Binding, BindingKey, Lock
from geomcli.core.source_text import read_file
from geomcli.storage.lockfile import LockFile, read_lock_file
lazy from geomcli.pipeline.prose.migration import migrate_stale_list
lazy from geomcli.pipeline.prose.texts import TextLibrary


class LockStore:
    def __init__(self, root: str, get_library: Callable[[], TextLibrary]) -> None:
        self.root = root
        self.get_library = get_library
        self.lock_file: LockFile = read_lock_file(root)
        self.reload()

    def reload(self) -> None:
        """Read the files again: another command may have changed them."""
        self.lock_file = read_lock_file(self.root, self.lock_file)
        self.stale_list = read_file(os.path.join(self.root, STALE_LIST_NAME), limits.MAX_TEXT_BYTES)
        self.lock: Lock = self.lock_file.lock
        if self.stale_list.text is not None:
            self.lock = self.lock.add_bindings(migrate_stale_list(self.stale_list, self.get_library()))

    def add_bindings(self, bindings: Mapping[BindingKey, Binding]) -> bool:
        """Extend `self.lock` until the next `reload`. Return whether anything was missing."""
        known = self.lock.bindings
        missing = [
            (key, new)
            for key, new in bindings.items()
            if key not in known or known[key].merge(new) != known[key]
        ]
        if missing:
            self.lock = self.lock.add_bindings(missing)
        return bool(missing)

    def list_diagnostics(self) -> list[OutdatedLock]:
        diagnostics = []
        if self.lock_file.has_conflicts:
            diagnostics.append(
                OutdatedLock(Location(self.lock_file.file.path), hint="It has merge conflicts.")
            )
        if self.stale_list.text is not None:
            hint = f"It must be migrated into {LOCK_NAME}."
            diagnostics.append(OutdatedLock(Location(self.stale_list.path), hint=hint))
        return diagnostics

    def plan_changes(self, lock: Lock) -> list[Change]:
        deletion = [] if self.stale_list.text is None else [delete_file(self.stale_list)]
        return [*self.lock_file.plan_changes(lock), *deletion]
