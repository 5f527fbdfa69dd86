"""Bytes in and out: stores, HTTP, compression, temporary files and publishing."""
