"""Parses and repairs single values, such as URLs, dates and numbers. No other package does."""
