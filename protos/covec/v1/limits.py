"""The limits that embedding.proto states. The server enforces them; the client splits to fit."""

REVISION = 2  # of embedding.proto; raise it with each field that an older server must not ignore

REQUEST_BYTES = 4 << 20
WORD_CHARACTERS = 1_024
LOOKUP_WORDS = 10_000
PAIRS = 10_000
TEXTS = 1_000
SENTENCES = 10_000
QUERIES = 1_000
K = 1_000
HITS = 100_000  # queries × k
DOCUMENT_HITS = 10_000  # the same for documents, whose hits carry text
QUERY_WORDS = 100
QUERY_CHARACTERS = 100_000  # of one search for documents
HISTORY_ITEMS = 10_000
FILTER_WORDS = 100_000
FILTER_SETS = 16

TOKEN_PATTERN = r"[!-~]{1,4096}"  # what a header can carry
TOKEN_RULE = "the token must be one run of ASCII letters, digits and punctuation"
