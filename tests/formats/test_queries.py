import gzip
import os
import subprocess
import sys
import threading

import pytest

from refdb.errors import InputError
from refdb.formats.queries import make_query, parse_queries, read_queries
from tests.formats import samples
from tests.formats.samples import BASES, dna


def read(*paths):
    return [(query.id, query.sequence or query.problem) for query in read_queries(paths)]


@pytest.mark.parametrize("text", ["acgu-NRY..\n", "ACGT ?RY", "1 acgtn\u00a0\n6 ry", "ACGTIRY"])
def test_case_gaps_and_uncertainty(text):
    assert make_query("q", text).sequence == "ACGTNRY"


def test_one_bad_record_never_stops_the_rest(file):
    records = ["p\nMKLLPEEFQ", "empty", "odd\nACG7T", "accent\nACGé", f"long\n{'A' * 5001}", f"good\n{BASES}"]
    found = dict(read(file("".join(f">{record}\n" for record in records))))
    assert found == {
        "p": "a protein sequence, not DNA",
        "empty": "no sequence",
        "odd": "'7' at position 4 is not a DNA base",
        "accent": "'é' at position 4 is not a DNA base",
        "long": "5,001 bases, over the limit of 5,000 for a query",
        "good": BASES,
    }


@pytest.mark.parametrize(
    ("titles", "ids"),
    [
        (
            ["a", "a", "=A1", "[red]x", "u;size=2 note", ""],
            ["a", "a", "=A1", "[red]x", "u;size=2", "line_11"],
        ),
        (["sample 1", "sample 2"], ["sample 1", "sample 2"]),
        (["a first", "a second", "b note", "c note"], ["a first", "a second", "b", "c"]),
    ],
)
def test_ids_stay_as_given(file, titles, ids):
    assert read(file("".join(f">{title}\nACGT\n" for title in titles))) == [(name, "ACGT") for name in ids]


def test_comments_and_joined_files(file):
    text = "#marker:x\n\n >a\nAC\n;note\nGT>b\nGG\n\ufeff>c\r\nTT\x1a"
    assert read(file(text)) == [("a", "ACGT"), ("b", "GG"), ("c", "TT")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "bad: the file is empty"),
        ("hello\nworld\n", "bad, line 1: not FASTA"),
        ("\nhello\n>a\nACGT\n", "bad, line 2: not FASTA"),
        (">p\nMKLLPEEFQ\n>q\nMFLPEEQ\n", "bad, record p: a protein sequence"),
        (None, "missing: no such file"),
    ],
)
def test_a_bad_file_is_refused_before_any_query(file, tmp_path, content, message):
    bad = tmp_path / "missing" if content is None else file(content, "bad")
    with pytest.raises(InputError, match=message):
        read_queries([file(">a\nACGT\n"), bad])


def test_fastq(file):
    broken = "@short\nACGT\n+\nII\n@bare\nACGT\n@wrapped\nAC\nGT\n+\nII\n@I\n@empty\n\n+\n\n@cut\nAC"
    assert read(file(gzip.compress((samples.FASTQ + broken).encode()))) == [
        *(("r1", BASES), ("r2", BASES)),
        ("short", "line 9: 4 bases have 2 quality scores"),
        ("bare", "line 13: the record has no quality scores"),
        *(("wrapped", "ACGT"), ("empty", "no sequence")),
        ("cut", "line 25: the record is cut short"),
    ]


def test_sheets_and_genbank(file):
    table = file(samples.workbook([["ASV", "reads", "Sequence"], [1, 20, BASES]]), "table")
    assert read(table, file(samples.GENBANK)) == [("1", BASES), ("AB000001.2", BASES)]


def test_a_genbank_record_with_no_name_is_known_by_its_line(file):
    nameless = "\nLOCUS     ;\nORIGIN\n        1 acgt\n//\n"
    assert read(file(nameless)) == [("line_2", "the record has no accession or name")]


def test_a_folder_is_read_in_name_order(file, tmp_path, caplog):
    for name, text in {
        "b.fa": ">b\nAC\n",
        "a/x.fq": "@a\nGT\n+\nII\n",
        ".c": ">c\nA\n",
        "notes": "Hi",
    }.items():
        file(text, f"plate/{name}")
    assert read(tmp_path / "plate") == [("a", "GT"), ("b", "AC")]
    assert "notes" in caplog.text
    with pytest.raises(InputError, match="holds no FASTA"):
        read_queries([file("Hi", "other/notes").parent])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"  {BASES[:30].lower()}\n{BASES[30:]}\n", [("pasted", BASES)]),
        (f"\n>a\n{BASES}", [("a", BASES)]),
        (f"a\t{BASES}\nb\t{BASES}", [("a", BASES), ("b", BASES)]),
        (f"{dna(300)}\n{dna(200)}", [("pasted_1", dna(300)), ("pasted_2", dna(200))]),
        (f"1 {BASES}\n61 {BASES}", [("pasted", BASES * 2)]),
        (samples.GENBANK[samples.GENBANK.index("ORIGIN") :], [("pasted", BASES)]),
    ],
)
def test_pasted_text(text, expected):
    assert [(query.id, query.sequence) for query in parse_queries(text)] == expected


@pytest.mark.parametrize("text", ["", "hello, world", "MKLLPEEFQ"])
def test_pasted_text_that_is_no_sequence(text):
    with pytest.raises(InputError, match="pasted text"):
        parse_queries(text)


def test_records_come_from_a_pipe_before_it_closes(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stream, os.fdopen(writing, "w") as feed:
        monkeypatch.setattr(sys, "stdin", stream)
        feed.write(">a\nACGT\n>b\n")
        feed.flush()
        guard = threading.Timer(30, feed.close)
        guard.start()
        queries = read_queries(["-"])
        assert next(queries).id == "a" and not feed.closed
        guard.cancel()
        feed.write("GG")
        feed.close()
        assert [query.sequence for query in queries] == ["GG"]


def test_reading_fasta_imports_nothing_heavy(file):
    code = (
        "import sys; from refdb.formats.queries import read_queries; list(read_queries(sys.argv[1:]));"
        "print({'Bio', 'openpyxl', 'numba', 'numpy'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, file(">a\nACGT\n")], text=True)
    assert output.strip() == "set()"
