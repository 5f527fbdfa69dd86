"""Entries in, entries out. They run as select, rewrite, dedupe, sort, limit."""
