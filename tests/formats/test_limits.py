"""Input past a limit is refused in a process whose memory and processor time are capped."""

import gzip
import subprocess
import sys

import pytest

from refdb import limits
from refdb.errors import LimitError
from refdb.formats import read_records
from tests.formats import samples

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on address space")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from refdb.errors import LimitError
from refdb.formats import read_records
from refdb.formats.queries import read_queries
for read in (read_records, lambda path: read_queries([path])):
    try:
        print(sum(1 for _ in read(sys.argv[1])), "records")
    except LimitError as error:
        print(error)
"""
MEGABYTE = 10**6


def repeated(start, piece, megabytes):
    """A gzip file of many members, which is quick to make."""
    return gzip.compress(start) + gzip.compress(piece * (MEGABYTE // len(piece))) * megabytes


CASES = {
    "line": (lambda: repeated(b">a Aus bus\n", b"A", 5000), "line 2: longer than the limit"),
    "fasta": (
        lambda: repeated(b">a Aus bus\n", b"ACGT" * 15 + b"\n", 5000),
        "line 1: the sequence is longer",
    ),
    "narrow_fasta": (lambda: repeated(b">a Aus bus\n", b"AC\n", 5000), "line 1: the sequence is longer"),
    "genbank": (
        lambda: repeated(samples.GENBANK.encode()[:-3], b"1 " + b"acgt" * 15 + b"\n", 5000),
        "line 1: the sequence is longer",
    ),
    "blank_lines": (lambda: repeated(b">a Aus bus\nACGT", b"\n", 5000), "times its size"),
    "zip": (
        lambda: samples.zipped({"a": repeated(b">a Aus bus\nACGT\n", b"#" * 99 + b"\n", 5000)}),
        "times its size",
    ),
    "workbook": (lambda: samples.zipped({"xl/workbook.xml": b" " * 60 * MEGABYTE}), "times its size"),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal_under_a_cap(file, case):
    content, message = CASES[case]
    environment = {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED, file(content())], text=True, env=environment
    )
    assert output.count(message) == 2, output


def test_the_size_limit(file, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SIZE", 100)
    with pytest.raises(LimitError, match="larger than the limit of 100 bytes"):
        list(read_records(file(gzip.compress(samples.GENBANK.encode()))))


def test_a_genome_on_one_line_is_a_fair_record(file):
    genome = samples.dna(1000) * 3000
    (record,) = read_records(file(gzip.compress(f">a Aus bus\n{genome}\n".encode())))
    assert record.sequence == genome
