"""Find new species whose names look like slips for others."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby

from refdb.ingest.report import Remark

_SHORTEST_EPITHET = 4


def near_namesakes(sql: sqlite3.Connection, last_old_taxon: int) -> Iterator[Remark]:
    """Species that a file has just brought in, one letter away from an earlier one of their genus."""
    rows = sql.execute(
        """SELECT parent_id, name, id > ?1 AND source IN ('file', 'local') FROM taxa
        WHERE rank = 'species' AND parent_id IN (SELECT parent_id FROM taxa WHERE id > ?1)
        ORDER BY parent_id, id""",
        (last_old_taxon,),
    )
    for _, congeners in groupby(rows, key=lambda row: row[0]):
        earlier: dict[str, str] = {}  # an epithet, whole or less one letter: its species
        for _, name, is_new in congeners:
            epithet = name.partition(" ")[2].lower()
            if len(epithet) < _SHORTEST_EPITHET or not epithet.isalpha():
                continue
            forms = [epithet, *(epithet[:at] + epithet[at + 1 :] for at in range(len(epithet)))]
            if is_new and (alike := next((earlier[form] for form in forms if form in earlier), None)):
                yield Remark("spelling", name, f"added as a species of its own, beside {alike}")
            earlier.update(dict.fromkeys(forms, name))
