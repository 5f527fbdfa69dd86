"""The entry and its schema, the code that builds entries from raw records, and their batches."""
