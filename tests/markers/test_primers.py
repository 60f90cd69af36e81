from random import Random

import pytest
from Bio.Data.IUPACData import ambiguous_dna_values

from refdb.errors import InputError
from refdb.markers import BUILT_IN, COI, TRNL, get_marker, marker_name
from refdb.markers.amplicons import find_amplicon
from refdb.markers.locate_amplicon import amplicon_spans
from refdb.markers.primers import trim_primers
from refdb.sequence import reverse_complement

AMPLICONS = [(marker, amplicon) for marker in BUILT_IN for amplicon in marker.amplicons]
LCO, HCO = COI.primer("LCO1490").sequence, reverse_complement(COI.primer("HCO2198").sequence)


def molecule(primer, random):
    return "".join(random.choice(ambiguous_dna_values[letter]) for letter in primer.sequence)


def trimmed(*sequences):
    return [result.sequence for result in trim_primers(sequences)]


@pytest.mark.parametrize("tag", [0, 8])
@pytest.mark.parametrize(("marker", "amplicon"), AMPLICONS, ids=[each.name for _, each in AMPLICONS])
def test_an_amplicon_trims_to_its_insert_on_either_strand(barcodes, noise, marker, amplicon, tag):
    random, sequences = Random(1), barcodes[marker.name]
    for sequence, (start, end) in zip(sequences, amplicon_spans(marker, amplicon, sequences), strict=True):
        insert = sequence[start:end]
        forward, reverse = (
            molecule(marker.primer(name), random) for name in (amplicon.forward, amplicon.reverse)
        )
        read = noise(tag) + forward + insert + reverse_complement(reverse) + noise(tag)
        assert trimmed(read, reverse_complement(read)) == [insert, reverse_complement(insert)]


def test_primers_are_named(barcodes):
    assert trim_primers([LCO + barcodes["COI"][0] + HCO])[0].primers == ("LCO1490", "HCO2198")


def test_outer_primers_go_when_alone_partial_miscalled_or_behind_an_adapter(barcodes, noise):
    barcode = barcodes["COI"][0]
    reads = (
        LCO + barcode,
        barcode + HCO,
        LCO[-13:] + barcode + HCO[:15],
        LCO[:4] + "C" + LCO[5:16] + "N" + LCO[17:] + barcode,
        noise(60) + LCO + barcode + HCO + noise(60),
        LCO + barcode + reverse_complement(COI.primer("jgHCO2198").sequence),
    )
    assert set(trimmed(*reads)) == {barcode}


def test_a_single_read_loses_the_inner_primer_that_starts_it(barcodes):
    insert = barcodes["COI"][0][345:560]
    assert trimmed(molecule(COI.primer("mlCOIintF"), Random(1)) + insert) == [insert]


def test_a_fragment_keeps_the_inner_sites_that_it_holds(barcodes):
    random, barcode = Random(1), barcodes["COI"][0]
    forward, reverse = molecule(COI.primer("fwhF2"), random), molecule(COI.primer("fwhR2n"), random)
    barcode = barcode[:319] + forward + barcode[345:550] + reverse_complement(reverse) + barcode[573:]
    fragments = [barcode[start:] for start in range(600) if start not in (220, 319)] + [
        barcode[:end] for end in range(200, 659)
    ]
    fragments += [barcode[310:580], "AGATATTGG" + barcode]
    intron = barcodes["trnL"][0]
    fragments += [intron[start:] for start in range(200)] + [intron[70:190]]
    assert trimmed(*fragments) == fragments


def test_odd_reads_pass_untouched():
    reads = ["", "A", "N" * 700, "ACGT" * 5]
    assert trimmed(*reads) == reads
    assert trimmed(LCO + HCO, LCO) == ["", ""]
    assert trim_primers([]) == []


@pytest.mark.parametrize("name", ["coi_arthropods", "coi_flies_205bp", "trnl_intron_wide", "trnl_p6"])
def test_real_primer_free_sets_are_untouched(real, name):
    assert not any(
        result.primers for result in trim_primers([str(e.seq) for e in real(f"data/{name}.fasta.gz")])
    )


def test_p6_spans_agree_with_the_primer_sites_of_real_introns(real):
    g, h = TRNL.primer("g").sequence, reverse_complement(TRNL.primer("h").sequence)
    introns = [str(entry.seq) for entry in real("data/trnl_intron_wide.fasta.gz")]
    introns = [intron for intron in introns if intron.count(g) == intron.count(h) == 1]
    expected = [(intron.find(g) + len(g), intron.find(h)) for intron in introns]
    found = amplicon_spans(TRNL, TRNL.loop, introns)
    assert sum(a == b for a, b in zip(found, expected, strict=True)) > 0.99 * len(introns) > 5000


def test_a_fragment_has_only_the_amplicons_that_it_covers(barcodes):
    fragment = barcodes["COI"][0][340:]
    spans = {each.name: amplicon_spans(COI, each, [fragment])[0] for each in COI.amplicons}
    assert {name: span for name, span in spans.items() if span} == {"Leray": (5, 318), "fwh2": (5, 210)}


def test_names_of_markers_and_primer_pairs():
    assert {marker_name(text) for text in ("coi", "COI-5P", " cox1", "CO1", "MT-CO1")} == {"COI"}
    assert {marker_name(text) for text in ("trnl", "trnL-UAA", "trnL P6")} == {"trnL"}
    assert not any(get_marker(text).built_in for text in ("COI-3P", "COII", "COI-NUMT", "rpL32-trnL", "ITS2"))
    assert find_amplicon("mlCOIintF/jgHCO2198") == find_amplicon("leray")
    assert find_amplicon("g-h") == find_amplicon("trnL gh") == (TRNL, TRNL.loop)
    with pytest.raises(InputError, match="Folmer"):
        find_amplicon("Fulmar")
    with pytest.raises(InputError):
        get_marker(" ")
