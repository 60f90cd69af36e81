"""Faults that users of other barcode tools report, each with the right behaviour."""

import csv
import gzip
import io
import json
import random
from dataclasses import replace

import pytest

from refdb.formats.queries import make_query
from refdb.markers import COI, TRNL
from refdb.sequence import reverse_complement
from refdb.simulate import Simulation
from refdb.simulate.simulation import World


def codes(result):
    return [warning.code for warning in result.warnings]


def changed(sequence, count, seed=0):
    """Transitions at third positions, but for those that would make a stop codon."""
    sites = [site for site in range(3, len(sequence), 3) if sequence[site - 2 : site] != "TA"]
    bases = list(sequence)
    for site in random.Random(seed).sample(sites, count):
        bases[site] = {"A": "G", "G": "A", "C": "T", "T": "C"}[bases[site]]
    return "".join(bases)


def relabelled(record, accession, sequence=None, **names):
    lineage = {rank: name for rank, name in (record.lineage | names).items() if name}
    return replace(
        record,
        accession=accession,
        sequence=sequence or record.sequence,
        lineage=lineage,
        raw_name=lineage.get("species", ""),
    )


def test_a_query_and_its_reverse_complement_get_the_same_answer(identifier_of, background):
    sequence = changed(background[0].sequence, 1)
    forward, backward = identifier_of(background)(sequence, reverse_complement(sequence))
    assert (forward.strand, backward.strand) == ("+", "-")
    assert forward.row() == backward.row() | {"strand": "+"}
    assert forward.answer.taxon == background[0].lineage["species"]


def test_uncertain_bases_are_never_mutations(identifier_of, background):
    exact = background[0].sequence
    purine = exact.index("A", 300)
    typed = [
        exact[:100] + "NNN" + exact[103:],
        exact[:purine] + "R" + exact[purine + 1 :],
        exact.lower(),
        f"--{exact[:50]}---{exact[50:]}",
        exact.replace("T", "U"),
    ]
    clean, *results = identifier_of(background)(exact, *(make_query("q", text).sequence for text in typed))
    assert clean.verdict == "identified"
    for result in results:
        assert (result.identity, result.verdict, result.answer.taxon) == (1, "identified", clean.answer.taxon)
        assert result.test.statistic == pytest.approx(clean.test.statistic, abs=0.1)


def test_primers_are_trimmed_and_reported(identifier_of, background):
    bare = changed(background[0].sequence, 3)
    primed = COI.primer("LCO1490").sequence + bare + reverse_complement(COI.primer("HCO2198").sequence)
    plain, trimmed = identifier_of(background)(bare, primed)
    assert "primers_trimmed" in codes(trimmed)
    assert trimmed.test.statistic == plain.test.statistic > 0
    assert trimmed.lineage == plain.lineage


def test_a_short_loop_and_an_empty_record_do_not_stop_the_batch(identifier_of, background):
    plants = list(Simulation("trnL", species=12, specimens=40).records())
    after_g = plants[0].sequence.index("CCTGAGCCAA") + 10
    loop, empty, long = identifier_of(background + plants)(
        plants[0].sequence[after_g : after_g + 35], "", background[0].sequence
    )
    assert (loop.marker, loop.identity) == ("trnL", 1)
    assert loop.lineage["family"].taxon == plants[0].lineage["family"]
    assert (empty.verdict, codes(empty)) == ("unusable", ["unusable"])
    assert (long.marker, long.verdict) == ("COI", "identified")


def test_an_exact_match_with_too_few_hits_for_a_tree_is_kept(identifier_of):
    record = next(Simulation("trnL", species=1, specimens=1).records())
    loops = ["ATCCGTGTTTTGAGA", "CTCCTTTTTCAAAAGCAAAAAATAAG", "ATCACGTTTTCCGAAAACAAACAAAGG"]
    records = [
        relabelled(record, f"P{n}", loop, species=f"{record.lineage['genus']} {'abc'[n] * 4}")
        for n, loop in enumerate(loops)
    ]
    result = identifier_of(records)(loops[0])
    assert (result.lineage["species"].taxon, result.identity) == (records[0].lineage["species"], 1)
    assert result.species_tree_p is None
    assert result.verdict != "no_match"


def test_two_species_with_one_haplotype_are_ambiguous_in_either_order(identifier_of, background):
    own = background[:5]
    twin = f"{own[0].lineage['genus']} gemina"
    records = background + [relabelled(record, f"T{n}", species=twin) for n, record in enumerate(own)]
    first, second = (identifier_of(order)(own[0].sequence) for order in (records, records[::-1]))
    assert (first.verdict, first.answer.rank) == ("ambiguous", "genus")
    assert {first.lineage["species"].taxon, *first.tied_with} == {twin, own[0].lineage["species"]}
    assert first.row() == second.row()


def test_unrelated_queries_get_no_name(identifier_of, background):
    rng = random.Random(1)
    noise = [
        "".join(rng.choices("ACGT", weights, k=size))
        for size in (35, 200, 658)
        for weights in ([1] * 4, [3, 1, 1, 4])
    ]
    plant = next(Simulation("trnL", species=1, specimens=1).records()).sequence
    for result in identifier_of(background)(plant, *noise):
        assert (result.verdict, result.answer, result.lineage) == ("no_match", None, {})


def test_a_distant_query_against_three_records_gets_no_name(identifier_of, background, world):
    [distant] = world.specimens(world.next_species(new="class"), 1)
    assert identifier_of(background[:15:5])(distant.sequence).verdict == "no_match"


def test_sampling_effort_does_not_vote(identifier_of, background):
    model, query = background[0], background[0].sequence
    near = [
        relabelled(
            model,
            f"N{n}",
            changed(query, 39, seed=n),
            order="Pauciptera",
            family="Paucidae",
            genus="Paucus",
            species=f"Paucus {'ab'[n] * 4}",
        )
        for n in range(2)
    ]
    far = changed(query, 59, seed=9)
    many = [
        relabelled(
            model,
            f"M{n}",
            changed(far, 2, seed=n),
            order="Multiptera",
            family="Multidae",
            genus="Multus",
            species=f"Multus {'abcdefgh'[n % 8] * 4}",
        )
        for n in range(40)
    ]
    result = identifier_of(near + many)(query)
    assert result.lineage["order"].taxon == "Pauciptera"
    assert result.verdict == "higher_rank"


def test_an_open_name_is_evidence_for_its_class(identifier_of, background, world):
    [worm] = world.specimens(world.next_species(new="phylum"), 1)
    lineage = {
        "kingdom": "Animalia",
        "phylum": "Annelida",
        "class": "Polychaeta",
        "species": "Polychaeta sp.",
    }
    result = identifier_of([*background, replace(worm, lineage=lineage, raw_name="Polychaeta sp.")])(
        changed(worm.sequence, 4)
    )
    assert (result.verdict, result.answer.rank, result.answer.taxon) == ("higher_rank", "class", "Polychaeta")


def test_a_panel_species_is_a_contaminant_unless_the_reference_holds_it(identifier_of, background, world):
    panel = list(world.specimens(world.next_species(new="phylum"), 2))
    name, query = panel[0].lineage["species"], reverse_complement(changed(panel[0].sequence, 2))
    row = identifier_of(background, contaminants=panel)(query).row()
    assert (row["verdict"], row["taxon"], row["strand"], row["species"]) == ("contaminant", name, "-", None)
    assert identifier_of(background)(query).verdict == "no_match"

    boars = [relabelled(panel[0], f"B{n}") for n in range(4)]
    held = identifier_of(background + boars, contaminants=panel)(panel[0].sequence)
    assert held.answer.taxon == name
    assert "common_contaminant" in codes(held)


def test_a_contaminant_in_the_reference_under_its_hosts_name_is_still_one(identifier_of, background, world):
    panel = list(world.specimens(world.next_species(new="phylum"), 1))
    host = relabelled(
        background[0], "H", panel[0].sequence, species=f"{background[0].lineage['genus']} hospes"
    )
    assert identifier_of([*background, host], contaminants=panel)(panel[0].sequence).verdict == "contaminant"


def test_a_fish_never_gets_an_insects_name(shared, conspec, tmp_path):
    fish = gzip.decompress((shared / "data/coi_cichlids.fasta.gz").read_bytes()).decode().split(">")[1::20]
    conspec(
        "import", shared / "data/coi_drosophila.fasta.gz", "--marker", "COI", "--db", tmp_path / "flies.db"
    )
    rows = conspec(
        "identify", "-", "--db", tmp_path / "flies.db", "--format", "json", stdin=">" + ">".join(fish)
    )
    assert {row["verdict"] for row in json.loads(rows.stdout)["results"]} == {"no_match"}


def test_stops_and_frameshifts_are_flagged_in_coi_only(identifier_of, background):
    world, exact = World(TRNL, 1), background[0].sequence
    plants = list(world.specimens(world.next_species(), 5))
    clean, stopped, shifted, plant = identifier_of(background + plants)(
        exact,
        exact[:301] + "TAA" + exact[304:],
        exact[:301] + exact[302:],
        plants[0].sequence[:301] + plants[0].sequence[302:],
    )
    assert ["pseudogene" in codes(result) for result in (clean, stopped, shifted, plant)] == [
        False,
        True,
        True,
        False,
    ]


def test_a_stop_is_judged_under_the_taxons_own_code(identifier_of, background):
    exact = background[0].sequence
    query = exact[:301] + "AGA" + exact[304:]  # serine for an insect, a stop for a vertebrate
    assert "pseudogene" not in codes(identifier_of(background)(query))
    vertebrates = [
        replace(record, genetic_code=2, sequence=record.sequence.replace("AG", "AC")) for record in background
    ]
    exact = vertebrates[0].sequence
    assert "pseudogene" in codes(identifier_of(vertebrates)(exact[:301] + "AGA" + exact[304:]))


def test_ids_repeat_and_stay_text(conspec, demo_db, demo_fasta):
    sequence = "".join(demo_fasta.read_text().split(">")[1].splitlines()[1:])
    ids = ["twin", "twin", "=A1", "[red]x"]
    fasta = "".join(f">{name}\n{sequence}\n" for name in ids)

    def output(format_name):
        return conspec("identify", "-", "--db", demo_db, "--format", format_name, stdin=fasta).stdout

    assert [row["query"] for row in json.loads(output("json"))["results"]] == ids
    assert [row["query"] for row in csv.DictReader(io.StringIO(output("csv")))] == [
        "twin",
        "twin",
        "'=A1",
        "[red]x",
    ]
    assert [line.split()[0] for line in output("table").splitlines()[1:]] == ids
