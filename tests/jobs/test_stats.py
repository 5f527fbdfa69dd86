import json

import convert
from tests.support import SAMPLES, A, cli, save


def test_counts():
    done = cli(
        "stats",
        SAMPLES / "shop/sitemap_index.xml",
        SAMPLES / "pages.xml",
        SAMPLES / "blog.rss",
        "--json",
    )
    stats = json.loads(done.out)
    assert (stats["entries"], stats["duplicates"], len(stats["files"])) == (26, 1, 6)
    assert stats["hosts"] == {"shop.example": 18, "example.com": 8}
    assert list(stats["sections"].items())[3:5] == [("example.com/", 4), ("example.com/blog/", 3)]
    assert stats["extensions"] == {
        "alternates": 72,
        "images": 18,
        "videos": 0,
        "news": 0,
        "extensions": 0,
    }
    assert stats["lastmod_by_month"] == {
        "2025-11": 1,
        "2025-12": 3,
        "2026-01": 4,
        "2026-02": 9,
        "2026-03": 7,
    }
    size = (SAMPLES / "pages.xml").stat().st_size
    assert (stats["files"][4]["bytes"], stats["files"][4]["entries_share"]) == (size, 6 / 50_000)


def test_the_largest_of_many_hosts_are_exact():
    urls = [f"https://h{n}.example/" for n in range(60_000)] + ["https://h777.example/x/1"] * 2
    stats = convert.stats(save("a.txt", "\n".join(urls)))
    assert (stats.host_count, stats.section_count, len(stats.hosts)) == (60_000, 60_001, 10)
    assert next(iter(stats.hosts.items())) == ("h777.example", 3)


def test_the_table_shows_users_text_as_text():
    done = cli("stats", save("[bold]\x1b[31m.txt", A), SAMPLES / "blog.rss")
    assert "[bold]\\x1b[31m.txt" in done.out
    assert "\x1b" not in done.out
    assert "2026-02              2  ████" in done.out
