"""Repeat depth warnings on standard error, where they are seen even when results go to a file."""

import logging

from assign.notices import Notice
from tui.wording import depth_warnings

_MOST_SPECIES_NAMED = 20


class DepthWarnings:
    """Each species is warned of once. After the first few, `close` only counts them."""

    def __init__(self) -> None:
        self._species: set[str] = set()

    def add(self, species: str, notices: list[Notice]) -> None:
        if species not in self._species and (found := depth_warnings(notices)):
            self._species.add(species)
            if len(self._species) <= _MOST_SPECIES_NAMED:
                logging.getLogger("conspec").warning("Warning: %s: %s", species, " ".join(map(str, found)))

    def close(self) -> None:
        if (more := len(self._species) - _MOST_SPECIES_NAMED) > 0:
            logging.getLogger("conspec").warning(
                "Warning: %d more species have a depth warning: see the warnings column.", more
            )
