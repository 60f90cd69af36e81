"""A log-normal prior on θ, learnt from the diversity of related species."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from assign.membership.curve import ThetaPrior
from assign.membership.null import THETAS
from assign.membership.patterns import Floats
from assign.notices import Notice
from refdb.depth import Depth, DepthFilter, depth_of, list_depth
from refdb.reference import Reference

_ENOUGH_RELATIVES = 30
_USUAL_SITES = 658
# Real species are structured, so distant members are commoner than a fit to mean differences expects.
_EXTRA_SPREAD = 0.1
# The grid of priors, per site. With no relatives the choice is a median of 2 per barcode and a spread of 1.4.
_CENTRES, _SPREADS = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-10, -2, 33), np.linspace(1.0, 2.2, 7))
)
_LOG_HYPERPRIOR = -0.5 * ((_CENTRES - math.log(2 / _USUAL_SITES)) ** 2 + ((_SPREADS - 1.4) / 0.3) ** 2)
_LOG_THETAS = np.linspace(-14, 0, 43)
_GRID = np.exp(-0.5 * ((_LOG_THETAS[:, None] - _CENTRES) / _SPREADS) ** 2)
_GRID /= _GRID.sum(axis=0)


@dataclass(frozen=True, slots=True)
class LearnedPrior:
    centre: float  # mean of log θ per site
    spread: float
    relatives: int = 0
    group: str = "the reference"

    def weights(self, sites: int) -> Floats:
        """The weight of each θ of the null table."""
        log_weights = -0.5 * ((np.log(THETAS / sites) - self.centre) / self.spread) ** 2
        weights: Floats = np.exp(log_weights - log_weights.max())
        return weights

    def density(self, sites: int, limit: float) -> ThetaPrior:
        centre = self.centre + math.log(sites / 2)
        return ThetaPrior(limit, centre / self.spread**2, 0.5 / self.spread**2)

    def notice(self) -> Notice:
        source = f"{self.relatives} species in {self.group}" if self.relatives else "a typical barcode"
        risk = "so its error rate holds on average over species, and not for each."
        return Notice("learned_prior", f"The test borrows the diversity of {source}, {risk}")


class PriorLearner:
    """Fits to the smallest taxon around a species that has enough others with two or more specimens."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._evidence = lru_cache(4096)(self._gather)

    def prior_for(self, marker: str, species_id: int) -> LearnedPrior:
        group: int | None = species_id
        while True:
            group = self._reference.sql.execute(
                "SELECT parent_id FROM taxa WHERE id = ?", [group]
            ).fetchone()[0]
            relatives, sites, log_evidence = self._evidence(marker, group)
            if group is None or relatives > _ENOUGH_RELATIVES:
                break
        own = depth_of(self._reference, species_id, marker)
        if own and own.specimens > 1:  # its own variation enters through the likelihood
            relatives, log_evidence = relatives - 1, log_evidence - _log_evidence([own], sites)
        log_posterior = _LOG_HYPERPRIOR + log_evidence
        posterior = np.exp(log_posterior - log_posterior.max())
        centre, spread = (float(np.average(grid, weights=posterior)) for grid in (_CENTRES, _SPREADS))
        name = "the reference" if group is None else self._reference.taxon(group).name
        return LearnedPrior(centre, spread + _EXTRA_SPREAD, relatives, name)

    def _gather(self, marker: str, group: int | None) -> tuple[int, float, Floats]:
        species = list_depth(self._reference, group, DepthFilter(marker, min_specimens=2))
        # Watterson's θ per site and the count of segregating sites together tell the marker's length.
        lengths = [
            each.segregating_sites / each.theta / (math.log(each.specimens - 0.5) + np.euler_gamma)
            for each in species
            if each.segregating_sites and each.theta
        ]
        sites = float(np.median(lengths)) if lengths else _USUAL_SITES
        return len(species), sites, _log_evidence(species, sites)


def _log_evidence(species: list[Depth], sites: float) -> Floats:
    """For each prior of the grid, the log likelihood of the species' mean pairwise differences.

    Each is taken as negative binomial with mean θ and Tajima's variance, b₁θ + b₂θ².
    """
    log_evidence = np.zeros(len(_CENTRES))
    for start in range(0, len(species), 4096):
        some = species[start : start + 4096]
        n = np.array([each.specimens for each in some], np.float64)[:, None]
        linear, shape = (n + 1) / (3 * (n - 1)), 9 * n * (n - 1) / (2 * (n * n + n + 3))
        count = np.array([each.pi or 0.0 for each in some])[:, None] * sites / linear
        mean = np.exp(_LOG_THETAS) * sites / linear
        log_likelihood = count * np.log(mean) - (count + shape) * np.log(mean + shape)
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        log_evidence += np.log(likelihood @ _GRID).sum(axis=0)
    return log_evidence
