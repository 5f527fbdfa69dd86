"""The one XML parser, which sitemaps, indexes and feeds share.

`scanner` cuts a document into records, so that a broken one cannot take the rest along. `tree`
parses each with expat, and `repair` mends only what expat has refused.
"""
