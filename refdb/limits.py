"""The largest input that conspec takes. Each limit lies well above real use; docs/formats.md states them."""

QUERY_LENGTH = 5_000  # bases; a longer query is `unusable`, and the others go on
SEQUENCE_LENGTH = 20_000_000  # bases in one record; the largest organelle genomes have about 12 million
SEQUENCE_LINES = 2_000_000
LINE_LENGTH = 25_000_000  # characters, so that the longest sequence fits on one line
FILE_SIZE = 500 * 10**9  # bytes of one input after decompression; a BOLD data package has over 20 GB
WHOLE_FILE_SIZE = 200 * 10**6  # bytes of a workbook or JSON document, which cannot be read as a stream
TRACE_SIZE = 10 * 10**6  # bytes; a trace has about 300,000
WORKBOOK_SIZE = 10**9  # bytes of XML within a workbook
SHEET_COLUMNS = 20_000

# Past the first `FREE_EXPANSION` bytes, a compressed file may grow at most `EXPANSION` times.
FREE_EXPANSION = 50 * 10**6
EXPANSION = 500
