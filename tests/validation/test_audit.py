import json
import random
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from assign.audit import audit
from refdb import curation
from refdb.markers import COI, TRNL
from refdb.reference import Reference
from refdb.simulate import Simulation
from refdb.simulate.evolution import sequence_of
from refdb.simulate.simulation import World


def renamed(record, names):
    return replace(record, lineage=dict(names), raw_name=names.get("species", ""))


class Collection:
    """Simulated records, with a name for each planted case."""

    def __init__(self, marker=COI):
        self.world, self.records, self.panel, self.cases = World(marker, "audit"), [], [], {}

    def genus(self, *depths, apart=0.05, new="genus", theta=1.0):
        first = self.world.next_species(new=new)
        species = [first, *(self.world.congener(first, apart) for _ in depths[1:])]
        for each, depth in zip(species, depths, strict=True):
            self.records += self.world.specimens(each, depth, theta)
        return species

    def plant(self, case, species, names=None, sequence=None, **changes):
        (record,) = self.world.specimens(species, 1, 0)
        record = replace(
            renamed(record, names or species.names), sequence=sequence or record.sequence, **changes
        )
        self.records.append(record)
        self.cases[case] = SimpleNamespace(accession=record.accession, true=species.names.get("species"))


@pytest.fixture(scope="module")
def planted(build, run_on):
    it = Collection()
    world = it.world
    true, wrong = it.genus(12, 10)
    it.plant("congener", true, wrong.names)
    it.plant("open name", true, {rank: name for rank, name in true.names.items() if rank != "species"})

    true, wrong = it.genus(40, 15)
    for copy in range(3):
        it.plant(f"batch {copy}", true, wrong.names)

    (true,) = it.genus(8)
    (wrong,) = it.genus(10, new="order")
    it.plant("held", true, wrong.names)

    true, wrong = it.genus(9, 0)
    it.plant("victim", wrong)
    it.plant("accuser", true, wrong.names)

    (true,) = it.genus(6)
    (relative,) = it.genus(5, new="family")
    it.plant("lone", true, world.congener(relative, 0.05).names)

    (species,) = it.genus(10)
    it.plant("outlier", species, sequence=sequence_of(world.congener(species, 0.06).ancestor))
    (species,) = it.genus(6)
    barcode = sequence_of(species.ancestor)
    it.plant("frameshift", species, sequence=barcode[:300] + barcode[301:])
    (species,) = it.genus(1)
    barcode = sequence_of(species.ancestor)
    it.plant("first half", species, sequence=barcode[:300])
    it.plant("second half", species, sequence=barcode[350:])

    twins = it.genus(8, 8, apart=0, theta=0)
    it.shared = {each.names["species"] for each in twins}

    counted, other = it.genus(4, 4)
    it.plant("disputed", counted, accession="ABCD001-20", source="bold", aliases=("MN000001",))
    it.plant("twin", counted, other.names, accession="MN000001.1", source="ncbi")
    it.other_name = other.names["species"]

    (host,) = it.genus(2)
    pig, germ = world.next_species(new="phylum"), world.next_species(new="phylum")
    it.panel = [*world.specimens(pig, 1), *world.specimens(germ, 1)]
    it.plant("wild boar", pig)
    it.plant("contaminant", germ, host.names)

    it.path = build(it.records, it.panel)
    it.suspects = run_on(audit, it.path)
    by_accession = {suspect.accession: suspect for suspect in it.suspects}
    it.found = {case: by_accession.get(each.accession) for case, each in it.cases.items()}
    return it


@pytest.mark.parametrize("case", ["congener", "batch 0", "batch 1", "batch 2", "accuser", "lone"])
def test_a_mislabel_gets_its_true_name(planted, case):
    suspect = planted.found[case]
    assert (suspect.kind, suspect.proposed) == ("mislabel", planted.cases[case].true)
    assert suspect.proposed in suspect.evidence


def test_the_evidence_gives_the_true_distance_to_its_own_species(planted):
    suspect = planted.found["congener"]
    own = {r.accession: r.sequence for r in planted.records if r.lineage.get("species") == suspect.name}
    sequence = own.pop(suspect.accession)
    nearest = min(sum(a != b for a, b in zip(sequence, other, strict=True)) for other in own.values())
    assert f"the 10 other specimens of {suspect.name} differs at {nearest} of 658 sites" in suspect.evidence


def test_a_held_record_is_listed_with_what_it_matches(planted):
    suspect = planted.found["held"]
    assert (suspect.kind, suspect.proposed) == ("held", planted.cases["held"].true)


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("outlier", "outlier", "nearest of the 10 other"),
        ("frameshift", "pseudogene", "frameshift near base"),
        ("contaminant", "contaminant", "contaminant panel"),
        ("disputed", "disputed", "MN000001.1"),
    ],
)
def test_other_faults(planted, case, kind, words):
    assert planted.found[case].kind == kind
    assert words in planted.found[case].evidence


def test_a_dispute_proposes_the_other_source_s_name(planted):
    assert planted.found["disputed"].proposed == planted.other_name


@pytest.mark.parametrize("case", ["victim", "open name", "wild boar", "first half", "second half", "twin"])
def test_sound_records_are_left_alone(planted, case):
    assert planted.found[case] is None


def test_nothing_else_is_listed_but_one_record_for_each_side_of_a_shared_haplotype(planted):
    rest = [suspect for suspect in planted.suspects if suspect not in planted.found.values()]
    assert sorted((each.kind, each.name) for each in rest) == sorted(
        ("shared_haplotype", name) for name in planted.shared
    )


def test_the_worst_come_first(planted):
    scores = [suspect.score for suspect in planted.suspects]
    assert scores == sorted(scores, reverse=True)
    order = [planted.suspects.index(planted.found[case]) for case in ("contaminant", "congener", "outlier")]
    assert order == sorted(order)
    assert planted.suspects[-1].kind == "shared_haplotype"


@pytest.mark.parametrize("action", ["exclude", "restore", "follow"])
def test_decided_records_do_not_come_back(planted, run_on, tmp_path, action):
    path = shutil.copy(planted.path, tmp_path / "copy.db")
    with Reference.open(path, writable=True) as reference, reference.transaction():
        for suspect in planted.suspects:
            if action == "follow" and suspect.proposed_id:
                curation.relabel(reference, suspect.record_id, suspect.proposed_id, "as proposed")
            elif action == "exclude" and suspect.kind != "shared_haplotype":
                curation.exclude(reference, suspect.record_id, "doubtful")
            else:
                curation.restore(reference, suspect.record_id, "checked the voucher")
    assert run_on(audit, path) == []


def test_an_undone_decision_brings_the_record_back(planted, run_on, tmp_path):
    path = shutil.copy(planted.path, tmp_path / "copy.db")
    with Reference.open(path, writable=True) as reference:
        curation.restore(reference, planted.found["congener"].record_id, "a slip")
        curation.undo(reference)
    assert run_on(audit, path) == planted.suspects


def test_the_order_of_import_does_not_matter(planted, build, run_on):
    shuffled = random.Random(1).sample(planted.records, len(planted.records))
    again = run_on(audit, build(shuffled, planted.panel))
    assert [each.row() for each in again] == [each.row() for each in planted.suspects]


def test_a_sequence_that_does_not_align_with_its_species_is_an_outlier(build, run_on):
    it = Collection()
    species, _ = it.genus(3, 3)
    it.plant("junk", species, sequence="".join(random.Random(1).choices("ACGT", k=650)))
    records = [replace(record, marker=None) for record in it.records]
    (suspect,) = run_on(audit, build(records, marker="ITS"))
    assert (suspect.accession, suspect.kind) == (it.cases["junk"].accession, "outlier")
    assert "does not align" in suspect.evidence


def test_an_intron_is_never_a_pseudogene(build, run_on):
    it = Collection(TRNL)
    true, wrong = it.genus(8, 8, apart=0.12, theta=0.5)
    it.plant("congener", true, wrong.names)
    (suspect,) = run_on(audit, build(it.records, marker="trnL"))
    assert (suspect.kind, suspect.proposed) == ("mislabel", true.names["species"])


def test_one_record_is_no_suspect(build, run_on):
    assert run_on(audit, build(list(Simulation(species=1, specimens=1).records()))) == []


def test_progress_can_cancel(planted, run_on):
    def cancel(stage, done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_on(audit, planted.path, progress=cancel)


def test_the_command_filters_and_counts(planted, conspec):
    result = conspec("audit", "--db", planted.path, "--kind", "mislabel", "--limit", 2, "--format", "json")
    mislabels = [suspect.row() for suspect in planted.suspects if suspect.kind == "mislabel"]
    assert json.loads(result.stdout)["results"] == mislabels[:2]
    assert f"{len(planted.suspects)} suspect records: 1 contaminant, 1 held, 6 mislabel" in result.stderr


def test_a_marker_that_the_reference_lacks_is_refused(planted, conspec):
    assert "trnL" in conspec("audit", "--db", planted.path, "--marker", "trnl", status=1).stderr
