import pytest
from hypothesis import given
from hypothesis import strategies as st

from refdb.ranks import RANKS
from refdb.taxonomy.lineages import clean_lineage, likely_rank
from refdb.taxonomy.names import parse_name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Aus_bus", ("Aus", "Aus bus", None)),
        ("AUS BUS", ("Aus", "Aus bus", None)),
        ("aus  Bus", ("Aus", "Aus bus", None)),
        ("Aus (Xus) bus (Linnaeus, 1758)", ("Aus", "Aus bus", None)),
        ("Aus bus de Geer", ("Aus", "Aus bus", None)),
        ("Aus bus L. f.", ("Aus", "Aus bus", None)),
        ("Aus bus sp. nov.", ("Aus", "Aus bus", None)),
        ("Aus bus s.l.", ("Aus", "Aus bus", None)),
        ("Polygonia c-album", ("Polygonia", "Polygonia c-album", None)),
        ("Genus12 species345", ("Genus12", "Genus12 species345", None)),
        ("Gen1 busA", ("Gen1", "Gen1 busA", None)),
        ("Aus affinis", ("Aus", "Aus affinis", None)),
        ("Mentha × piperita", ("Mentha", "Mentha x piperita", None)),
        ("Mentha ×piperita L.", ("Mentha", "Mentha x piperita", None)),
        ("× Triticosecale rimpaui", ("Triticosecale", "Triticosecale rimpaui", None)),
        ("Aus bus dus", ("Aus", "Aus bus", "Aus bus dus")),
        ("Aus bus subsp. dus", ("Aus", "Aus bus", "Aus bus dus")),
        ("Aus bus L. var. dus Mill.", ("Aus", "Aus bus", "Aus bus var. dus")),
        ("Aus bus ssp. 2", ("Aus", "Aus bus", None)),
        ("cf. Aus bus", (None, None, None)),
        ("uncultured eukaryote", (None, None, None)),
        ("Brassica rapa x Raphanus sativus", (None, None, None)),
    ],
)
def test_names(text, expected):
    assert parse_name(text) == expected


@pytest.mark.parametrize(
    "rest",
    [
        *("sp.", "sp", "sp.1", "sp1", "spp.", "sp. AK-2021", "n. sp.", "cf. bus", "cf bus", "aff. bus"),
        *("nr. bus", "bus x Aus cus", "bus × cus", "bus x A. cus", "BOLD:AAA1234", "bus complex", "bus agg."),
        *("bus/cus", "?bus", "bus?", "bus group", "hybrid cultivar", "Linnaeus, 1758", "spA"),
    ],
)
def test_open_names_are_sure_of_the_genus_only(rest):
    assert parse_name(f"Aus {rest}") == ("Aus", None, None)


def test_a_qualifier_in_the_raw_name_overrules_the_species_column():
    assert clean_lineage({"genus": "Aus", "species": "Aus bus"}, "Aus cf. bus") == {"genus": "Aus"}


def test_an_open_name_makes_no_genus_of_a_higher_taxon():
    given = {"class": "Polychaeta", "species": "Polychaeta sp. 1"}
    assert clean_lineage(given) == {"class": "Polychaeta"}


@given(st.dictionaries(st.sampled_from(RANKS), st.text("Aax×.sp ?_(/1", max_size=12)), st.text(max_size=9))
def test_any_lineage_comes_out_in_rank_order_without_blanks(given, raw_name):
    lineage = clean_lineage(given, raw_name)
    assert list(lineage) == [rank for rank in RANKS if rank in lineage]
    assert all(name.strip() for name in lineage.values())


@pytest.mark.parametrize(
    ("name", "rank"),
    [("Spodoptera", "genus"), ("Diptera", "order"), ("Polychaeta", "class"), ("Noctuinae", None)],
)
def test_a_lone_name_gets_the_rank_that_it_shows(name, rank):
    assert likely_rank(name) == rank
