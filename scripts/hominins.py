"""The Neanderthal analysis of Munch et al. (2008), on ../shared/data/hvr1_hominins.

Each Neanderthal is left out in turn. It is assigned, scanned, and scanned again with 120 bases of a
modern human, who is left out too, in place of its own.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from splits import SHARED, conspec

from assign.identify import Identifier
from assign.scan import scan
from assign.settings import Settings
from refdb.formats import read_records
from refdb.records import Query
from refdb.reference import Reference

DATA = SHARED / "data" / "hvr1_hominins.fasta.gz"
NEANDERTHAL, MODERN = "Homo neanderthalensis", "Homo sapiens"
START, END = 115, 235  # before the Neanderthals' one insertion, so both count alike


def main() -> None:
    records = list(read_records(DATA))
    ancient, moderns = (
        [r for r in records if r.lineage["species"] == name] for name in (NEANDERTHAL, MODERN)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hominins.db"
        conspec("import", DATA, "--marker", "HVR1", "--db", path)
        with Reference.open(path) as reference:
            everyone, taxon = Identifier(reference), reference.find_taxon(NEANDERTHAL).id
            for record, donor in zip(ancient, moderns, strict=False):
                settings = Settings(membership=False, exclude=(record.accession,))
                query = Query(record.accession, record.sequence)
                print(record.accession)
                for engine in ("place", "mcmc"):
                    [result] = everyone.with_settings(replace(settings, engine=engine)).identify_batch(
                        [query]
                    )
                    best = result.lineage["species"]
                    print(
                        f"  {engine:8}{best.taxon}: {best.p:.2f}, tree posterior {result.species_tree_p:.2f}"
                    )
                identifier = everyone.with_settings(replace(settings, exclude=(query.id, donor.accession)))
                spliced = record.sequence[:START] + donor.sequence[START:END] + record.sequence[END:]
                for name, sequence in (("whole", record.sequence), ("spliced", spliced)):
                    found = scan(identifier, replace(query, sequence=sequence), taxon)
                    profile = " ".join(f"{window.p:.2f}" for window in found.windows)
                    print(f"  {name:8}{profile}  {found.splice or 'no chimera'}")
    print(f"The modern stretch is bases {START + 1}-{END}.")


if __name__ == "__main__":
    main()
