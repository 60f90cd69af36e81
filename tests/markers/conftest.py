from random import Random

import pytest
from Bio import SeqIO
from xopen import xopen

from refdb.records import SourceRecord
from refdb.simulate import Simulation


@pytest.fixture(scope="session")
def barcodes():
    """Simulated primer-free barcodes of each built-in marker."""
    return {
        marker: [record.sequence for record in Simulation(marker, species=60, specimens=60).records()]
        for marker in ("COI", "trnL")
    }


@pytest.fixture
def noise():
    random = Random(1)
    return lambda length, gc=0.5: "".join(random.choices("ATGC", (1 - gc, 1 - gc, gc, gc), k=length))


@pytest.fixture(scope="session")
def real(shared):
    """A real file's entries, as Biopython reads them."""

    def read(name, layout="fasta"):
        with xopen(shared / name) as stream:
            return list(SeqIO.parse(stream, layout))

    return read


@pytest.fixture(scope="session")
def extract():
    """For each sequence its barcode, or the `Skipped` that stands for it."""
    from refdb.markers.extract import extract_barcodes

    def run(marker, sequences, guides=(), **fields):
        records = [SourceRecord(f"r{i}", str(text).upper(), **fields) for i, text in enumerate(sequences)]
        return [getattr(result, "sequence", result) for result in extract_barcodes(marker, records, guides)]

    return run
