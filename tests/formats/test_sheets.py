import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refdb.checklist import read_names
from refdb.errors import InputError
from refdb.formats import read_records
from refdb.formats.coordinates import parse_position
from refdb.formats.rows import text_rows
from refdb.formats.sheets import read_claims, read_specimens
from refdb.formats.source import Source
from tests.formats.samples import BASES, workbook
from tui.text import spreadsheet_text

ROWS = [
    ["id", "species", "locality", "latitude", "longitude", "sequence"],
    ["7", "Aus bus", "Jaén, río; alto", 37.912, -2.951, BASES],
    ["X2", "Aus cus", 'the "hill"', -3.5, 120.25, BASES],
]


def delimited(rows, separator=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **options).writerows(rows)
    return stream.getvalue()


def with_commas(row):
    return [str(cell).replace(".", ",") for cell in row]


HEADINGS = [" Sample ID ", "Scientific Name", "Site", "Lat (°N)", "Long.", "COI sequence"]
SAVED = {
    "tabs": delimited(ROWS, "\t"),
    "excel_europe": ("sep=;\n" + delimited(map(with_commas, ROWS), ";")).encode("cp1252"),
    "excel_utf8": delimited(ROWS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "excel_unicode": delimited(ROWS, "\t").encode("utf-16"),
    "titled": delimited([["Species"], ["Survey", "2024"], [], ROWS[0], [""] * 6, *ROWS[1:], ["Total", 2]]),
    "headings": delimited([HEADINGS, *ROWS[1:]]),
    "reordered": delimited([["note", *row[::-1], ""] for row in ROWS]),
    "joined": delimited(ROWS[:2]) + "\ufeff" + delimited(ROWS[::2]),
    "spaced": delimited(ROWS).replace("Aus bus", " Aus\u00a0bus ").replace("Aus cus", "Aus_cus"),
    "workbook": workbook([["Read me"]], [["Survey"], [], ROWS[0], [7.0, *ROWS[1][1:]], ROWS[2]]),
    "two_worksheets": workbook(ROWS[:2], ROWS[::2]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(file, saved):
    path = file(SAVED[saved])
    records = [
        [r.accession, r.lineage["species"], r.locality, r.latitude, r.longitude, r.sequence]
        for r in read_records(path)
    ]
    assert records == ROWS[1:]
    assert [[claim.query, claim.species] for claim in read_claims(path)] == [row[:2] for row in ROWS[1:]]
    assert [[s.locality, s.latitude, s.longitude] for s in read_specimens(path)] == [r[2:5] for r in ROWS[1:]]
    assert read_names(path) == ["Aus bus", "Aus cus"]


@given(st.text(st.characters(categories=["L", "N", "S"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert list(Source("input", iter([f"id\n{text}".encode()])).lines()) == ["id", text]


@given(st.lists(st.lists(st.text('ab,"\n', max_size=5), min_size=3, max_size=3), min_size=1, max_size=4))
def test_well_formed_csv_reads_as_the_csv_module_reads_it(rows):
    rows = [["id", *(cell.replace(",", "") if "\n" in cell else cell for cell in row)] for row in rows]
    lines = delimited(rows, lineterminator="\n").split("\n")
    assert [cells for _, cells in text_rows(lines, ",")] == rows


def test_claims_that_conspec_wrote_keep_their_ids(file):
    ids = ["=A1", "-7", "@x", "+1", "'quoted", "NA", "#12"]
    path = file(delimited([["query", "species"], *([spreadsheet_text(name), "Aus bus"] for name in ids)]))
    assert [claim.query for claim in read_claims(path)] == ids


def test_a_claim_with_no_species_is_reported(file, caplog):
    claims = read_claims(file("query,genus,species\nq1,Aus,bus\nq2,,\nq3,Aus,A. cus\n"))
    assert [claim.species for claim in claims] == ["Aus bus", "Aus cus"]
    assert "line 3" in caplog.text


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_claims, "q1,Aus bus\n", "no header row with the columns `query` and `species`"),
        (read_claims, "query,species\nq,1,Aus bus\n", "line 2: the row has 3 cells"),
        (read_specimens, "id,lat,lon\nX1,120.5,45\n", "line 2: '120.5' is not a latitude"),
        (read_specimens, "id,lat,lon\nX1,12,5,45,1\n", "line 2: the row has 5 cells"),
        (read_specimens, "id,lat,lon\nX1,12.5,\n", "line 2: a latitude needs a longitude"),
        (read_names, ">a\nACGT\n", "not a species list"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_place(file, read, text, message):
    with pytest.raises(InputError, match=message):
        read(file(text))


@pytest.mark.parametrize(
    ("headings", "values"),
    [
        ("Latitude (°S),Long W", "3.5,73.25"),
        ("Latitude (°S),Long W", "-3.5,73.25 W"),
        ("GPS lat (N/S),longitude_WGS84", "3.5 S,-73.25"),
    ],
)
def test_a_heading_may_name_the_hemisphere(file, headings, values):
    (specimen,) = read_specimens(file(f"id,{headings}\nX1,{values}\n"))
    assert (specimen.latitude, specimen.longitude) == (-3.5, -73.25)


def test_a_sheet_with_no_species_column_says_so(file, caplog):
    (record,) = read_records(file(f"id,family,Art,sequence\nX1,Aidae.,Aus bus,{BASES}\n"))
    assert record.lineage == {"family": "Aidae"} and "no column `species`" in caplog.text


def test_a_qualifier_column_keeps_a_name_open(file):
    (record,) = read_records(
        file(f"id,species,identificationQualifier,sequence\nX1,Aus bus,cf. bus,{BASES}\n")
    )
    assert record.lineage["species"] == record.raw_name == "Aus cf. bus"


@pytest.mark.parametrize(
    "text",
    [
        "Aus bus\nAus cus\nAus bus\n",
        "# moths\n1. Aus bus (Smith, 1900)\n2. Aus cus Smith, 1900  # rare\n",
        "Species\nAus bus (Smith, 1900)\naus_cus\n",
        "Aidae;Aus bus;12\nAidae;Aus cus;3\n",
        "Aus,bus\nAus,cus\n",
        "Genus\tEpithet\nAus\tbus\nAus\tCus\n",
        "Name,Species\nCommon fly,Aus bus\nRare fly,Aus cus\n",
        workbook([["Aus bus"], [], ["AUS CUS"]]),
    ],
)
def test_species_lists(file, text):
    assert read_names(file(text)) == ["Aus bus", "Aus cus"]


@pytest.mark.parametrize(
    "pair",
    [
        *("12.5 S 3.25 W", "(-12.5,-3.25)", "[-12.5, -3.25]", "-12,5; -3,25", "-12,5, -3,25", "−12.5 −3.25"),
        *("12°30'S, 3°15'0\"W", "S 12 30 W 3 15", "-1.25E+01 -3.25"),
    ],
)
def test_coordinates(pair):
    assert parse_position(pair=pair) == (-12.5, -3.25)


@pytest.mark.parametrize("pair", ["12,5,3,25", "3.25 W 12.5 S", "91 0", "12°70'N 3°E", "12"])
def test_coordinates_that_cannot_be_trusted(pair):
    with pytest.raises(ValueError, match="not a"):
        parse_position(pair=pair)
