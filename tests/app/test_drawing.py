import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assign.membership.result import Membership, Power
from assign.results import Call, Homologue, Identification
from tui.app.lines import DIM, SPECIES_NAME, both_ends, fit_names, length, wrap
from tui.app.views.evidence import tree
from tui.evidence import differing_sites
from tui.wording import membership_sentence, power_sentence, probability_text, summarise


def plain(line):
    return "".join(text for text, _ in line)


@given(st.lists(st.text("ab 蝶é", max_size=12), max_size=4), st.integers(1, 30))
def test_a_fitted_line_is_exactly_as_wide_as_asked(texts, width):
    assert length(fit_names([(text, SPECIES_NAME) for text in texts], width)) == width


@given(st.text("ab 蝶", max_size=90), st.integers(10, 30))
def test_wrapping_loses_nothing_and_stays_inside(text, width):
    lines = wrap(text, width)
    assert all(length(line) <= width for line in lines)
    assert "".join(map(plain, lines)).replace(" ", "") == text.replace(" ", "")


def test_short_forms_keep_what_tells_names_apart():
    assert plain(fit_names([("Drosophila melanogaster", SPECIES_NAME)], 18)) == "Dros. melanogaster"
    assert both_ends("plate7_sample_0042", 12) == "plate7_…0042"


def test_uncertain_bases_and_gaps_are_no_differences():
    homologue = Homologue(("X1",), 1, {}, 1, 1.0, 6, "A-GTCR")
    assert differing_sites("ACNAYT", homologue) == [3, 5]


def test_the_tree_dims_taxa_below_a_half():
    lineage = {"genus": Call("genus", "Aus", 0.5, 1), "species": Call("species", "Aus bus", 0.49, 2)}
    lines = tree(Identification("q", "no_match", lineage=lineage), None, [], 80)
    styles = {text: style for line in lines for text, style in line}
    assert styles["Aus bus"] == DIM != styles["Aus"]


def test_not_rejected_never_reads_as_confirmed():
    test = Membership("q", "Aus bus", 4, "low_power", "not_rejected", 0.0, 1.0, power=Power("Aus cus", 10, 3))
    assert "does not confirm" in membership_sentence(test)
    assert "cannot be trusted" in power_sentence(test)


@pytest.mark.parametrize(
    ("p", "text"), [(1.0, ">0.99"), (0.99, "0.99"), (0.9499, "0.94"), (0.7999, "0.79"), (0.0, "<0.01")]
)
def test_a_probability_is_never_rounded_up_to_a_threshold(p, text):
    assert probability_text(p) == text


def test_an_ambiguous_sentence_names_the_species_and_stays_short():
    lineage = {"species": Call("species", "Aus bus", 0.1, 1)}
    result = Identification("q", "ambiguous", lineage=lineage, tied_with=tuple(f"Aus {n}us" for n in "cdefg"))
    assert summarise(result).sentence.endswith("Aus bus, Aus cus, Aus dus and 3 more.")


def test_the_first_screen_loads_no_kernel():
    script = "import sys, tui.app.launch, tui.app.screens.triage; print('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
