"""The --html report: one page that needs no network and no JavaScript."""
