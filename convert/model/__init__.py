"""The entry, its schema, and records to entries."""
