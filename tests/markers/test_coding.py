import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import Seq

from refdb.markers.coding import genetic_code, reading_faults
from refdb.markers.genetic_codes import stop_codons

READS_THROUGH = {27, 28, 31}  # nuclear codes whose stops also code for an amino acid


def with_codon(barcode, codon, number=100):
    return barcode[: 1 + 3 * number] + codon + barcode[4 + 3 * number :]


@pytest.mark.parametrize("code", sorted(unambiguous_dna_by_id.keys() - READS_THROUGH))
def test_stop_codons_are_ncbis(code):
    assert set(stop_codons(code)) == set(unambiguous_dna_by_id[code].stop_codons)


@pytest.mark.parametrize("code", [1, 2, 4, 5, 9, 14])
def test_stops_agree_with_biopythons_translation(barcodes, code):
    codons = ["TAA", "TAG", "TGA", "AGA", "TTA", "TAN"] * 10
    sequences = [with_codon(barcode, codon) for barcode, codon in zip(barcodes["COI"], codons, strict=True)]
    expected = ["*" in Seq(sequence[1:]).translate(code) for sequence in sequences]
    assert [fault is not None for fault in reading_faults(sequences, [code] * 60)] == expected


@pytest.mark.parametrize("start", [0, 1, 2, 200])
def test_the_frame_of_a_fragment_is_found(barcodes, start):
    sound, broken = barcodes["COI"][0][start:], with_codon(barcodes["COI"][0], "TAA")[start:]
    expected = [None, f"stop codon at base {302 - start} under genetic code 5"]
    assert reading_faults([sound, broken], [5, 5]) == expected


@pytest.mark.parametrize("site", [45, 150, 300, 470, 610])
def test_a_frameshift_is_told_from_a_lost_codon(barcodes, site):
    def faults(removed, inserted=""):
        sequences = [barcode[:site] + inserted + barcode[site + removed :] for barcode in barcodes["COI"]]
        return reading_faults(sequences, [5] * len(sequences))

    assert all("frameshift" in fault for fault in faults(1) + faults(2) + faults(0, "C"))
    assert not any("frameshift" in (fault or "") for fault in faults(3))


def test_what_is_not_coi_has_no_frame(barcodes, noise):
    sequences = [*barcodes["trnL"], noise(600), "", "N" * 658]
    assert not any(reading_faults(sequences, [None] * len(sequences)))


@pytest.mark.parametrize(
    ("lineage", "code"),
    [
        ("Animalia Chordata Mammalia Homo", 2),
        ("Chordata Ascidiacea", 13),
        ("Arthropoda Insecta Diptera Ctenophora", 5),
        ("Arthropoda Phasmatodea Bacteria", 5),
        ("Rhodophyta Vertebrata", 4),
        ("Platyhelminthes Trematoda", 21),
        ("Bacteria Wolbachia", 11),
        ("Animalia Aus", None),
    ],
)
def test_genetic_code_of_a_lineage(lineage, code):
    assert genetic_code(lineage.split()) == code
