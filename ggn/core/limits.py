"""Documented limits. ggn rejects larger input at once, instead of running out of memory."""

# Training takes about 80 bytes for each ancestor pair.
DEFAULT_MAX_PAIRS = 50_000_000
# Both directions of every pair are indexed with 32 bits.
MAX_INDEXABLE_PAIRS = 1_000_000_000
# Arrays of ids are as wide as the longest id.
MAX_ID_LENGTH = 255
# An input is held in memory, decompressed.
MAX_INPUT_BYTES = 4_000_000_000
MAX_NODES = 20_000_000
MAX_DIM = 1024
MAX_RANK = 64
# Training takes about 30 bytes for each parameter.
MAX_PARAMETERS = 500_000_000
# The scores of all pairs take 4 bytes each in memory, and 9 in the table.
MAX_GENES_IN_SQUARE = 30_000
MAX_EXPLAINED_PAIRS = 1_000_000
# A few copies of their float64 similarity matrix are in memory at once.
MAX_SUMMARISED_TERMS = 10_000
MAX_HOPS = 20
# Above this, the cache evicts the least recently used entries.
CACHE_BYTES = 8 << 30
