"""Bytes in and out: opening, compression, HTTP, temporary files and publishing."""
