import csv
import gzip
import io
import json
from collections import Counter
from itertools import pairwise

import pytest

from assign.identify import Identifier
from assign.results import COLUMNS
from assign.settings import Settings
from refdb.errors import UnknownTaxonError
from refdb.formats.queries import read_queries
from refdb.ingest import import_records
from refdb.records import Query
from refdb.reference import Reference
from refdb.simulate import Simulation

SIMULATION = Simulation("COI", species=400, specimens=2000, queries=1000, novel_share=0, seed=3)


@pytest.fixture(scope="module")
def split():
    """Reference records, and queries of which a third are of species that were taken out whole."""
    records, others = list(SIMULATION.records()), list(SIMULATION.query_records())
    absent = set(sorted({record.raw_name for record in others})[::4])
    known = [(record, "known") for record in others if record.raw_name not in absent]
    novel = [(record, "novel") for record in others if record.raw_name in absent]
    return [record for record in records if record.raw_name not in absent], known[:300] + novel[:150]


@pytest.fixture(scope="module")
def identifier(tmp_path_factory, split):
    with Reference.open(tmp_path_factory.mktemp("identify") / "ref.db", create=True) as reference:
        import_records(reference, split[0], "COI")
        yield Identifier(reference, Settings(membership=False, tree_posterior=True))


@pytest.fixture(scope="module")
def answered(identifier, split):
    results = identifier.identify(Query(record.accession, record.sequence) for record, _ in split[1])
    return [(record, role, result) for (record, role), result in zip(split[1], results, strict=True)]


def test_listed_species_are_named_and_unlisted_ones_are_not(answered):
    verdicts = Counter((role, result.verdict) for _, role, result in answered)
    named = [
        result.answer.taxon == record.raw_name
        for record, _, result in answered
        if result.verdict == "identified"
    ]
    assert verdicts["known", "identified"] >= 0.8 * 300
    assert verdicts["novel", "identified"] <= 0.03 * 150
    assert sum(named) >= 0.98 * len(named)


@pytest.mark.parametrize("rank", ["family", "genus", "species"])
def test_probabilities_add_up_to_the_share_that_is_right(answered, rank):
    calls = [(result.lineage[rank], record.lineage[rank]) for record, _, result in answered]
    assert sum(call.p - (call.taxon == truth) for call, truth in calls) / len(calls) == pytest.approx(
        0, abs=0.03
    )


def test_probabilities_never_rise_with_depth(answered):
    for _, _, result in answered:
        assert all(1 > upper.p >= lower.p >= 0 for upper, lower in pairwise(result.lineage.values()))
        listed = {call.taxon: call.p for call in result.tree_posterior}
        assert listed[result.lineage["species"].taxon] == result.species_tree_p


def test_an_answer_depends_on_neither_its_neighbours_nor_the_threads(identifier, answered):
    queries = [Query(record.accession, record.sequence) for record, _, _ in answered[:40]]
    alone = [identifier.identify_batch([query])[0] for query in queries]
    assert alone == [result for _, _, result in answered[:40]]
    assert identifier.identify_batch([Query("long", "ACGT" * 900), *queries[::-1]])[:0:-1] == alone


def test_expecting_more_novel_species_lowers_species_probabilities(identifier, answered):
    queries = [Query("q", record.sequence) for record, _, _ in answered[:60]]
    by_share = [
        identifier.with_settings(Settings(membership=False, novel_share=share)).identify_batch(queries)
        for share in (0, 1 / 3, 0.9, 1)
    ]
    odds = [[result.lineage["species"].p for result in results] for results in by_share]
    for none, usual, most, all_novel in zip(*odds, strict=True):
        assert none >= usual >= most >= all_novel == 0
    assert sum(odds[1]) > sum(odds[2]) + 1


def test_the_homologue_set_follows_the_papers_rules(identifier, answered):
    for record, _, _ in answered[:25]:
        homologues = identifier.evidence(Query("q", record.sequence)).homologues
        species = Counter(homologue.lineage["species"] for homologue in homologues)
        assert 5 <= len(homologues) <= 50
        assert len({homologue.accessions[0] for homologue in homologues}) == len(homologues)
        score = [2 * each.identity - 3 * (1 - each.identity) for each in homologues]
        assert min(score) >= max(score) / 2 - 0.01
        # Further conspecifics come last, so they never cost a species its place.
        assert len(homologues) < 50 or len(species) >= 30 or max(species.values()) > 1


def test_excluded_records_and_taxa_are_left_out_and_included_ones_come_in(identifier, answered, split):
    record, _, result = next(
        each for each in answered if each[2].verdict == "identified" and each[2].depth > 2
    )
    query, species = Query("q", record.sequence), record.raw_name
    usual = identifier.evidence(query).homologues

    def under(**choices):
        changed = identifier.with_settings(Settings(**choices))
        return changed.identify_batch([query])[0], changed.evidence(query).homologues

    fewer, homologues = under(exclude=(usual[0].accessions[0],))
    assert fewer.depth == result.depth - 1
    assert all(usual[0].accessions[0] not in homologue.accessions for homologue in homologues)

    without, homologues = under(exclude=(species.replace(" ", "_"),))
    assert without.verdict != "identified"
    assert species not in {homologue.name for homologue in homologues}

    stranger = next(each for each in split[0] if each.lineage["class"] != record.lineage["class"])
    assert all(stranger.accession not in homologue.accessions for homologue in usual)
    assert stranger.accession in under(include=(stranger.accession,))[1][-1].accessions

    with pytest.raises(UnknownTaxonError, match=species):
        under(exclude=(species + "x",))


def test_every_format_holds_the_same_answers(conspec, demo_db, demo_fasta):
    def output(format_name, *more):
        return conspec("identify", demo_fasta, "--db", demo_db, "--format", format_name, *more)

    run = output("tsv")
    rows = list(csv.DictReader(io.StringIO(run.stdout), delimiter="\t"))
    whole = json.loads(output("json").stdout)
    assert tuple(rows[0]) == COLUMNS
    assert [row["query"] for row in rows] == [query.id for query in read_queries([demo_fasta])]
    assert [(row["verdict"], row["taxon"] or None) for row in rows] == [
        (row["verdict"], row["taxon"]) for row in whole["results"]
    ]
    assert whole["seed"] == 1 and whole["reference"]["fingerprint"] and whole["settings"]["engine"] == "place"
    assert output("tsv", "--threads", 1).stdout == run.stdout

    table = output("table").stdout.splitlines()[1:]
    thin = [number for number, row in enumerate(rows) if row["depth_level"] in ("too_few", "low_power")]
    assert thin
    for number in thin:
        level = rows[number]["depth_level"]
        assert f"{level}: " in rows[number]["warnings"] and f"{level}: " in table[number]
        assert f"{rows[number]['species']}: {level}" in run.stderr

    for row, feature in zip(
        rows, csv.DictReader(io.StringIO(output("qiime2").stdout), delimiter="\t"), strict=True
    ):
        ending = f"{row['rank'][0]}__{row['taxon'].replace(' ', '_')}" if row["probability"] else "Unassigned"
        assert feature["Feature ID"] == row["query"] and feature["Taxon"].endswith(ending)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("Dear all,\nsee you on Monday.\n", "FASTA"),
        (">p\nMFINRWLFSTNHKDIGTLYFIFGAWSGMVGTSLSLLIRAELGQP\n", "protein"),
        (None, "o such file"),
    ],
)
def test_a_bad_query_file_gets_one_line_and_costs_no_output(conspec, demo_db, tmp_path, content, cause):
    queries, output = tmp_path / "plate.fasta", tmp_path / "old.tsv"
    output.write_text("kept")
    if content is not None:
        queries.write_text(content)
    [line] = conspec("identify", queries, "--db", demo_db, "-o", output, status=1).stderr.splitlines()
    assert "plate.fasta" in line and cause in line
    assert output.read_text() == "kept"


def test_a_file_that_is_no_reference_is_refused(conspec, demo_fasta):
    [line] = conspec("identify", demo_fasta, "--db", demo_fasta, status=1).stderr.splitlines()
    assert demo_fasta.name in line and "not a conspec reference" in line


@pytest.mark.parametrize("command", [["depth"], ["info"], ["identify", "-"]])
def test_output_never_replaces_an_input(conspec, demo_db, command):
    before = demo_db.read_bytes()
    assert "write to another" in conspec(*command, "--db", demo_db, "-o", demo_db, status=1).stderr
    assert demo_db.read_bytes() == before


def test_an_ending_asks_for_compression(conspec, demo_db, demo_fasta, tmp_path):
    command = ("identify", demo_fasta, "--db", demo_db, "--no-membership")
    conspec(*command, "-o", tmp_path / "out.csv.gz")
    assert (
        gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
        == conspec(*command, "--format", "csv").stdout
    )
