"""JSONL to gzipped shards with xml-sitemap-writer."""

import json
import sys

from xml_sitemap_writer import XMLSitemap

SITE = "https://www.example.com"

with XMLSitemap(sys.argv[2], SITE) as sitemap, open(sys.argv[1], encoding="utf-8") as lines:
    for entry in map(json.loads, lines):
        path = entry["loc"].removeprefix(SITE)
        sitemap.add_url(path, entry["lastmod"], str(entry["priority"]), entry["changefreq"])
