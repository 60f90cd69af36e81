"""Other people's files, through the commands. Records are counted again here, without conspec's readers."""

import csv
import gzip
import io
import re
import sqlite3
from contextlib import closing

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

from refdb.formats import read_records
from refdb.formats.queries import read_queries
from refdb.records import Skipped

# File: marker, records in it, records that must be left out by cause, and the file with its names.
IMPORTS = {
    "asv/trnl_diet_asvs.fasta": (
        "trnL",
        3709,
        {"names no taxon": 3418},
        "trnl_diet_asvs.authors_taxonomy.tsv",
    ),
    "bold/datapackage_2023_nucraw.tsv": ("COI", 999, {"stop codon": 4}),
    "bold/v4_combined_coelioxys.tsv": ("COI", 421, {"no sequence": 24, "28S": 7}),
    "bold/v4_sequence_coelioxys.fasta": ("COI", 397, {"28S": 7}),
    "bold/v5_bcdm_odonata.tsv": ("COI", 85, {"no sequence": 7, "16S": 6, "ITS": 1, "too short": 1}),
    "bold/v5_one_record.json": ("COI", 1, {}),
    "coinr/my_sequences.tsv": ("COI", 5, {}, "taxonomy_reduced.tsv"),
    "coinr/one_seq_per_order_658.fas": ("COI", 568, {"stop codon": 1}),
    "dada2/trnLGH_species.fasta": ("trnL", 2026, {"Raphanus": 1, "no taxon is named": 1}),
    "dada2/trnLGH_taxonomy.fasta": ("trnL", 2026, {"synthetic": 1}),
    "fasta/plastid10.fasta.gz": ("trnL", 10, {}),
    "genbank/bird_mito.gb": ("COI", 1, {}),
    "genbank/coi_DQ631996.gb": ("COI", 1, {}),
    "genbank/mitogenomes_arthropods.gb": ("COI", 18, {}, "../taxdump"),
    "genbank/plastome_NC_000932.gb": ("trnL", 1, {}),
    "genbank/trnl_p6_sample.embl": ("trnL", 1, {}),
    "genbank/trnl_p6_sample.gb": ("trnL", 1, {}),
    "midori2/qiime_seqs.fasta": ("ND4L", 3, {}, "qiime_taxa.tsv"),
    "obitools/v1_phylonorway.fasta": ("trnL", 2209, {"synthetic": 6}),
    "obitools/v4_obipcr_trnl.fasta": ("trnL", 10, {}),
    "obitools/v4_obitag_12S.fasta": ("12S", 8, {"only the taxid": 2}),  # a tribe and an infraorder
    "qiime2/trnL-sequences.fasta": ("trnL", 2026, {"synthetic": 1}, "trnL-taxonomy.tsv"),
}
# Pattern: why `import --marker COI` refuses such a file.
REFUSALS = {
    "ab1/*": "a trace has no taxon",
    "asv/*.fasta": "no taxon is named",
    "asv/*.tsv": "no sequences",
    "bold/v4_specimens_only_crocodylidae.tsv": "no sequences",
    "coinr/taxonomy_reduced.tsv": "no sequences",
    "eutils/*": "no sequences",
    "genbank/no_coi_AF202187.gb": "wrong marker",
    "genbank/plastome_NC_000932.gb": "wrong marker",
    "genbank/protein_record.gp": "protein",
    "midori2/qiime_taxa.tsv": "no sequences",
    "nanopore/*.fa": "no taxon is named",
    "nanopore/*.fastq": "no taxa",
    "obitools/v4_obitag_12S.fasta": "wrong marker",
    "qiime2/trnL-taxonomy.tsv": "no sequences",
    "taxdump/*": "no sequences",
}


@pytest.fixture
def formats(shared):
    return shared / "formats"


def records_in(path):
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    if path.suffix == ".tsv":
        return len(text.strip().split("\n")) - 1
    return len(re.findall(r'^(?:>|//)|"processid":', text, re.MULTILINE))


def has_no_open_frame(sequence):
    frames = (sequence[start : len(sequence) - (len(sequence) - start) % 3] for start in range(3))
    return all("*" in Seq(frame).translate(table=5) for frame in frames)


def test_no_file_is_left_out(formats):
    refused = {path for pattern in REFUSALS for path in formats.glob(pattern)}
    assert refused | {formats / name for name in IMPORTS} == set(formats.glob("*/*"))


@pytest.mark.parametrize("name", IMPORTS)
def test_import(conspec, formats, tmp_path, monkeypatch, name):
    monkeypatch.setattr("assign.prepare.prepare", lambda *_, **__: None)  # calibration has no part in this
    marker, total, causes, *taxonomy = IMPORTS[name]
    path, db = formats / name, tmp_path / "reference.db"
    assert records_in(path) == total
    options = ["--taxonomy", path.parent / taxonomy[0]] if taxonomy else []
    result = conspec("import", path, "--marker", marker, "--db", db, *options, "--format", "tsv")
    rows = csv.DictReader(io.StringIO(result.stdout), delimiter="\t")
    reasons = {row["accession"]: row["reason"] for row in rows if row["outcome"] == "skipped"}
    for record in read_records(path) if "stop codon" in causes else ():
        assert record.accession not in reasons or has_no_open_frame(record.sequence)
    assert {cause: sum(cause in reason for reason in reasons.values()) for cause in causes} == causes
    with closing(sqlite3.connect(db)) as sql:
        assert sql.execute("SELECT count(*) FROM records").fetchone()[0] == total - sum(causes.values())


@pytest.mark.parametrize("pattern", REFUSALS)
def test_refusal(conspec, formats, tmp_path, pattern):
    for path in formats.glob(pattern):
        message = conspec("import", path, "--marker", "COI", "--db", tmp_path / "new.db", status=1).stderr
        assert path.name in message and REFUSALS[pattern] in message and message.count("\n") == 1


def test_flat_files_read_as_biopython_reads_them(formats):
    for path in [*formats.glob("genbank/*.gb"), *formats.glob("genbank/*.embl")]:
        expected = SeqIO.parse(path, path.suffix[1:])
        for ours, theirs in zip(read_records(path), expected, strict=True):
            assert not isinstance(ours, Skipped)
            assert (ours.accession, ours.sequence) == (theirs.id, str(theirs.seq))
            assert ours.raw_name == theirs.annotations["organism"]
            assert f"taxon:{ours.ncbi_taxid}" in theirs.features[0].qualifiers["db_xref"]


def test_query_files(formats):
    for path in [*formats.glob("nanopore/*"), *formats.glob("asv/*.fasta")]:
        expected = SeqIO.parse(path, "fastq" if path.suffix == ".fastq" else "fasta-pearson")
        found = [(query.id, query.sequence) for query in read_queries([path])]
        assert found == [(record.id, str(record.seq).upper().replace("-", "")) for record in expected]


def test_the_fruit_fly_traces_are_one_specimen(conspec, shared, formats, tmp_path):
    db = tmp_path / "flies.db"
    conspec("import", shared / "data/coi_drosophila.fasta.gz", "--marker", "COI", "--db", db)
    result = conspec("identify", *formats.glob("ab1/Dmel*"), "--db", db, "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["query"], row["species"]) == ("Dmel_BBDEE689-10", "Drosophila melanogaster")
