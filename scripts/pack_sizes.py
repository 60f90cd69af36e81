"""Size and CPU time of a pack, and of the update for a 1% change, with a check that the update is exact.

Usage: python scripts/pack_sizes.py [FASTA | NUMBER_OF_SIMULATED_RECORDS]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random

from assign.prepare import prepare
from refdb.formats import read_records
from refdb.ingest import import_records
from refdb.packs.build import write_pack, write_pack_update
from refdb.packs.pull import pull
from refdb.records import SourceRecord
from refdb.reference import Reference
from refdb.simulate import Simulation
from refdb.store.keys import specimen_key


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what:<16}{time.process_time() - start:7.1f} s of CPU")


def main(source: str, folder: Path) -> None:
    if source.isdecimal():
        records = list(Simulation(species=int(source) // 10, specimens=int(source)).records())
    else:
        records = [each for each in read_records(Path(source)) if isinstance(each, SourceRecord)]
    Random(1).shuffle(records)
    third = max(len(records) // 300, 1)  # of the 1%: as many are added, changed and removed
    added, changed, removed = (records[n * third : (n + 1) * third] for n in range(3))
    pack, update, station = folder / "pack", folder / "update", folder / "station.db"
    with Reference.open(folder / "curator.db", create=True) as curator:
        with timed("import"):
            import_records(curator, records[third:], "COI")
            prepare(curator)
        with timed("pack"):
            write_pack(curator, pack, prepare=prepare)
        with curator.transaction():
            trimmed = [replace(each, sequence=each.sequence[3:]) for each in changed]
            import_records(curator, added + trimmed, "COI", replace=True)
            curator.sql.executemany(
                "DELETE FROM records WHERE accession = ? AND specimen_key = ?",
                [(each.accession, specimen_key(each.accession)) for each in removed],
            )
        with timed("pack --since"):
            write_pack_update(curator, update, pack)
        with timed("pull the pack"):
            pull(station, pack)
        with timed("pull the update"):
            print(*pull(station, update).summary()[1:])
        with Reference.open(station) as updated:
            assert updated.fingerprint() == curator.fingerprint(), "the station differs from the curator"
    whole, part = pack.stat().st_size, update.stat().st_size
    print(
        f"{len(records):,} records: pack {whole / 1e6:.1f} MB, update {part / 1e3:.1f} kB, {part / whole:.2%}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "10000", Path(scratch))
