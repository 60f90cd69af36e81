"""Test queries against a file of conspecific sequences, with no reference."""

import logging
from collections.abc import Iterable
from pathlib import Path

from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import judge, untested
from assign.membership.result import Membership
from assign.reads import clean_queries
from assign.settings import Settings
from refdb.errors import InputError
from refdb.formats.queries import read_queries
from refdb.markers.strands import orient_together
from refdb.records import Query

_SHORTEST = 10
_DEFAULTS = Settings()


class SampleTester:
    """Each of `sequences` is one specimen of the species, on either strand. Threads may share one."""

    def __init__(self, species: str, sequences: Iterable[str], settings: Settings = _DEFAULTS) -> None:
        if settings.prior == "learned":
            raise InputError("a learned prior needs a reference to learn from, and --against uses none")
        self.species, self.settings = species, settings
        self._conspecifics = Conspecifics((sequence, None) for sequence in orient_together(list(sequences)))

    def test(self, query: Query, *, detail: bool = True) -> Membership:
        [read] = clean_queries([query], _SHORTEST)
        if read.verdict == "unusable":
            result = untested(query.id, self.species, self._conspecifics)
        else:
            _, sequence = self._conspecifics.orient(read.sequence)
            result = judge(query.id, sequence, self.species, self._conspecifics, self.settings, detail=detail)
        result.warnings += read.warnings
        return result


def read_conspecifics(path: Path) -> list[str]:
    """The usable sequences of a file, without their primers."""
    reads = clean_queries(list(read_queries([path])), _SHORTEST)
    faults = [f"{read.query}: {read.warnings[0].message}" for read in reads if read.verdict == "unusable"]
    if len(faults) == len(reads):
        raise InputError(f"{path}: holds no usable sequence" + "".join(f" ({fault})" for fault in faults[:1]))
    for fault in faults:
        logging.getLogger("conspec").warning("%s: left out %s", path, fault)
    return [read.sequence for read in reads if read.verdict != "unusable"]
