"""Read a pack as records to import: the way that a station's vouchers reach the curator."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from refdb.packs.verify import verified_pack
from refdb.records import Skipped, SourceRecord
from refdb.reference import Reference
from refdb.store.records import iter_records


def read_pack_records(path: Path) -> Iterator[SourceRecord | Skipped]:
    """Each record under the name that the pack's maker settled on. What they excluded is listed."""
    verified_pack(path)
    with Reference.open(path) as pack:
        taxon = cache(pack.taxon)
        given = dict(pack.sql.execute("SELECT id, taxon_id FROM records"))
        codes = dict(pack.sql.execute("SELECT id, genetic_code FROM taxa"))
        aliases = defaultdict(list)
        for record_id, alias in pack.sql.execute("SELECT record_id, alias FROM aliases"):
            aliases[record_id].append(alias)
        for record in iter_records(pack):
            if record.contaminant:
                yield Skipped(record.accession, "it belongs to the pack's contaminant panel", str(path))
            elif record.status not in ("counted", "held"):
                yield Skipped(record.accession, f"in the pack: {record.note}", str(path))
            else:
                yield SourceRecord(
                    record.accession,
                    record.sequence,
                    dict(taxon(record.taxon_id).lineage),
                    record.raw_name if given[record.id] == record.taxon_id else record.taxon,
                    record.source,
                    record.marker,
                    genetic_code=codes[record.taxon_id],
                    aliases=tuple(aliases[record.id]),
                    voucher=record.voucher,
                    country=record.country,
                    locality=record.locality,
                    latitude=record.latitude,
                    longitude=record.longitude,
                    origin=str(path),
                )
