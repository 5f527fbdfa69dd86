"""Says what each code of `check` means and what to do about it, in words for a site's owner."""

# Each paragraph is a code, its meaning and the advice, on a line each.
_TEXT = """
ambiguous-column
No single column or list of the file holds the URLs.
Name the column with --column loc=NAME, and check again.

ambiguous-date
A date such as 03/04/2024 could have its day and month either way round.
Write dates as 2024-04-03.

ambiguous-sheet
Several sheets of the workbook could hold the URLs.
Name the sheet with --sheet NAME, and check again.

bad-map
The redirects form a loop, or give one URL two targets.
Correct those rows of the redirect sheet.

bad-markup
The XML is not well-formed, often because of a bare &. Engines may stop reading there.
Have the generator escape its text, so that & becomes &amp;.

bad-url
A value is not a web address.
Replace it with the page's full URL, or remove the entry.

blocked-by-robots
robots.txt tells the engine not to fetch a sitemap, or a page, image or video that it lists.
If it should be found, allow it in robots.txt. If not, remove it from the sitemap.

broken-extension
The extra XML of an entry is not one well-formed element.
Correct that element, or remove it.

broken-record
An entry is too damaged to be read.
Open the file at that line, and correct its tags, quotes or cells.

control-character
A value has an invisible character that XML or a URL may not hold.
Remove the character where the value is stored.

cut-off
The file ends early, so pages may be missing from it.
Generate and upload it again. Look for a timeout or a size limit on the server.

damaged-value
A value has bytes that are not valid text.
Save the file as UTF-8, and retype the damaged value.

date-adjusted
A date has no day, or a time has no zone.
Write a day as 2024-03-05, or a time with its zone as 2024-03-05T10:20:30+01:00.

duplicate
A URL is listed more than once.
List each page once. sitemap-convert --dedupe can do that.

early-lastmod
A page's date is before 1970, which Search Console calls invalid.
Give the date on which the page last changed, not that of its subject, or give none.

empty-element
An element that needs a value has none.
Fill it in, or leave the element out.

engine-limit
The chosen engine does not take this kind of file, or so long a URL.
Submit plain XML sitemaps, and shorten the URL.

entity-refused
The file declares XML entities, so it was not read.
Remove the DOCTYPE from the file.

extension-repaired
An image, video, news or hreflang value is not written as the schema demands.
Use the spelling that the message shows, or rewrite the file with sitemap-convert.

extra-compression
The file was compressed more than once.
Compress it once. The server may be compressing a .gz file again.

fetch-failed
The server did not deliver the file.
Open the address in a browser, and see whether a login or a firewall is in the way.

foreign-child
An index or a redirect leads to a sitemap on another host.
Serve the sitemap from the site's own host. If both hosts are yours, pass --allow-host.

foreign-host
A URL is on another host than its sitemap. With and without www are two hosts.
Use one host throughout, or give each its own sitemap. If both are verified, pass --allow-host.

fragment
A URL has a part after #, which engines drop.
List the URL without that part.

future-lastmod
A page's or an article's date is in the future, so engines will not trust it.
Give the true date. Look at the server's clock, and at scheduled posts.

guessed-encoding
The file is not UTF-8, and does not say what it is.
Save it as UTF-8.

hreflang-code
An hreflang value is not a known language, with an optional script and region.
Use ISO codes with the language first, such as en-GB instead of en-UK.

hreflang-conflict
One language has two URLs, or two pages disagree about a URL's language.
Give all versions of a page the same links. Tell two URLs apart by region, as in de-DE and de-AT.

hreflang-no-default
No page is named for visitors whose language is missing. This is counted once for each file.
Add an x-default alternate to each page that has translations. It is optional.

hreflang-no-return
A page names a translation that does not name it back, so engines ignore the link.
List the whole set of languages on each of its pages.

hreflang-no-self
A page is missing from its own list of languages.
Add an alternate that points to the page itself.

invalid-extension
Image, video, news or other extra data breaks a rule, so engines may ignore it.
Add or correct the part that the message names.

invalid-value
A value, such as a date or a priority, has no meaning.
Correct it, or leave it out.

junk
The file has text that is no part of the sitemap, such as a blank first line or a server's warning.
Find the plugin or template that prints it, and stop it.

limit
The file is too large or too deeply nested to be checked.
Split it into smaller files. The message names the limit.

local-host
A URL is on a host, such as localhost, that only its own machine or network can reach.
Set the site's public address in the generator, and build the sitemap again.

lost-query
A redirect drops the URL's query, so visits from newsletters and ads lose their tracking.
Make the rule pass the query on, as the rules that sitemap-convert writes do.

mended-url
A URL has a password, a backslash, a doubled address or a doubly escaped &.
Use the URL that the message shows. If a password was published, change it.

missing-child
An index lists a sitemap that could not be found.
Publish that sitemap, or remove it from the index. If it is online, check again with --fetch.

missing-pages
The last saved page of an API says that more pages follow.
Save the other pages too, and check again.

missing-url
An entry has no URL.
Give it one, or remove it.

mixed-encodings
Part of the file is UTF-8, and part is not.
Save all of it as UTF-8.

namespace
An XML namespace is missing or misspelt, so engines may not recognise the elements.
Declare the namespace that the message names, or rewrite the file with sitemap-convert.

nested-index
An index lists another index, which engines do not follow.
List all the sitemaps in one index, or submit each index on its own.

no-date
A date is in the year 0001, which stands for no date.
Give the real date, or none.

no-entries
The file lists nothing.
Find out why the generator found no pages, or stop publishing this file.

no-robots
robots.txt could not be read, or names no sitemap.
Add a line to robots.txt with Sitemap: and the sitemap's full URL.

not-utf8
The file is not in UTF-8, as sitemaps must be.
Save it as UTF-8, or rewrite the file with sitemap-convert.

old-news
A news sitemap lists an article that is more than two days old.
Move it to a plain sitemap.

out-of-scope
A URL is outside the folder of its sitemap, or has http on an https site. Engines may skip it.
List the https address, and serve the sitemap from the top of the site or name it in robots.txt.

no-effect
A --rewrite rule matched no URL, so the URLs were checked as they are listed.
Spell the rule's old prefix as the sitemap does, with the same scheme and host.

page-blocked
The live robots.txt tells the engine not to fetch a listed page, or a redirect's target.
If it should be found, allow it in robots.txt. If not, remove it from the sitemap.

page-canonical
A listed page names another URL as its canonical one.
List that URL instead, or correct the page's canonical link.

page-missing
A listed page answers 404 or 410.
Restore the page, or remove it from the sitemap.

page-noindex
A listed page, or a redirect's target, asks not to be indexed.
If it should be found, remove its noindex. If not, stop listing it or redirecting to it.

page-redirect
A listed page redirects to another URL.
List the final URL instead.

page-unknown
A page gave no clear answer, or could not be asked.
Read the reason in the message, and check again.

pattern-row
A row of the redirect sheet is a pattern, so it has no single URL to try.
Add rows for some real URLs that it should match.

redirect-loop
A URL's redirects go round in a circle, so nobody reaches a page.
Find the rules that the message's URLs match, and remove the one that leads back.

relative-url
A URL has no scheme and host.
Write it in full, starting with https://.

repeated-child
One sitemap is listed more than once.
List it once.

rescued-item
An item of the feed is broken, and only part of it could be read.
Correct the item's markup.

resolved-url
A URL is relative. Engines take only full URLs.
Write it in full, starting with https://.

respelled
A date, number or keyword is not written as the protocol demands.
Use the spelling that the message shows, or rewrite the file with sitemap-convert.

same-lastmod
All pages have the same date, so engines will ignore the dates.
Give each page the date of its last real change, or give no dates.

schema
The XML departs from the official schema in a way that engines usually accept.
Correct what the message names, or rewrite the file with sitemap-convert.

server-error
The server failed to deliver a page, with a status such as 500.
Look in the server's error log for that URL, and mend the page or stop listing it.

short-row
A row has fewer cells than the header.
See whether the row was cut short.

store-failed
The storage service refused the request, or could not be reached.
Look at the credentials and their rights, and check again.

stray-element
An element stands outside every entry, so it is ignored.
Move it into the entry that it belongs to.

structure
Entries or documents are nested, joined or not closed, or a field is repeated.
Correct the template that writes the file, or rewrite the file with sitemap-convert.

too-large
The file has more bytes than the engine takes.
Split it into several sitemaps under an index. sitemap-convert can do that.

too-many-entries
The file has more than 50,000 entries.
Split it into several sitemaps under an index. sitemap-convert can do that.

too-many-news
The file has more than 1,000 news entries.
Keep only the last two days, or split the file.

trailing-junk
There are stray bytes after the end of the compressed data.
Compress the file again.

undecided-row
A row of the redirect sheet does not say where its URL leads.
Give the row a new URL, or mark the page as gone.

undecodable
Some bytes are not valid in the file's encoding.
Save the file as UTF-8, and retype the damaged text.

unfollowed-sitemaps
A sitemap lists other sitemaps as if they were pages, so engines do not read them.
List them in a sitemap index instead.

unknown-encoding
A URL has a character whose encoding is not known.
Save the file as UTF-8, or name its encoding with --encoding.

unreadable
The file is damaged, or cannot be opened.
Generate or download it again.

plugin-failed
Another package's reader raised an error for this file.
Tell the authors of the plugin that the message names.

unrecognised
The file is empty, or is not a sitemap. It is often an error page or a login page.
Open it in a browser, and make sure that the address leads to the sitemap.

unsaved-formula
A formula in the workbook has no saved value.
Open the workbook in a spreadsheet program, and save it.

url-encoded
A URL has a space or another character that should be escaped.
Use the URL that the message shows, or rewrite the file with sitemap-convert.

url-length
A URL is too long or too short for a sitemap.
Keep URLs under 2,048 characters, for example by dropping tracking parameters.

wrong-redirect
An old URL does not lead to its new page in one step of the right kind, or is not gone as planned.
Correct the server's rule for that URL, or restore the new page.
"""
ADVICE = {
    code: (meaning, advice)
    for code, meaning, advice in map(str.splitlines, _TEXT.strip().split("\n\n"))
}
# For a note that --fail-on made an error, and for the codes of formats from other packages.
_OTHER = ("The next sheet has a message for each of these.", "Correct what those messages name.")


def advice_for(code: str) -> tuple[str, str]:
    """Return what a code means, and what to do."""
    return ADVICE.get(code, _OTHER)
