"""From a reference's fitted weights to the probabilities of a query's best lineage."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.calibration.cases import NOVEL_SHARE
from assign.calibration.features import AS_NEAR, NEAREST, SHARE_AS_NEAR, Floats
from assign.calibration.network import built_in_networks, summarise
from assign.calibration.sites import CANDIDATES
from assign.library import Assessment
from refdb.ranks import NO_TAXON, PHYLUM, SPECIES
from refdb.search.hits import COMPARED, DIFFERENCES
from refdb.search.scoring import Ints, Longs

Doubles = NDArray[np.float64]

_SUREST = 0.9999
# Identity at which a hit is as likely to come from another phylum. Without a tree, more is asked.
_FOREIGN_CODING, _FOREIGN_OTHER, _FOREIGN_WITHOUT_TREE = 0.795, 0.72, 0.86
_FOREIGN_BLUR = 0.006


class BestLineages(NamedTuple):
    candidates: Longs  # for each query, the leader whose lineage is best
    taxa: Ints  # [query, reported rank]
    probabilities: Doubles  # [query, reported rank]
    listed: Doubles  # the probability that the query is of any of the candidate species
    related: Doubles  # the probability that it is of the reference's kind at all


def best_lineages(
    assessment: Assessment, weights: Floats, coding: bool, novel_share: float = NOVEL_SHARE
) -> BestLineages:
    """At each rank, p(taxon) = exp(score) / (1 + Σ exp(scores)): the 1 stands for "none of these".

    A taxon then gets at least the sum of those below it, so probabilities never rise with depth.
    """
    homologues, candidates = assessment.homologues, assessment.candidates
    queries = np.arange(len(candidates.taxa))
    first = candidates.taxa != NO_TAXON
    scores = (summarise(built_in_networks(assessment.family), candidates) * weights[:, None, :]).sum(
        axis=-1, dtype=np.float64
    )
    scores[:, -1] = _no_higher_than_equals(scores[:, -1], candidates.features[:, -1], first[:, -1])
    odds = np.exp(np.minimum(scores, 30)) * first
    fitted = odds / (1 + odds.sum(axis=-1, keepdims=True))

    present = np.arange(CANDIDATES) < homologues.leader_counts[:, None]
    leaders = np.where(present, homologues.leaders[:, :CANDIDATES], 0)
    lineages = homologues.lineages[queries[:, None], leaders, PHYLUM : SPECIES + 1]
    lineages = np.where(present[..., None], lineages, NO_TAXON).transpose(0, 2, 1)
    named = lineages != NO_TAXON
    same = (lineages[..., None] == lineages[..., None, :]) & named[..., None]

    # The ranks are fitted apart, so no taxon may claim what a rank above it gave to others.
    given = (same * fitted[..., None, :]).sum(axis=-1)
    unclaimed = np.where(named, given + 1 - fitted.sum(axis=-1, keepdims=True), 1)
    fitted = np.minimum(fitted, np.minimum.accumulate(unclaimed, axis=1))

    # Bayes' rule moves the weight between the listed species and all else to the share that the user expects.
    species = fitted[:, -1]
    listed = species.sum(axis=-1, keepdims=True)
    for_listed, for_novel = (1 - novel_share) / (1 - NOVEL_SHARE), novel_share / NOVEL_SHARE
    total = np.maximum(listed * for_listed + (1 - listed) * for_novel, 1e-300)

    probabilities = np.empty_like(fitted)
    below, deeper = species, species * for_listed / total
    for rank in reversed(range(fitted.shape[1])):
        own, inside, from_species = (
            (same[:, rank] * values[:, None, :]).sum(axis=-1) for values in (fitted[:, rank], below, species)
        )
        own = np.maximum(own, inside)
        below = np.where(named[:, rank], own * first[:, rank], below)
        shifted = (from_species * for_listed + (own - from_species) * for_novel) / total
        # A gap in a lineage takes the value below it, so that it does not count against the lineage.
        deeper = probabilities[:, rank] = np.where(named[:, rank], np.maximum(shifted, deeper), deeper)

    best = np.where(present, probabilities.sum(axis=1), -1).argmax(axis=-1)
    related = _relatedness(assessment, coding)
    reported = np.minimum(probabilities[queries, :, best] * related[:, None], _SUREST).round(4)
    return BestLineages(
        best, lineages[queries, :, best], reported, (listed * for_listed / total)[:, 0], related
    )


def _no_higher_than_equals(scores: Doubles, features: Floats, present: NDArray[np.bool_]) -> Doubles:
    """A species never outscores one that is just as near, with more such specimens and as large a share.

    A left-out specimen makes its own species the thinner of two twins, which a fit would learn to favour.
    """
    own, other = features[:, :, None], features[:, None, :]
    outdone = (own[..., NEAREST] == other[..., NEAREST]) & present[:, None, :]
    outdone &= (own[..., AS_NEAR] < other[..., AS_NEAR]) & (
        own[..., SHARE_AS_NEAR] <= other[..., SHARE_AS_NEAR]
    )
    capped: Doubles = np.where(outdone, scores[:, None, :], np.inf).min(axis=-1)
    return np.minimum(scores, capped)


def _relatedness(assessment: Assessment, coding: bool) -> Doubles:
    """Leaving records out never shows the fit a query from outside its own kind of organism. This does.

    The nearest hit's identity is taken one standard error low, since a short match can be luck.
    """
    found = assessment.hits.counts > 0
    nearest = assessment.hits.table[:, 0]
    compared = np.where(found, nearest[:, COMPARED], 1)
    identity = np.where(found, 1 - nearest[:, DIFFERENCES] / compared, 0)
    identity -= np.sqrt(identity * (1 - identity) / compared)
    foreign = _FOREIGN_CODING if coding else _FOREIGN_OTHER
    floor = np.where(assessment.homologues.tree_sizes > 0, foreign, _FOREIGN_WITHOUT_TREE)
    related: Doubles = 1 / (1 + np.exp((floor - identity) / _FOREIGN_BLUR))
    return related
