"""The add-on for `check`, which finds what a search engine would object to.

Start with `job`. `command` prints the findings, and `saving` puts them in a file with `advice`.
"""

from convert.addons.addon import Addon

# Only `check` gives these codes, each with its usual severity.
_CODES = {
    "error": """
        blocked-by-robots empty-element engine-limit foreign-host nested-index not-utf8 out-of-scope
        page-blocked page-canonical page-missing page-noindex page-redirect redirect-loop
        server-error too-large too-many-entries too-many-news wrong-redirect
    """,
    "warning": """
        duplicate early-lastmod fragment future-lastmod hreflang-code hreflang-conflict
        hreflang-no-default hreflang-no-return hreflang-no-self local-host lost-query old-news
        same-lastmod schema
    """,
}
CHECK_CODES = {code: severity for severity, codes in _CODES.items() for code in codes.split()}

ADDON = Addon(
    commands={"check": f"{__name__}.command"},
    hints={"validate": "check sitemap.xml"},
    api={f"{__name__}.job": "check", f"{__name__}.findings": "Finding"},
    command_codes=dict.fromkeys(CHECK_CODES, "check"),
)
