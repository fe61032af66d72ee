"""Everything that writes files: the workspace, transactions and backups."""
