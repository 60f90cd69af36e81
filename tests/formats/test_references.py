import bz2
import gzip
import io
import json
import lzma

import pytest
from xopen import xopen

from refdb.errors import InputError
from refdb.formats import read_records
from refdb.formats.bold import parse_bold_json, parse_bold_table
from refdb.formats.genbank import parse_genbank
from refdb.formats.titles import parse_title
from refdb.records import Skipped
from tests.formats import samples
from tests.formats.samples import BASES, BOLD_HEADER, GENBANK, LINEAGE, bold_row


def zstd(content):
    buffer = io.BytesIO()
    with xopen(buffer, "wb", threads=0, format="zst") as stream:
        stream.write(content)
    return buffer.getvalue()


SAVED_AS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd,
    "zip": lambda content: samples.zipped({"LICENSE": "Free to use.", "data/records": content}),
    "tar": lambda content: samples.tarred({"package.json": '{"resources": ["processid"]}', "t": content}),
    "windows": lambda content: content.decode().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16": lambda content: content.decode().encode("utf-16"),
    "old_mac": lambda content: content.replace(b"\n", b"\r"),
    "blank_lines": lambda content: b"\n \n" + content + b"\n\n",
}


@pytest.mark.parametrize("saved", SAVED_AS)
def test_every_format_is_recognised_from_its_content(file, saved):
    for name, text in samples.REFERENCES.items():
        (record,) = read_records(file(SAVED_AS[saved](text.encode()), "misleading.gz"))
        assert (record.sequence, record.lineage, record.raw_name) == (BASES, LINEAGE, "Aus bus"), name


@pytest.mark.parametrize(
    ("title", "accession", "name"),
    [
        (
            "MK1.1 Aus bus voucher X-1 cytochrome oxidase (COI) gene; partial; mitochondrial",
            "MK1.1",
            "Aus bus",
        ),
        ("MK1.1 Aus bus cus isolate 7", "MK1.1", "Aus bus cus"),
        ("MK1.1 Aus bus mitochondrion, complete genome", "MK1.1", "Aus bus"),
        ("MK1.1 Aus sp. AK-2021 voucher 1", "MK1.1", "Aus sp. AK-2021"),
        ("MK1.1 Aus cf. bus voucher 1", "MK1.1", "Aus cf. bus"),
        ("MK1.1 Aus bus cf.", "MK1.1", "Aus bus cf."),
        ("MK1.1 Aus bus?", "MK1.1", "Aus bus?"),
        ("MK1.1 Aus bus/cus", "MK1.1", "Aus bus/cus"),
        ("MK1.1 cf. Aus bus", "MK1.1", "cf. Aus bus"),
        ("MK1.1 Aus bus species group voucher 1", "MK1.1", "Aus bus species group"),
        ("MK1.1 Aus bus var. dus", "MK1.1", "Aus bus var. dus"),
        ("MK1.1 Aus bus x Aus cus voucher 1", "MK1.1", "Aus bus x Aus cus"),
        ("MK1.1 Aus x bus chloroplast", "MK1.1", "Aus x bus"),
        ("MK1.1 Aus c-album (Smith, 1900)", "MK1.1", "Aus c-album"),
        ("MK1.1 Aus speciosa", "MK1.1", "Aus speciosa"),
        ("X1\tAus_bus", "X1", "Aus bus"),
        ("abc Aus bus", "abc", "Aus bus"),
        ("X1 Genus1_species2", "X1", "Genus1 species2"),
        ("Aus bus", "", "Aus bus"),
        ("Aus bus X1", "Aus bus X1", "Aus bus"),
        ("Aus_bus_X1", "Aus_bus_X1", "Aus bus"),
        ("X1_Aus_bus", "X1_Aus_bus", "Aus bus"),
        ("X1|Aus bus|Peru", "X1", "Aus bus"),
        ("gi|12|gb|AB000001.1| Aus bus gene", "gi|12|gb|AB000001.1|", "Aus bus"),
        ("ABCD001-20|Aus|COI-5P", "ABCD001-20", "Aus"),
        ("X1;size=3;tax=g:Aus,s:Aus_sp._2;", "X1", "Aus sp. 2"),
        ("X1;tax=g:Aus,s:bus", "X1", "Aus bus"),
        ("X1 k__Metazoa; g__Aus; s__bus", "X1", "Aus bus"),
        ("X1 7;;;;Aida;;;", "X1", "Aida"),
        ("uniq1;size=2148", "uniq1;size=2148", ""),
        ("S1_all.fa;658;25;ambs=0", "S1_all.fa;658;25;ambs=0", ""),
        ("S1_all.fa;658;25", "S1_all.fa;658;25", ""),
        ("s1 Unknown sample", "s1", ""),
        ("s1 Forward read", "s1", ""),
    ],
)
def test_titles(title, accession, name):
    record = parse_title(title)
    assert (record.accession, record.raw_name) == (accession, name)


def test_midori_taxids_and_placeholders():
    record = parse_title("X1.1.<1.>658;tax=k:Eukaryota_2759,o:order_Aidae_7,f:Aidae_7,s:Aus sp. 1, 2_92;")
    assert record.lineage == {"kingdom": "Eukaryota", "family": "Aidae", "species": "Aus sp. 1, 2"}
    assert (record.accession, record.ncbi_taxid) == ("X1.1.<1.>658", 92)


def test_annotated_titles(file):
    records = list(read_records(file(samples.NAMED_TITLES)))
    assert [record.lineage["species"] for record in records] == ["Aus bus"] * 5
    assert [record.ncbi_taxid for record in records] == [None, None, 92, 92, None]
    assert (records[1].source, records[1].marker, records[1].aliases) == ("bold", "COI-5P", ("AB000001",))


@pytest.mark.parametrize(
    "path",
    [
        "Eukaryota;Metazoa;Arthropoda;Insecta;Diptera;Aidae;Aus;Aus_bus",
        "Metazoa;Arthropoda;Insecta;Diptera;Aidae;Aus;bus;",
        "Metazoa;Arthropoda;Insecta;Diptera;Aidae;Aus_bus",
        "Metazoa;Arthropoda;Insecta;Diptera;Aidae;Ainae;Aus;Aus bus",
    ],
)
def test_a_lineage_with_ranks_added_or_left_out_is_not_shifted(path):
    assert parse_title(path).lineage == LINEAGE


def test_entries_without_ids_get_stable_distinct_ones(file):
    text = samples.REFERENCES["dada2"]
    first, second = (record.accession for record in read_records(file(text * 2)))
    assert first != second
    assert list(read_records(file(f">Metazoa;Chordata;\nACGT\n{text}")))[1].accession == first


def test_every_fasta_record_is_yielded_or_skipped(file):
    text = (
        f">a Aus bus\n>b Aus bus\nMKLLPEEFQ\n>c\n{BASES}\n>d UNVERIFIED: Aus bus\n{BASES}\n>e Aus bus\nACGT"
    )
    *skipped, last = read_records(file(text))
    causes = ("no sequence", "protein", "no taxon", "unverified")
    assert all(cause in each.reason for cause, each in zip(causes, skipped, strict=True))
    assert skipped[1].origin.endswith("line 2") and last.sequence == "ACGT"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("Dear curator,\nhere they are.\n", "not a format"),
        ("notes\n>X1 Aus bus\nACGT\n", "line 1: not FASTA"),
        ("<html>502</html>", "HTML"),
        (samples.FASTQ, "no taxa"),
        (samples.QIIME_TAXONOMY, "--taxonomy"),
        (samples.COINR_TAXONOMY, "--taxonomy"),
        (samples.SPECIMENS, "--specimens"),
        (gzip.compress(GENBANK.encode())[:-20], "cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "save it as xlsx"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_refusals_name_the_file_and_cause(file, content, cause):
    with pytest.raises(InputError, match=f"input.*{cause}"):
        list(read_records(file(content)))


def test_genbank_fields():
    (record,) = parse_genbank(io.StringIO(GENBANK), "reply")
    assert (record.accession, record.ncbi_taxid, record.genetic_code) == ("AB000001.2", 92, 5)
    assert (record.country, record.locality) == ("Peru", "Loreto, upper river")
    assert (record.latitude, record.longitude) == (-3.5, -73.25)
    assert (record.voucher, record.aliases, record.source) == ("MUS:7", ("ABCD001-20",), "ncbi")


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (GENBANK[:-20] + "\n", "cut short"),
        (GENBANK.replace(" 60 bp", " 90 bp"), "60 of its 90"),
        (GENBANK.replace(" 60 bp", " 60 aa"), "protein"),
        (GENBANK.split("ORIGIN")[0] + "CONTIG      join(AB1.1:1..60)\n//\n", "no sequence"),
        (GENBANK.replace("DEFINITION  ", "DEFINITION  UNVERIFIED: "), "unverified"),
    ],
)
def test_a_bad_genbank_record_costs_only_itself(damaged, cause):
    bad, good = parse_genbank((damaged + GENBANK).splitlines(), "reply")
    assert cause in bad.reason and bad.accession == "AB000001.2" and good.sequence == BASES


def test_an_error_page_is_not_zero_records():
    with pytest.raises(InputError, match="F a i l e d"):
        list(parse_genbank(["Error: F a i l e d"], "reply"))


def test_a_bold_table_with_stray_quotes_and_broken_rows():
    rows = [
        bold_row(processid="A1-20", notes='"5 m up'),
        bold_row(processid="A2-20", notes='size 3"'),
        bold_row(processid="A3-20", notes="raw\nline\nbreaks"),
        bold_row(processid="A4-20")[:-30],
        bold_row(processid="A5-20", notes='"quoted\ttab and\nbreak, ""x"""'),
        bold_row(processid="A6-20", notes="raw\ttab"),
        bold_row(processid="A7-20", nuc=None),
        bold_row(processid="A8-20", coord="nowhere"),
        "Fatal error: timeout",
    ]
    records = list(parse_bold_table(io.StringIO("\n".join([BOLD_HEADER, *rows])), "bold"))
    assert [record.accession[:2] for record in records] == [f"A{n}" for n in range(1, 9)] + ["Fa"]
    assert [at for at, record in enumerate(records, 1) if isinstance(record, Skipped)] == [4, 6, 7, 9]
    kept = [record for record in records if not isinstance(record, Skipped)]
    assert all((r.sequence, r.lineage, r.ncbi_taxid) == (BASES, LINEAGE, None) for r in kept)
    assert [record.longitude for record in kept] == [-73.25] * 4 + [None]
    assert records[3].origin == "bold, line 7"


def test_a_bad_json_line_costs_only_itself():
    good = json.dumps(samples.BOLD_DOCUMENT)
    records = list(parse_bold_json([good[:50], good, "[" * 5000, "7", good], "bold"))
    assert [isinstance(record, Skipped) for record in records] == [True, False, True, True, False]
    assert (records[1].aliases, records[1].latitude, records[1].country) == (("AB000001",), -3.5, "Peru")
