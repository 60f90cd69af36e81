"""Type I error and power of the membership test on real barcodes."""

import argparse
import csv
import io
import random
import tempfile
from collections import defaultdict
from pathlib import Path

from splits import SHARED, bench, conspec

DEPTHS = (1, 2, 3, 10)
DRAWS_PER_SPECIES = 4
SMALL_SET_DRAWS = 20


def rate(outcomes):
    tested = [outcome for outcome in outcomes if outcome != "untestable"]
    return f"{tested.count('rejected') / len(tested):.3f} of {len(tested)}" if tested else "untestable"


def claims(folder, seed):
    """The butterflies' true and false claims, through the commands."""
    for depth in DEPTHS:
        cases = folder / f"depth{depth}"
        bench("claims.py", SHARED / "data/coi_butterflies.fasta.gz", cases, "--depth", depth, "--seed", seed)
        conspec("import", cases / "ref.fasta", "--marker", "COI", "--db", cases / "ref.db")
        for prior in ("flat", "learned"):
            table = conspec(
                *("membership", cases / "queries.fasta", "--claims", cases / "claims.tsv"),
                *("--db", cases / "ref.db", "--prior", prior, "--format", "tsv"),
            )
            rows = list(csv.DictReader(io.StringIO(table), delimiter="\t"))
            size, power = (
                rate(row["membership"] for row in rows if row["query"].startswith(kind))
                for kind in ("true", "false")
            )
            print(f"coi_butterflies, depth {depth}, {prior} prior: type I {size}, power {power}", flush=True)


def open_set(name, folder, *options):
    from refdb.reference import Reference

    path = folder / f"{name}.db"
    conspec("import", SHARED / "data" / f"{name}.fasta.gz", "--marker", "COI", "--db", path, *options)
    return Reference.open(path)


def narrow_draws(reference, seed):
    """Species, ten of its specimens from one 1° cell, and one from elsewhere."""
    from refdb.depth import DepthFilter, list_depth

    rng = random.Random(seed)
    for depth in list_depth(reference, filters=DepthFilter(min_specimens=11)):
        by_place = defaultdict(list)
        for specimen in reference.specimens_of(depth.species_id, "COI"):
            if specimen.place:
                by_place[specimen.place].append(specimen)
        cells = [place for place, found in by_place.items() if len(found) >= 10 and place[-1].isdigit()]
        for _ in range(DRAWS_PER_SPECIES if cells and len(by_place) > 1 else 0):
            cell = rng.choice(cells)
            elsewhere = [each for place, found in by_place.items() if place != cell for each in found]
            yield depth.species_id, rng.sample(by_place[cell], 10), rng.choice(elsewhere)


def places(folder, seed):
    from assign.membership.tester import Tester

    sheet = SHARED / "data/coi_butterflies.specimens.tsv.gz"
    with open_set("coi_butterflies", folder, "--specimens", sheet) as reference:
        tester, draws = Tester(reference), list(narrow_draws(reference, seed))
        for label, place in (("places known", {}), ("places hidden", {"place": None})):
            outcomes = (
                tester.test_specimens("", query.sequence, "COI", species, [s._replace(**place) for s in ten])
                for species, ten, query in draws
            )
            print(f"ten from one cell, {label}: type I {rate(each.outcome for each in outcomes)}", flush=True)


def small_sets(folder, seed):
    """Equal draws from each species, of its own specimens and of those of the nearest other species."""
    from assign.membership.tester import Tester
    from refdb.depth import DepthFilter, list_depth

    rng = random.Random(seed)
    for name in ("coi_pine_moths", "coi_cichlids"):
        with open_set(name, folder) as reference:
            tester = Tester(reference)
            for depth in (3, 10):
                own, foreign = [], []
                for species in list_depth(reference, filters=DepthFilter(min_specimens=depth + 1)):
                    members = reference.specimens_of(species.species_id, "COI")
                    sisters = reference.specimens_of(species.nearest_id, "COI")
                    for _ in range(SMALL_SET_DRAWS):
                        member, *chosen = rng.sample(members, depth + 1)
                        for outcomes, query in ((own, member), (foreign, rng.choice(sisters))):
                            test = tester.test_specimens(
                                "", query.sequence, "COI", species.species_id, chosen
                            )
                            outcomes.append(test.outcome)
                print(f"{name}, depth {depth}: type I {rate(own)}, power {rate(foreign)}", flush=True)


if __name__ == "__main__":
    parts = {"claims": claims, "places": places, "small": small_sets}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in [arguments.only] if arguments.only else parts:
            parts[part](Path(scratch), arguments.seed)
