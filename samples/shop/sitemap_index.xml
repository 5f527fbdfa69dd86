<?xml version="1.0" encoding="UTF-8"?>
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <sitemap>
    <loc>https://shop.example/pages-en.xml.gz</loc>
    <lastmod>2026-03-16</lastmod>
  </sitemap>
  <sitemap>
    <loc>https://shop.example/pages-de.xml.gz</loc>
    <lastmod>2026-03-16</lastmod>
  </sitemap>
  <sitemap>
    <loc>https://shop.example/pages-fr.xml.gz</loc>
    <lastmod>2026-03-16</lastmod>
  </sitemap>
</sitemapindex>
