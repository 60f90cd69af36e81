"""Mutation along a lineage, and the coalescent within a species.

A lineage is a string with one letter for each site of the marker's profile. A site that it has lost is in
lower case, so an insertion or deletion only flips the case of a run, and sites keep their places.
"""

import math
from bisect import bisect
from random import Random

import numpy as np

from refdb.markers import Marker
from refdb.markers.profile import site_frequencies

_BASES = b"ACGT"
_TRANSITION_BIAS = 6
_INDEL_SHARE = 0.12  # of the mutations in a marker that codes for nothing
_LONGEST_INDEL = 8
_LOST = b"acgt"
_STOPS = {b"TAA", b"TAG"}


class Evolution:
    """Sites change as fast as they vary in the real marker, and to the bases that it has there."""

    def __init__(self, marker: Marker, random: Random) -> None:
        self._coding, self._random = marker.coding, random
        self._frequencies = frequencies = site_frequencies(marker.name)
        self.sites = len(frequencies)
        rates = (1 - (frequencies**2).sum(axis=1)) ** 3
        if marker.coding:
            rates[::3] *= 5  # third codon positions
        self._site_odds = np.cumsum(rates / rates.sum()).tolist()
        runs = np.lib.stride_tricks.sliding_window_view(rates, 2 * _LONGEST_INDEL).min(axis=1)
        self._indel_sites = np.flatnonzero(runs >= np.quantile(runs, 0.6)).tolist()
        bias = np.ones((4, 4)) - np.eye(4) + (_TRANSITION_BIAS - 1) * np.eye(4)[[2, 3, 0, 1]]
        changes = np.cumsum((frequencies[:, None, :] + 0.005) * bias, axis=2)  # [site, old, new]
        self._base_odds = (changes / changes[:, :, -1:]).tolist()

    def root(self) -> str:
        """The marker's commonest bases, changed until they are no real organism's."""
        commonest = bytearray(_BASES[base] for base in self._frequencies.argmax(axis=1))
        return self.mutate(commonest.decode(), self.sites // (5 if self._coding else 12))

    def diverge(self, lineage: str, distance: float) -> str:
        """After a branch of `distance` expected mutations a site."""
        return self.mutate(lineage, self._poisson(distance * self.sites))

    def mutate(self, lineage: str, mutations: int) -> str:
        sites, draw = bytearray(lineage, "ascii"), self._random.random
        while mutations > 0:
            if not self._coding and draw() < _INDEL_SHARE:
                start = self._random.choice(self._indel_sites) + _LONGEST_INDEL // 2
                run = slice(start, start + self._random.randint(1, _LONGEST_INDEL))
                sites[run] = sites[run].swapcase()
                mutations -= 1
                continue
            site = bisect(self._site_odds, draw(), hi=self.sites - 1)
            old = sites[site]
            if old in _LOST:
                continue
            sites[site] = _BASES[bisect(self._base_odds[site][_BASES.index(old)], draw(), hi=3)]
            codon = site - (site - 1) % 3
            if self._coding and site and bytes(sites[codon : codon + 3]) in _STOPS:
                sites[site] = old
            else:
                mutations -= 1
        return sites.decode()

    def population(self, ancestor: str, size: int, theta: float) -> list[str]:
        """A sample under the coalescent, with θ for the whole marker, grown from its root to its tips."""
        lineages = [ancestor]
        for count in range(2, size + 1):
            lineages.append(self._random.choice(lineages))
            duration = self._random.expovariate(count * (count - 1) / 2)
            for _ in range(self._poisson(theta / 2 * count * duration)):
                chosen = self._random.randrange(count)
                lineages[chosen] = self.mutate(lineages[chosen], 1)
        self._random.shuffle(lineages)
        return lineages[:size]

    def _poisson(self, mean: float) -> int:
        events = 0
        while (mean := mean + math.log(1 - self._random.random())) > 0:
            events += 1
        return events


def sequence_of(lineage: str) -> str:
    return lineage.encode().translate(None, _LOST).decode()
