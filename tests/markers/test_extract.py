import math

import numpy as np
import pytest

from refdb.markers import COI, TRNL
from refdb.markers.locate import align_to_profile
from refdb.markers.profile import profile_of
from refdb.records import Skipped
from refdb.sequence import encode, reverse_complement

SITES = {"COI": ("LCO1490", "HCO2198"), "trnL": ("c", "d")}


def with_sites(marker, barcode):
    forward, reverse = (marker.primer(name).sequence for name in SITES[marker.name])
    return forward + barcode + reverse_complement(reverse)


def refused(results, cause):
    return all(isinstance(result, Skipped) and cause in result.reason for result in results)


def test_the_kernel_finds_the_best_ungapped_score(barcodes):
    profile, sequences = profile_of(COI), barcodes["COI"]
    for sequence, score in zip(sequences, align_to_profile(profile, sequences).scores, strict=True):
        gc = (sequence.count("G") + sequence.count("C") + 20) / (len(sequence) + 50)
        best = running = 0
        for column, (base, code) in enumerate(zip(sequence, encode(sequence), strict=True), profile.start):
            chance = gc / 2 if base in "GC" else (1 - gc) / 2
            running = max(0, running + profile.scores[column, code] - math.log2(chance))
            best = max(best, running)
        assert score == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize("marker", [COI, TRNL], ids=["COI", "trnL"])
def test_a_barcode_comes_out_of_whatever_holds_it(barcodes, extract, noise, marker):
    for barcode in barcodes[marker.name][::6]:
        genome = noise(7000, 0.25) + with_sites(marker, barcode) + noise(9000, 0.25)
        holders = [
            barcode,
            "NNN" + barcode,
            with_sites(marker, barcode),
            genome,
            genome[7200:] + genome[:7200],
        ]
        assert set(extract(marker, holders + list(map(reverse_complement, holders)))) == {barcode}


def test_fragments_are_kept_whole_and_turned(barcodes, extract):
    for length in (60, 130, 313):
        fragments = [barcode[30 + i : 30 + i + length] for i, barcode in enumerate(barcodes["COI"])]
        assert extract("COI", fragments) == fragments
    assert extract("COI", map(reverse_complement, fragments)) == fragments


def test_the_sequence_decides_the_marker(barcodes, extract, noise):
    assert refused(extract("trnL", barcodes["COI"]), "is COI")
    assert refused(extract("trnL", [barcodes["COI"][0][:150]]), "is COI")
    assert refused(extract("COI", barcodes["trnL"]), "is trnL")
    strangers = [noise(length, gc) for length in (300, 800, 20_000) for gc in (0.08, 0.15, 0.3, 0.5, 0.7)]
    strangers += [unit * 300 for unit in ("A", "T", "AT", "ATT", "AAAG", "TTTA")]
    for marker in ("COI", "trnL"):
        assert refused(extract(marker, strangers), "wrong marker")
        assert refused(extract(marker, ["", "ACGT", "N" * 600]), "too short")


def test_a_stop_codon_refuses_under_the_taxons_code_only(barcodes, extract):
    barcode = barcodes["COI"][0].replace("AGA", "AGT").replace("AGG", "AGC")
    serine, stop = (barcode[:301] + codon + barcode[304:] for codon in ("AGA", "TAA"))
    assert extract("COI", [serine], lineage={"phylum": "Arthropoda"}) == [serine]
    assert refused(extract("COI", [serine], lineage={"class": "Aves"}), "stop codon at base 302")
    assert extract("COI", [serine], lineage={"class": "Aves"}, genetic_code=5) == [serine]
    assert refused(extract("COI", [stop]), "stop codon")


def test_a_generic_marker_ends_up_on_one_strand(barcodes, extract):
    sequences = barcodes["trnL"]
    mixed = [reverse_complement(sequence) if i % 3 == 0 else sequence for i, sequence in enumerate(sequences)]
    assert extract("ITS2", mixed) == sequences
    assert extract("ITS2", mixed[::-1]) == sequences[::-1]
    turned = list(map(reverse_complement, sequences))
    assert extract("ITS2", mixed, guides=turned[:2]) == turned


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        *((f"data/coi_{name}.fasta.gz", "COI") for name in ("arthropods", "butterflies", "flies_205bp")),
        *((f"data/trnl_{name}.fasta.gz", "trnL") for name in ("intron", "intron_wide", "p6")),
        ("formats/coinr/one_seq_per_order_658.fas", "COI"),
    ],
)
def test_real_sets_are_kept(real, extract, name, marker):
    sequences = [str(entry.seq).strip("N") for entry in real(name)]
    changed = sum(a != b for a, b in zip(extract(marker, sequences), sequences, strict=True))
    assert changed <= 0.005 * len(sequences)


def test_real_short_reads_of_another_gene_are_not_coi(real, extract):
    assert refused(
        extract("COI", [entry.seq for entry in real("formats/obitools/v4_obitag_12S.fasta")]), "wrong"
    )
    fragments = [str(entry.seq[50:150]) for entry in real("data/coi_flies_205bp.fasta.gz")]
    assert not any(isinstance(result, Skipped) for result in extract("COI", fragments))


def test_real_p6_loops_are_turned_back(real, extract):
    loops = [str(entry.seq) for entry in real("data/trnl_p6.fasta.gz")]
    assert (
        np.mean([a == b for a, b in zip(extract("trnL", map(reverse_complement, loops)), loops, strict=True)])
        > 0.9
    )


def test_real_mitogenomes_give_the_start_of_their_annotated_gene(real, extract):
    entries = real("formats/genbank/mitogenomes_arthropods.gb", "gb") + real(
        "formats/genbank/bird_mito.gb", "gb"
    )
    for entry, barcode in zip(entries, extract("COI", [entry.seq for entry in entries]), strict=True):
        genes = [str(feature.extract(entry.seq)) for feature in entry.features if feature.type == "CDS"]
        assert any(20 < gene.find(barcode) < 70 for gene in genes), entry.id
        assert len(barcode) in (649, 652, 655, 658, 661)


def test_the_rest_of_a_real_mitogenome_is_neither_marker(real, extract):
    """It holds the mitochondrial trnL and COII, which a search by name finds too."""
    genomes = [str(entry.seq) for entry in real("formats/genbank/mitogenomes_arthropods.gb", "gb")]
    pieces = []
    for genome, barcode in zip(genomes, extract("COI", genomes), strict=True):
        genome = genome if barcode in genome else reverse_complement(genome)
        before, after = genome.split(barcode)
        rest = after[26:] + before[:-25]
        pieces += [rest[start : start + 700] for start in range(0, len(rest) - 700, 200)]
    assert len(pieces) > 1000
    assert all(isinstance(result, Skipped) for marker in SITES for result in extract(marker, pieces))


def test_real_plastomes_give_their_intron(real, extract):
    (plastome,) = real("formats/genbank/plastome_NC_000932.gb", "gb")
    forward, reverse = extract("trnL", [plastome.seq, plastome.seq.reverse_complement()])
    assert forward == reverse
    assert len(forward) == 546
    assert refused(extract("COI", [plastome.seq]), "is trnL")
    others = extract("trnL", [entry.seq for entry in real("formats/fasta/plastid10.fasta.gz")])
    assert all(isinstance(intron, str) and 250 < len(intron) < 800 for intron in others)
