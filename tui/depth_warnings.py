"""Repeat depth warnings on standard error, where they are seen even when results go to a file."""

import logging
from collections.abc import Iterable

from assign.notices import Notice

_CODES = ("too_few", "low_power", "narrow_sampling")
_MOST_SPECIES_NAMED = 20


class DepthWarnings:
    """Each species is warned of once. After the first few, `close` only counts them."""

    def __init__(self) -> None:
        self._species: set[str] = set()

    def add(self, species: str, notices: Iterable[Notice]) -> None:
        if species not in self._species and (
            found := [notice for notice in notices if notice.code in _CODES]
        ):
            self._species.add(species)
            if len(self._species) <= _MOST_SPECIES_NAMED:
                logging.getLogger("conspec").warning("Warning: %s: %s", species, " ".join(map(str, found)))

    def close(self) -> None:
        if (more := len(self._species) - _MOST_SPECIES_NAMED) > 0:
            logging.getLogger("conspec").warning(
                "Warning: %d more species have a depth warning: see the warnings column.", more
            )
