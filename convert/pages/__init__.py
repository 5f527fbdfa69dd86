"""Requests web pages, and judges whether each belongs in a sitemap."""
