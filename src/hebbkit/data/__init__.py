"""Rows, wherever they are: tables, the readers of their files, and parts of large ones."""
