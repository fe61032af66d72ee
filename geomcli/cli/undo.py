"""`geomcli undo`."""

import sys

from geomcli.core.errors import EXIT_MISMATCH, EXIT_SUCCESS
from geomcli.core.paths import format_path
from geomcli.report.text import Row, notify_user, write_rows
from geomcli.storage.transaction import recover_transaction
from geomcli.storage.undo import undo_last_command


def run_undo_command(root: str) -> int:
    for message in recover_transaction(root):
        notify_user(message)
    result = undo_last_command(root)
    if result is None:
        write_rows(sys.stdout, [[("Nothing to undo: no backup is left in this book.", "note")]])
        return EXIT_MISMATCH
    rows: list[Row] = [[("restored ", "success"), (format_path(path), "")] for path in result.restored]
    rows += [[("deleted  ", "success"), (format_path(path), "")] for path in result.deleted]
    for path, copy_path in result.conflicts:
        backup = f" Its backup is {format_path(copy_path)}" if copy_path else ""
        rows.append([("CHANGED  ", "failure"), (format_path(path), "")])
        rows.append([(f"  It changed after that command, so it was not reverted.{backup}", "note")])
    if result.conflicts:
        directory = format_path(result.backup_directory)
        rows.append([(f"To undo an earlier command instead, delete {directory} first.", "note")])
    write_rows(sys.stdout, rows or [[("The files already have their previous content.", "note")]])
    return EXIT_MISMATCH if result.conflicts else EXIT_SUCCESS
