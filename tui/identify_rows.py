"""Turn queries into the rows that `identify` prints."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import tee
from pathlib import Path

from assign.identify import Identifier
from assign.results import COLUMNS, Identification
from refdb.records import Query
from refdb.reference import Reference
from tui.depth_warnings import DepthWarnings
from tui.output import TABLE_PAGE, Row
from tui.progress import progress_bar

TABLE_COLUMNS = (
    *("query", "verdict", "taxon", "probability", "species", "species_p", "identity"),
    *("depth", "depth_level", "p_value", "membership", "tied_with", "warnings"),
)
_QIIME_COLUMNS = ("Feature ID", "Taxon", "Confidence")
_TIES_IN_A_TABLE = 2


class Rows:
    """Call it with queries. With `keep`, their results are in `kept` afterwards."""

    def __init__(
        self,
        identifier: Identifier,
        format_name: str,
        scheduler: str | None,
        *,
        to_file: bool,
        group: bool,
        trees: Path | None,
        keep: bool,
    ) -> None:
        self._identifier, self._scheduler = identifier, scheduler
        self._group, self._trees, self._keep = group, trees, keep
        # The progress line must be gone before rows reach the same terminal.
        first_printed = TABLE_PAGE if format_name == "table" else 1
        self._first_on_terminal = first_printed if sys.stdout.isatty() and not to_file else None
        self.kept: list[Identification] = []
        self.columns = (*(_QIIME_COLUMNS if format_name == "qiime2" else COLUMNS), *["group"] * group)
        writers: dict[str, Callable[[Identification], dict[str, object]]] = {
            "json": Identification.as_json,
            "table": _table_row,
            "qiime2": partial(_qiime_row, cache(partial(_qiime_taxon, identifier.reference))),
        }
        self._row = writers.get(format_name, Identification.row)

    def __call__(self, queries: Iterable[Query]) -> Iterator[Row]:
        results = self._results(queries)
        if not self._group:
            return map(self._row, results)
        from assign.grouping import group_unidentified

        everything = list(results)
        groups = group_unidentified(everything, self._identifier.threads)
        return (
            self._row(result) | {"group": group} for result, group in zip(everything, groups, strict=True)
        )

    def _results(self, queries: Iterable[Query]) -> Iterator[Identification]:
        asked, answered = tee(queries)
        results = self._identifier.identify(asked, self._scheduler)
        with closing(DepthWarnings()) as warnings, closing(results), ExitStack() as bar:
            progress = bar.enter_context(progress_bar())
            for number, (result, query) in enumerate(zip(results, answered, strict=True), 1):
                if result.test:
                    warnings.add(result.test.species, result.warnings)
                if self._trees:
                    from assign.trees.export import write_trees

                    write_trees(self._identifier, query, self._trees, number)
                if self._keep:
                    self.kept.append(result)
                if number == self._first_on_terminal:
                    bar.close()
                progress("Identifying", number, None)
                yield result


def _table_row(result: Identification) -> dict[str, object]:
    """A P6 loop may tie with dozens of species, which would make every line of the table that wide."""
    ties = list(result.tied_with)
    if len(ties) > _TIES_IN_A_TABLE + 1:
        ties[_TIES_IN_A_TABLE:] = [f"{len(ties) - _TIES_IN_A_TABLE} more"]
    return result.row() | {"tied_with": ties}


def _qiime_taxon(reference: Reference, taxon_id: int) -> str:
    from refdb.formats.writers import qiime_lineage

    return qiime_lineage(reference.taxon(taxon_id).lineage)


def _qiime_row(taxon_of: Callable[[int], str], result: Identification) -> dict[str, object]:
    answer = result.answer
    values = (taxon_of(answer.taxon_id), answer.p) if answer else ("Unassigned", 0)
    return dict(zip(_QIIME_COLUMNS, (result.query, *values), strict=True))
