"""The readers of table files. `files` chooses among the others."""
