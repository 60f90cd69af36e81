import struct

import pytest

from refdb.formats.pairing import group_reads
from refdb.formats.queries import read_queries
from refdb.formats.traces import Read, merged, trimmed
from refdb.sequence import reverse_complement
from tests.formats.samples import dna, trace, zipped

BARCODE = dna(650)


def noisy(bases):
    """A trace with wrong, poor calls at both ends."""
    return trace(dna(25, 2) + bases + dna(40, 3), [6] * 25 + [50] * len(bases) + [8] * 40)


PLATE = {
    "S1_F.ab1": noisy(BARCODE[:450]),
    "S1_F.seq": ">S1_F\nACGT\n",
    "S1_R.ab1": noisy(reverse_complement(BARCODE[200:])),
    "S2_F.ab1": trace("N" * 300, 2),
    "S3_F.ab1": noisy(BARCODE),
    "S4_F.ab1": noisy(BARCODE)[:200],
    "S4_R.ab1": noisy(reverse_complement(BARCODE)),
    "S5_F.ab1": b"",
}


@pytest.mark.parametrize("form", ["folder", "zip"])
def test_a_plate(file, form):
    if form == "zip":
        path = file(zipped(PLATE), "plate.zip")
    else:
        path = [file(content, f"plate/{name}") for name, content in PLATE.items()].pop().parent
    queries = list(read_queries([path]))
    assert [query.id for query in queries] == ["S1", "S2", "S3", "S4", "S5"]
    assert [query.sequence for query in queries] == [BARCODE, "", BARCODE, reverse_complement(BARCODE), ""]
    assert queries[0].notes == ("merged from S1_F.ab1 and S1_R.ab1",)
    assert "good bases" in queries[1].problem and "damaged" in queries[4].problem
    assert queries[3].notes == ("one read only: S4_R.ab1", "S4_F.ab1: the trace is damaged or cut short")


def changed(sequence, places):
    return "".join(reverse_complement(base) if at in places else base for at, base in enumerate(sequence))


@pytest.mark.parametrize("other", [dna(650, 9), changed(BARCODE, range(20, 650, 20))])
def test_reads_of_different_specimens_are_never_merged(file, other):
    paths = [file(trace(BARCODE), "S1_F.ab1"), file(trace(reverse_complement(other)), "S1_R.ab1")]
    queries = list(read_queries(paths))
    assert [query.id for query in queries] == ["S1_F", "S1_R"]
    assert "disagree" in queries[0].notes[0]


def test_the_better_call_wins_and_a_tie_is_unknown():
    qualities = [50] * 650
    qualities[100] = 10
    forward = Read("f", changed(BARCODE, (100, 300)), qualities)
    reverse = Read("r", BARCODE, [50] * 650).turned()
    assert merged(forward, reverse).sure_bases() == f"{BARCODE[:300]}N{BARCODE[301:]}"


@pytest.mark.parametrize("miscalled", [BARCODE[:300] + "A" + BARCODE[300:], BARCODE[:300] + BARCODE[301:]])
def test_an_indel_follows_the_cleaner_read(miscalled):
    poor = Read("p", miscalled, [12 if 299 <= at <= 301 else 50 for at in range(len(miscalled))])
    clean = Read("c", BARCODE, [50] * 650)
    assert merged(poor, clean.turned()).sure_bases() == BARCODE
    assert merged(clean, poor.turned()).sure_bases() == BARCODE


def test_one_poor_call_does_not_cut_a_read():
    read = trimmed(Read("f", BARCODE, [50] * 60 + [0] + [50] * 589))
    assert read.sure_bases() == f"{BARCODE[:60]}N{BARCODE[61:]}"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("S1_R S1_F", {"S1": [1, 0]}),
        ("S1-fwd S1-rev s2.F S2.R", {"S1": [0, 1], "s2": [2, 3]}),
        ("S1_LCO1490 S1_HCO2198", {"S1": [0, 1]}),
        ("S1_LepF1_F S1_LepR1_R", {"S1": [0, 1]}),
        ("S1_trnL-c S1_trnL-d", {"S1": [0, 1]}),
        ("S1F S1R S2F", {"S1": [0, 1], "S2F": [2]}),
        ("S1_F_A01 S1_R_B01", {"S1": [0, 1]}),
        ("A01_S1_F B01_S1_R", {"S1": [0, 1]}),
        ("Aus_X6-09_1_F Aus_X6-09_2_R", {"Aus_X6-09": [0, 1]}),
        ("P3_1_F P3_1_R P3_2_F P3_2_R", {"P3_1": [0, 1], "P3_2": [2, 3]}),
        ("fly_1_F fly_2_R", {"fly_1": [0], "fly_2": [1]}),
        ("P1_A01_F P1_B01_R", {"P1_A01": [0], "P1_B01": [1]}),
        ("F01_F F01_R", {"F01": [0, 1]}),
        ("forward/S1_F reverse/S1_R", {"S1": [0, 1]}),
        ("Falco Rana", {"Falco": [0], "Rana": [1]}),
    ],
)
def test_pairing_by_name(names, expected):
    assert dict(group_reads([f"{name}.ab1" for name in names.split()])) == expected


def test_plates_in_different_folders_stay_apart():
    assert group_reads(["one/A1_F.ab1", "two/A1_R.ab1"]) == [("A1", [0]), ("A1", [1])]


def test_a_directory_without_end_fails_at_once(file):
    endless = b"ABIF\0etdir" + struct.pack(">I2H3I", 1, 1023, 0, 2**32 - 1, 0, 64) + bytes(200)
    [query] = read_queries([file(endless, "S1_F.ab1")])
    assert "damaged" in query.problem
