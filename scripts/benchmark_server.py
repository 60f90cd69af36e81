"""Load a server on loopback, and check every answer against `conspec identify`.

    python scripts/benchmark_server.py                     # on a simulated reference
    python scripts/benchmark_server.py --db work/ref.db --queries work/queries.fasta

Prints the median time of one identification on the idle server, then the errors, rate and memory under load.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import httpx
import psutil

from refdb.formats.queries import read_queries

CONSPEC = [sys.executable, "-m", "tui"]
DISTINCT_QUERIES = 500
ROUNDS = 5


def simulate(folder):
    subprocess.run([sys.executable, Path(__file__).with_name("simulate.py"), folder], check=True)
    subprocess.run(
        [*CONSPEC, "import", folder / "ref.fasta", "--marker", "COI", "--db", folder / "ref.db"], check=True
    )
    return folder / "ref.db", folder / "queries.fasta"


def expected_rows(db, queries, membership):
    fasta = "".join(f">{query.id}\n{query.sequence}\n" for query in queries)
    command = [*CONSPEC, "identify", "-", "--db", db, "--format", "json"]
    command.append("--membership" if membership else "--no-membership")
    return json.loads(
        subprocess.run(command, input=fasta, capture_output=True, text=True, check=True).stdout
    )["results"]


def measure(url, process, queries, expected, clients, requests):
    """Whether every target was met. Under load, every second request has the membership test."""
    connections = [httpx.Client(base_url=url, timeout=120, trust_env=False) for _ in range(clients)]

    def is_right(client, number, membership):
        query = queries[number % len(queries)]
        body = {
            "queries": [{"id": query.id, "sequence": query.sequence}],
            "settings": {"membership": membership},
        }
        try:
            rows = client.post("/identify", json=body).raise_for_status().json()["results"]
        except httpx.HTTPError:
            return False
        return rows == [expected[membership][number % len(queries)]]

    def run_client(client, numbers):
        return sum(is_right(client, number, number % 2 == 1) for number in numbers)

    times = []
    for number in range(200):
        start = time.perf_counter()
        assert is_right(connections[0], number, False)
        times.append(1000 * (time.perf_counter() - start))
    print(f"idle, one query, no membership test: median {statistics.median(times):.1f} ms (target: under 20)")

    right, memory, start = 0, [], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        for part in range(ROUNDS):
            numbers = range(requests * part // ROUNDS, requests * (part + 1) // ROUNDS)
            right += sum(pool.map(run_client, connections, [numbers[i::clients] for i in range(clients)]))
            memory.append(process.memory_info().rss / 1e6)
    rate = requests / (time.perf_counter() - start)
    print(f"{clients} clients: {right:,} of {requests:,} answers right, {rate:.0f} a second")
    print(
        "server memory after each fifth, in MB:", *(f"{size:.0f}" for size in memory), "(target: within 10%)"
    )
    return right == requests and statistics.median(times) < 20 and memory[-1] < 1.1 * memory[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--db", type=Path)
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=5000)
    options = parser.parse_args()
    if bool(options.db) != bool(options.queries):
        parser.error("--db and --queries go together")
    with tempfile.TemporaryDirectory() as folder:
        db, fasta = (options.db, options.queries) if options.db else simulate(Path(folder))
        queries = list(islice(read_queries([fasta]), DISTINCT_QUERIES))
        expected = {membership: expected_rows(db, queries, membership) for membership in (False, True)}
        serve = [*CONSPEC, "serve", "--db", db, "--port", "0", "--token", ""]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
                met = measure(
                    url, psutil.Process(server.pid), queries, expected, options.clients, options.requests
                )
            finally:
                server.terminate()
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
