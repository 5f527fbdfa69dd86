"""URLs as sources. Only `settings` is light enough to import before one is met."""
