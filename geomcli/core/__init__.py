"""The data model and the utilities that all other packages share."""
