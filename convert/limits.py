"""Lists the sitemap protocol's limits, and ours against hostile input. See docs/limits.md."""

MIB = 1024 * 1024

# The protocol's limits bind what we write, never what we read.
FILE_ENTRIES = 50_000
FILE_BYTES = 50 * MIB
FILE_NEWS = 1_000
URL_LENGTH = 2_047
PAGE_IMAGES = 1_000

# These are Excel's limits.
SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767

# A published file of this many entries is not replaced by one of under half as many.
GUARDED_ENTRIES = 100

RECORD_SIZE = 8 * MIB
RECORD_ELEMENTS = 100_000
URL_SIZE = 256 * 1024
# A namespace or an xml:base is repeated for all that stands below it.
BASE_LENGTH = 1_024
NESTING = 100
NUMBER_DIGITS = 4_000  # Python refuses to read or write a number that is not much longer.
# feedparser is slow, so only a feed item of a usual size is rescued.
RESCUED_SIZE = MIB
RESCUED_TAGS = 10_000
TABLE_COLUMNS = 16_384
# A flat table has this many columns for languages, and as many for `extra`. The rest stay JSON.
FLAT_COLUMNS = 1_000
SHEETS = 1_000
# A workbook's sheet is held in memory.
SHEET_BYTES = 512 * MIB
SHEET_CELLS = 20_000_000
COMPRESSION_LAYERS = 4
COMPRESSION_WINDOW = 128 * MIB
EXPANSION_RATIO = 500  # Compressed input may expand this much without giving an entry.
HIGHEST_EXPANSION = 40_000  # One layer of zstd or gzip cannot reach this.
EXPANSION_GRACE = 64 * MIB
# RFC 9309 lets a reader stop after 500 KiB.
ROBOTS_SIZE = MIB
SPLIT_KEYS = 10_000
# In a larger batch, it would take too long for each output to look for indexes that list it.
BATCH_OUTPUTS = 500

INDEX_DEPTH = 5
INDEX_CHILDREN = 200_000
# These bound what is downloaded before the reader comes to it.
INPUTS_AHEAD = 32
CHILDREN_AHEAD = 7  # For each of those inputs, such as an index and the first six sitemaps in it.
BYTES_AHEAD = 512 * MIB
DOWNLOAD_BYTES = 4096 * MIB
REDIRECTS = 10
RETRIES = 3
RETRY_AFTER_SECONDS = 120
HOST_CONNECTIONS = 4
