"""How often `scan` flags ordinary barcodes, and how often it finds chimeras made from two of them."""

import argparse
import tempfile
from pathlib import Path
from random import Random

from splits import conspec, marker_of, split

from assign.identify import Identifier
from assign.scan import scan_all
from assign.settings import Settings
from refdb.formats.queries import read_queries
from refdb.records import Query
from refdb.reference import Reference


def chimeras(identifier: Identifier, queries: list[Query], random: Random, count: int) -> list[Query]:
    """Join two queries of listed species of one family, at a point in the middle half of the sequence."""
    families: dict[tuple[str, int], list[tuple[str, str]]] = {}
    for result in identifier.identify(queries):
        if result.verdict == "identified" and "family" in result.lineage:
            key = (result.lineage["family"].taxon, len(result.sequence))
            families.setdefault(key, []).append((result.lineage["species"].taxon, result.sequence))
    groups = [group for group in families.values() if len(dict(group)) > 1]
    made = []
    for _ in range(count if groups else 0):
        first, second = random.sample(list(dict(random.choice(groups)).values()), 2)
        cut = random.randrange(len(first) // 4, 3 * len(first) // 4)
        made.append(Query("chimera", first[:cut] + second[cut:]))
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["coi_arthropods", "coi_butterflies", "trnl_intron"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=500)
    options = parser.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as scratch:
            folder, random = split(name, Path(scratch), "--seed", options.seed), Random(options.seed)
            conspec("import", folder / "ref.fasta", "--marker", marker_of(name), "--db", folder / "ref.db")
            queries = list(read_queries([folder / "queries.fasta"]))
            ordinary = random.sample(queries, min(options.queries, len(queries)))
            with Reference.open(folder / "ref.db") as reference:
                identifier = Identifier(reference, Settings(membership=False))
                for kind, some in (
                    ("ordinary", ordinary),
                    ("chimeras", chimeras(identifier, queries, random, 100)),
                ):
                    flagged = sum(found.chimera for found in scan_all(identifier, some))
                    print(f"{name:18}{kind}: {flagged} of {len(some)} flagged", flush=True)


if __name__ == "__main__":
    main()
