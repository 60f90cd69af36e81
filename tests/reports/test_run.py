import random
from collections import Counter
from dataclasses import replace

import pytest

from assign.grouping import group_unidentified
from assign.identify import Identifier
from assign.notices import Notice
from assign.results import Identification
from assign.settings import Settings
from refdb.errors import InputError
from refdb.ingest import import_records
from refdb.records import Query
from refdb.reference import Reference
from refdb.simulate import Simulation
from tests.reports.reading import assert_stands_alone, cells, of_class, sections, text
from tui import wording
from tui.evidence import is_doubtful
from tui.reports import write_report

MARKUP = "</title></svg></pre><script>x()</script><b id=\"made\" onclick='y'>&amp;{{ 7 }}"


@pytest.fixture(scope="module")
def page(report, results):
    return report(results.values())


def tree_rows(section):
    [tree] = of_class(section, "tree")
    return [(row.get("class"), *map(text, row.findall("text"))) for row in tree[1:]]


def test_page_needs_nothing_else(page):
    assert_stands_alone(page)


def test_summary_counts_verdicts_and_names_its_source(page, results, identifier):
    counts = Counter(result.verdict for result in results.values())
    assert {each.get("class"): int(each[0].text) for each in of_class(page, "counts")[0]} == counts
    assert identifier.fingerprint in text(of_class(page, "facts")[0])
    assert text(of_class(page, "simulated")[0]) == wording.SIMULATED


def test_table_has_every_specimen_in_order_with_its_group(page, results):
    groups = group_unidentified(list(results.values()))
    rows = cells(of_class(page, "specimens")[0])
    assert [(row[0], row[5] or None) for row in rows] == list(zip(results, groups, strict=True))
    several = {label: str(count) for label, count in Counter(groups).items() if label and count > 1}
    assert several and {row[0]: row[1] for row in cells(of_class(page, "groups")[0])} == several


def test_sections_give_the_verdict_and_put_the_doubtful_first(page, results):
    assert list(sections(page)) == sorted(results, key=lambda name: not is_doubtful(results[name]))
    for name, section in sections(page).items():
        assert all(sentence in text(section) for sentence in wording.summarise(results[name]))


def test_depth_warning_stands_in_words_beside_every_test(page, results):
    rows = {row[0]: row for row in cells(of_class(page, "specimens")[0])}
    assert any(wording.depth_warnings(result.warnings) for result in results.values())
    for name, section in sections(page).items():
        warnings = wording.depth_warnings(results[name].warnings)
        boxes = [text(box) for box in of_class(section, "depth")]
        assert len(boxes) == ("!" in rows[name][7]) == bool(warnings)
        assert all("Depth warning" in boxes[0] and warning.message in boxes[0] for warning in warnings)


def test_every_test_has_its_own_figures_with_curve_and_power(page, results):
    tested = [result for result in results.values() if result.test and result.test.outcome != "untestable"]
    assert len(tested) > 10
    for result in tested:
        section = sections(page)[result.query]
        assert wording.membership_sentence(result.test) in text(section)
        assert f"Statistic {result.test.statistic:.2f} " in text(section)
        assert "(power " in text(section) and len(of_class(section, "chart")) == 1


def test_tree_is_dimmed_below_a_half(report, results):
    result = results["A01_well_sampled"]
    lineage = result.lineage | {
        "genus": result.lineage["genus"]._replace(p=0.5),
        "species": result.lineage["species"]._replace(p=0.499),
    }
    rows = tree_rows(report([replace(result, lineage=lineage, answer=lineage["family"])]))
    assert [row[0] for row in rows] == ["sure", "sure", "sure", "answer", "sure", "dim"]
    assert [row[2:4] for row in rows[-2:]] == [("genus", "0.50"), ("species", "0.49")]


def test_tree_shows_a_tied_species(page, results):
    [rival] = results["B03_shared_barcode"].tied_with
    assert ("dim", rival, "species", "tied") in [
        row[:4] for row in tree_rows(sections(page)["B03_shared_barcode"])
    ]


def test_alignment_spells_out_the_references(page, results, identifier, queries):
    section = sections(page)["A05_reverse_strand"]
    lines = [["".join(block.itertext()).split("\n")[row] for block in section.iter("pre")] for row in (1, -2)]
    name, record, *_, substitutions, _ = cells(of_class(section, "nearest")[0])[-1]
    read = "".join(line.removeprefix("A05_reverse_strand") for line in lines[0])
    drawn = "".join(line.removeprefix(name) for line in lines[1])
    assert read == results["A05_reverse_strand"].sequence
    homologues = identifier.evidence(queries["A05_reverse_strand"]).homologues
    expected = next(each.aligned for each in homologues if each.accessions[0] == record)
    assert "".join(own if base == "·" else base for own, base in zip(read, drawn, strict=True)) == expected
    assert sum(map(str.isalpha, drawn)) == int(substitutions) > 0


def test_a_deep_species_does_not_hide_its_rivals(page):
    rows = cells(of_class(sections(page)["A01_well_sampled"], "nearest")[0])
    assert len({row[0] for row in rows}) > 2 and len({row[1] for row in rows}) == len(rows)


def test_figures_are_never_those_of_a_rerun(report, results):
    result = results["A12_off_by_2"]
    test = replace(result.test, statistic=77.0, p_value=0.012)
    [section] = sections(report([replace(result, test=test, species_tree_p=0.25)])).values()
    assert "p = 0.012" in text(section) and "Statistic 77.00" in text(section)
    assert "not available" in text(section) and not of_class(section, "chart")
    assert [row[4:] for row in tree_rows(section)] == [()] * 5 + [("0.25",)]


def test_references_left_out_of_one_answer_stay_out_of_its_section(report, identifier, queries, results):
    result = results["A01_well_sampled"]
    species = (result.answer.taxon,)
    [without] = identifier.with_settings(Settings(exclude=species)).identify_batch([queries[result.query]])
    shown = sections(report([result, replace(without, query="without")], excluded=[(), species]))
    assert species[0] in text(shown[result.query]) and species[0] not in text(shown["without"])


def test_without_membership_the_depth_warning_stays(report, identifier, queries):
    plain = identifier.with_settings(Settings(membership=False))
    [section] = sections(report(plain.identify_batch([queries["A03_two_references"]]), by=plain)).values()
    assert "Membership test" not in text(section) and "Too few" in text(of_class(section, "depth")[0])


def test_users_text_stays_text(report, results):
    result = results["A12_off_by_2"]
    lineage = {rank: call._replace(taxon=MARKUP) for rank, call in result.lineage.items()}
    marked = replace(result, query=MARKUP, lineage=lineage, answer=lineage["genus"], marker=MARKUP)
    marked.warnings = [Notice("pseudogene", MARKUP), Notice("too_few", MARKUP)]
    marked.test = replace(result.test, species=MARKUP)
    page = report([marked, marked], [MARKUP, "two\nlines \u202eturned \udcff"])
    assert_stands_alone(page)
    assert page.find(".//*[@id='made']") is None
    assert of_class(page, "tree")[0].find(".//title").text == MARKUP
    assert [text(note) for note in of_class(page, "note")] == [MARKUP, "two lines turned ?"]
    assert list(sections(page)) == [MARKUP]


def test_a_real_reference_is_not_labelled_simulated(report, tmp_path):
    records = [replace(record, source="local") for record in Simulation(species=4, specimens=12).records()]
    with Reference.open(tmp_path / "own.db", writable=True, create=True) as reference:
        import_records(reference, records, "COI")
        own = Identifier(reference)
        page = report(own.identify_batch([Query("one", records[0].sequence)]), by=own)
    assert "simulated" not in text(page.find("body")).lower() and list(sections(page)) == ["one"]


def test_many_results_keep_their_rows_and_the_page_states_its_limit(report, results, monkeypatch):
    monkeypatch.setattr("tui.reports.run.MOST_SECTIONS", 3)
    sure, unknown, conflict = (
        results[name] for name in ("A01_well_sampled", "B04_unlisted_species_1", "A12_off_by_2")
    )
    many = [
        replace(result, query=f"q{number}") for number, result in enumerate([sure] * 500 + [unknown] * 499)
    ]
    page = report([*many, conflict], ["kept", *[None] * 999])
    rows = cells(of_class(page, "specimens")[0])
    assert len(rows) == 1000 and "kept" in rows[0][2]
    assert list(sections(page)) == ["q500", "q501", conflict.query]
    assert "at most 3 sections. These are for 3 of the 500 doubtful specimens and 0 of the 500" in text(page)
    assert_stands_alone(page)


def test_no_results_make_a_page_too(report):
    page = report([])
    assert text(page.find(".//h1")) == "Identification of 0 specimens" and not sections(page)


def test_a_cancelled_report_leaves_the_old_file(identifier, results, tmp_path):
    def cancel(stage, done, total):
        if done:
            raise KeyboardInterrupt

    path = tmp_path / "plate.html"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_report(path, identifier, list(results.values()), progress=cancel)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_missing_folder_is_named(identifier, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        write_report(tmp_path / "no" / "plate.html", identifier, [Identification("one", "unusable")])


def test_command_writes_the_same_page(conspec, demo_db, demo_fasta, parse, page, tmp_path):
    conspec("identify", demo_fasta, "--db", demo_db, "--threads", 1, "--report", tmp_path / "plate.html")
    assert text(parse(tmp_path / "plate.html").find(".//main")) == text(page.find(".//main"))


def test_a_long_read_is_aligned_where_its_references_lie(report, identifier, results):
    barcode = results["A11_off_by_1"].sequence
    flank = "".join(random.Random(1).choices("ACGT", k=4000))
    [section] = sections(
        report(identifier.identify_batch([Query("long", flank[:1550] + barcode + flank[1550:])]))
    ).values()
    assert "Only sites 1,501 to 4,500 of 4,658 are shown" in text(section)
