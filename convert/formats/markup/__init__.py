"""The XML parser that sitemaps, indexes and feeds share; each supplies a `dialect`.

`scanner` cuts a document into records, so that a broken record cannot spoil the rest. `layouts`
reads regular records in bulk, and `tree` parses the others one by one, repairing them if needed.
"""
