"""What the server takes on. docs/server.md states each limit."""

REQUEST_QUERIES = 200  # in a request that waits for its answer
REQUEST_BYTES = 2 << 20
WAITING_REQUESTS = 128

JOB_QUERIES = 20_000
JOB_BYTES = 20 << 20
BOOTSTRAP = 10_000  # a test cannot be cancelled part of the way through
UNFINISHED_JOBS = 16

# Finished jobs are forgotten, oldest first, past any of these.
KEPT_JOBS = 256
KEPT_BYTES = 256 << 20
KEPT_SECONDS = 24 * 3600

CONNECTIONS = 512
UPLOAD_BYTES = 128 << 20  # of all the bodies on their way in
UPLOAD_SECONDS = 120
