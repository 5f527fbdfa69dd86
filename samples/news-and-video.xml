<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
        xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"
        xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"
        xmlns:video="http://www.google.com/schemas/sitemap-video/1.1">
  <url>
    <loc>https://news.example/harbour/ferry-returns</loc>
    <lastmod>2026-03-04T07:15:00Z</lastmod>
    <image:image>
      <image:loc>https://news.example/photos/ferry.jpg</image:loc>
      <image:caption>The ferry at dawn</image:caption>
    </image:image>
    <news:news>
      <news:publication>
        <news:name>Harbour Post</news:name>
        <news:language>en</news:language>
      </news:publication>
      <news:publication_date>2026-03-04T06:00:00Z</news:publication_date>
      <news:title>The island ferry is back</news:title>
      <news:keywords>ferry, harbour</news:keywords>
    </news:news>
  </url>
  <url>
    <loc>https://news.example/video/storm</loc>
    <lastmod>2026-03-02</lastmod>
    <video:video>
      <video:thumbnail_loc>https://news.example/thumbs/storm.jpg</video:thumbnail_loc>
      <video:title><![CDATA[Wind & waves on the pier]]></video:title>
      <video:description>Two minutes of the March storm.</video:description>
      <video:content_loc>https://news.example/media/storm.mp4</video:content_loc>
      <video:player_loc allow_embed="yes">https://news.example/embed/storm</video:player_loc>
      <video:duration>124</video:duration>
      <video:rating>4.5</video:rating>
      <video:publication_date>2026-03-02T18:30:00+01:00</video:publication_date>
      <video:tag>weather</video:tag>
      <video:tag>harbour</video:tag>
      <video:restriction relationship="allow">DE DK NL</video:restriction>
      <video:price currency="EUR" type="rent">0.99</video:price>
      <video:uploader info="https://news.example/desk">Video desk</video:uploader>
    </video:video>
  </url>
</urlset>
