"""The demo: a small simulated reference, and specimens that show each verdict and each depth level."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from refdb.errors import InputError
from refdb.files import replacing
from refdb.markers import COI, TRNL
from refdb.progress import Progress
from refdb.records import Query, SourceRecord
from refdb.sequence import reverse_complement
from refdb.simulate.evolution import sequence_of
from refdb.simulate.simulation import Species, World

REFERENCE_FILE = "demo-reference.db"
SPECIMENS_FILE = "demo-specimens.fasta"

_DEPTHS = (12, 1, 5, 3, 18, 2, 7, 1, 10, 4)


@dataclass(slots=True)
class Demo:
    records: list[SourceRecord] = field(default_factory=list)
    contaminants: list[SourceRecord] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)
    mislabelled: dict[str, str] = field(default_factory=dict)  # the true species, by accession

    def add_species(self, world: World, species: Species, depth: int, theta: float | None = None) -> str:
        """Put a species in the reference. Returns the sequence of its first specimen."""
        records = list(world.specimens(species, depth, theta))
        self.records += records
        return records[0].sequence

    def add_query(self, name: str, sequence: str) -> None:
        row, column = divmod(len(self.queries), 12)
        self.queries.append(Query(f"{'ABCDEFGH'[row]}{column + 1:02}_{name}", sequence))


def simulate_demo() -> Demo:
    demo = Demo()
    animals, plants = World(COI, "demo"), World(TRNL, "demo")
    for world, count in ((animals, 60), (plants, 30)):
        for number in range(count):
            demo.add_species(world, world.next_species(), _DEPTHS[number % len(_DEPTHS)])
    _add_depth_levels(demo, animals)
    _add_doubtful(demo, animals)
    _add_plants(demo, plants)
    _add_failures(demo, animals)
    _add_mislabels(demo, animals)
    return demo


def demo_records() -> list[SourceRecord]:
    """The reference's records of both markers, without the contaminant panel."""
    return simulate_demo().records


def demo_queries() -> list[Query]:
    return simulate_demo().queries


def build_demo(folder: Path, progress: Progress | None = None, path: Path | None = None) -> tuple[Path, Path]:
    """Write the reference, to `path` if given, and the specimens. An earlier demo keeps its changes."""
    from refdb.ingest import import_records
    from refdb.reference import Reference

    demo = simulate_demo()
    folder.mkdir(parents=True, exist_ok=True)
    path, specimens = path or folder / REFERENCE_FILE, folder / SPECIMENS_FILE
    with Reference.open(path, writable=True, create=True) as reference:
        if reference.markers() and not reference.simulated:
            raise InputError(f"{path}: holds a real reference, so the demo will not write to it")
        with reference.transaction():
            for marker in (COI.name, TRNL.name):
                records = [record for record in demo.records if record.marker == marker]
                import_records(reference, records, marker, replace=True, progress=progress)
            import_records(reference, demo.contaminants, COI.name, contaminants=True, replace=True)
    with replacing(specimens) as draft:
        draft.write_text("".join(f">{query.id}\n{query.sequence}\n" for query in demo.queries), "ascii")
    return path, specimens


def _add_depth_levels(demo: Demo, world: World) -> None:
    known = {}
    for name, depth in (
        ("well_sampled", 25),
        ("five_references", 5),
        ("two_references", 2),
        ("one_reference", 1),
    ):
        species = world.next_species(new="genus")
        known[name] = demo.add_species(world, species, depth, theta=2)
        demo.add_species(world, world.congener(species, 0.07), 6)
        demo.add_query(name, known[name])
    usual = known["well_sampled"]
    demo.add_query("reverse_strand", reverse_complement(usual))
    forward, reverse = COI.primer("LCO1490").sequence, COI.primer("HCO2198").sequence
    demo.add_query("primers_left_on", forward + usual + reverse_complement(reverse))
    demo.add_query("short_fragment", usual[345:])
    demo.add_query("lost_base", usual[:300] + usual[301:])

    records = list(world.specimens(world.next_species(new="genus"), 12, theta=1))
    place = records[0]
    demo.records += [
        replace(record, country=place.country, latitude=place.latitude, longitude=place.longitude)
        for record in records
    ]
    demo.add_query("references_from_one_place", place.sequence)


def _add_doubtful(demo: Demo, world: World) -> None:
    species = world.next_species(new="genus")
    demo.add_species(world, species, 2, theta=1)
    demo.add_species(world, world.congener(species, 0.07), 4)
    demo.add_query("a_little_apart", world.evolution.mutate(species.ancestor, 5))

    # Identical specimens, no near relative: as a query drifts, the test rejects before the probability falls.
    species = world.next_species(new="genus")
    demo.add_species(world, species, 4, theta=0)
    demo.add_species(world, world.congener(species, 0.1), 4)
    drifted, changes = species.ancestor, 0
    for distance in (1, 2, 3, 8):
        drifted, changes = world.evolution.mutate(drifted, distance - changes), distance
        demo.add_query(f"off_by_{distance}", drifted)

    species = world.next_species(new="genus")
    for twin in (species, world.congener(species, 0)):
        demo.add_species(world, twin, 8, theta=0)
    demo.add_query("shared_barcode", species.ancestor)

    species = world.next_species(new="genus")
    for depth in (6, 3, 9, 4):
        demo.add_species(world, world.congener(species, 0.025), depth)
    for number, record in enumerate(world.specimens(world.congener(species, 0.025), 3, theta=1), 1):
        demo.add_query(f"unlisted_species_{number}", record.sequence)


def _add_plants(demo: Demo, world: World) -> None:
    species = world.next_species(new="family")
    intron = demo.add_species(world, species, 12, theta=0.5)
    demo.add_species(world, world.congener(species, 0.12), 4)
    demo.add_query("plant_intron", intron)
    assert TRNL.loop is not None
    demo.add_query("plant_p6_loop", sequence_of(species.ancestor[TRNL.loop.start : TRNL.loop.end]))


def _add_failures(demo: Demo, world: World) -> None:
    for _ in range(3):
        demo.contaminants += world.specimens(world.next_species(new="phylum"), 2, theta=1)
    demo.add_query("contaminated", demo.contaminants[0].sequence)
    demo.add_query("not_a_barcode", "".join(Random(1).choices("ACGT", k=600)))
    demo.add_query("failed_read", "N" * 250 + "ACGTTA" + "N" * 200)


def _add_mislabels(demo: Demo, world: World) -> None:
    """Specimens filed under a congener, for `audit` to find."""
    for _ in range(2):
        true = world.next_species(new="genus")
        wrong = world.congener(true, 0.04)
        demo.add_species(world, wrong, 9, theta=1.5)
        demo.add_species(world, true, 11, theta=1.5)
        record = demo.records[-1]
        record.lineage, record.raw_name = dict(wrong.names), wrong.names["species"]
        demo.mislabelled[record.accession] = true.names["species"]
