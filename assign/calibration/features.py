"""What the calibration knows about each candidate taxon of a query, at each rank."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assign.calibration.sites import CANDIDATES, KINDS, VARYING, Sites, compare_sites
from assign.homologues import Homologues
from refdb.jit import inlined_step, kernel
from refdb.ranks import CLASS, FAMILY, GENUS, NO_TAXON, ORDER, PHYLUM, REPORTED_RANKS, SPECIES
from refdb.search.hits import (
    COMPARED,
    DIFFERENCES,
    DISTANCE,
    DISTANCE_UNIT,
    ENTRY,
    GAPS,
    SPECIMENS,
    TRANSVERSIONS,
    Hits,
)
from refdb.search.index import Index
from refdb.search.scoring import Ints

Floats = NDArray[np.float32]

_MATCH, _RIVALS, _SAMPLE, _CROWD, _TREE, _KINDS, FEATURES = 0, 12, 26, 32, 37, 40, 40 + KINDS
NEAREST, AS_NEAR, SHARE_AS_NEAR = _MATCH + 1, _SAMPLE + 4, _SAMPLE + 5
IS_TRNL = _MATCH + 9
_NOTHING_NEAR = 0.3  # the distance to a taxon that no hit belongs to
_DECAY = 1.5  # the log weight that each further difference costs a hit


class Candidates(NamedTuple):
    """For each query and reported rank, the distinct taxa of its nearest leaders."""

    taxa: Ints  # [query, rank, candidate]; NO_TAXON where a nearer candidate has the same taxon
    features: Floats  # [query, rank, candidate, feature]
    tree_posteriors: Floats  # [query, rank, candidate]
    margins: Ints


class _Query(NamedTuple):
    table: Ints
    lineages: Ints
    leaders: Ints
    length: int


def describe(
    index: Index,
    hits: Hits,
    homologues: Homologues,
    posterior: Floats,
    depths: Ints,
    left_species: Ints,
    trnl: bool,
) -> Candidates:
    """`depths` are specimens by taxon. Each query's `left_species` has one specimen left out."""
    shape = (len(hits.counts), len(REPORTED_RANKS), CANDIDATES)
    sites = compare_sites(index, hits, homologues)
    candidates = Candidates(
        np.full(shape, NO_TAXON, np.int32),
        np.zeros((*shape, FEATURES), np.float32),
        np.zeros(shape, np.float32),
        sites.margins,
    )
    scratch = np.empty((2, homologues.leaders.shape[1]))
    _describe(
        hits,
        homologues,
        sites,
        posterior,
        depths,
        left_species,
        index.clusters.extents,
        trnl,
        scratch,
        candidates,
    )
    return candidates


@inlined_step
def _log_distance(distance: float) -> float:
    return math.log(min(distance, _NOTHING_NEAR) + 0.003)


@inlined_step
def _describe_match(query: _Query, hit: Ints, entry_length: int, trnl: bool, rank: int, row: Floats) -> None:
    """How well the taxon's nearest hit fits."""
    distance = min(hit[DISTANCE] * DISTANCE_UNIT, _NOTHING_NEAR)
    row[0], row[1] = _log_distance(distance), distance
    row[2], row[3] = math.log1p(hit[DIFFERENCES]), hit[DIFFERENCES] == 0
    row[4], row[5] = math.log(min(hit[COMPARED], 700)), min(hit[COMPARED] / query.length, 1.0)
    row[6], row[7] = math.log1p(hit[GAPS]), math.sqrt(hit[TRANSVERSIONS] / hit[COMPARED])
    # Loops that are cut at their primers end alike unless one has gained or lost bases.
    row[8] = query.length < 120 and entry_length == query.length
    row[9], row[10] = trnl, _log_distance(query.table[0, DISTANCE] * DISTANCE_UNIT)
    row[11] = 0 if rank >= FAMILY else 1 if rank == ORDER else 2 if rank == CLASS else 3


@inlined_step
def _agree_above(lineages: Ints, a: int, b: int, rank: int) -> bool:
    for above in range(rank - 1, -1, -1):
        if lineages[a, above] != NO_TAXON and lineages[b, above] != NO_TAXON:
            return bool(lineages[a, above] == lineages[b, above])
    return True


@inlined_step
def _describe_rivals(
    query: _Query,
    k: int,
    rank: int,
    margins: Ints,
    support: NDArray[np.float64],
    firsts: NDArray[np.float64],
    row: Floats,
) -> None:
    """How the taxon stands against the others of its rank. `firsts` marks the nearest leader of each."""
    table, lineages, own = query.table, query.lineages, query.leaders[k]
    distance = table[own, DISTANCE] * DISTANCE_UNIT
    rival = third = outside = unnamed = second = rival_transversions = _NOTHING_NEAR
    rivals = ties = siblings = 0
    margin, own_support, all_support, soft_total = 60, 1e-9, 1e-9, 1.0
    for s in range(len(query.leaders)):
        h = query.leaders[s]
        other = table[h, DISTANCE] * DISTANCE_UNIT
        if lineages[h, rank] == NO_TAXON and _agree_above(lineages, h, own, rank):
            unnamed = min(unnamed, other)
            continue
        all_support += support[s]
        if lineages[h, rank] == lineages[own, rank]:
            own_support += support[s]
            second = min(second, other) if s != k else second
            continue
        margin = min(margin, margins[s])
        if lineages[h, rank - 1] != lineages[own, rank - 1]:
            outside = min(outside, other)
        if firsts[s]:
            rivals, ties = rivals + 1, ties + (margins[s] <= 0)
            lag = (other - distance) * query.length / math.sqrt(table[own, DIFFERENCES] + 1)
            soft_total += math.exp(-max(lag, -20.0)) if lag < 10 else 0.0
            third = other if rivals == 3 else third
            if rivals == 1:
                rival, rival_transversions = other, table[h, TRANSVERSIONS] / table[h, COMPARED]
                siblings = lineages[h, rank - 1] == lineages[own, rank - 1]
    row[0], row[1], row[2] = _log_distance(rival), _log_distance(third), _log_distance(outside)
    row[3], row[4] = math.asinh(margin), math.asinh((rival - distance) * query.length)
    row[5], row[6], row[7] = margin == 0, math.log1p(ties), siblings
    row[8], row[9] = own_support / all_support, math.log(own_support / all_support + 1e-3)
    row[10], row[11] = -math.log(soft_total), math.sqrt(rival_transversions)
    row[12], row[13] = (
        math.asinh((min(unnamed, distance + 0.03) - distance) * query.length),
        _log_distance(second),
    )


@inlined_step
def _describe_sample(query: _Query, leader_of: Ints, k: int, depth: int, row: Floats) -> None:
    """How the query stands among the species' own specimens."""
    own = query.leaders[k]
    nearest = query.table[own, DISTANCE] * DISTANCE_UNIT
    second, total, specimens, as_near = nearest, 0.0, 0, 0
    for h in range(own, len(query.table)):
        if leader_of[h] == k:
            distance, count = query.table[h, DISTANCE] * DISTANCE_UNIT, query.table[h, SPECIMENS]
            second = distance if specimens < 2 else second
            as_near += count * ((distance - nearest) * query.length < 0.7)
            total, specimens = total + count * distance, specimens + count
    row[0], row[1] = math.log(min(depth, 200)), depth == 1
    row[2], row[3] = _log_distance(second), _log_distance(total / specimens)
    row[4], row[5] = math.log(min(as_near, 100)), math.log(as_near / max(depth, as_near))


@inlined_step
def _depth(species: int, depths: Ints, left_species: int) -> int:
    return 1 if species == NO_TAXON else max(int(depths[species]) - (species == left_species), 1)


@inlined_step
def _describe_crowd(query: _Query, k: int, depths: Ints, left_species: int, kinds: Ints, row: Floats) -> None:
    """How crowded the species' neighbourhood is, and how much its neighbours vary within themselves."""
    lineages, own = query.lineages, query.leaders[k]
    congeners = within_one = within_four = sampled = 0
    variation = 0.0
    for s in range(len(query.leaders)):
        h = query.leaders[s]
        if s == k or lineages[h, SPECIES] == NO_TAXON:
            continue
        beyond = (query.table[h, DISTANCE] - query.table[0, DISTANCE]) * DISTANCE_UNIT
        congeners += lineages[h, GENUS] == lineages[own, GENUS]
        within_one, within_four = within_one + (beyond < 0.01), within_four + (beyond < 0.04)
        depth = _depth(lineages[h, SPECIES], depths, left_species)
        if s < CANDIDATES and depth > 1:
            variation, sampled = (
                variation + math.log1p(kinds[s, VARYING] / math.log(min(depth, 30) + 1)),
                sampled + 1,
            )
    row[0], row[1], row[2] = math.log1p(congeners), math.log1p(within_one), math.log1p(within_four)
    row[3], row[4] = variation / (sampled + 0.5), sampled


@kernel
def _describe(
    hits: Hits,
    homologues: Homologues,
    sites: Sites,
    posterior: Floats,
    depths: Ints,
    left_species: Ints,
    extents: Ints,
    trnl: bool,
    scratch: NDArray[np.float64],
    out: Candidates,
) -> None:
    """A leader's support is the mean over its species' specimens of exp(-1.5 × extra differences).

    It is a mean, so that a species gains nothing from having been sampled more.
    """
    support, firsts = scratch[0], scratch[1]
    for q in range(len(hits.counts)):
        table, lineages, leader_of = (
            hits.table[q][: hits.counts[q]],
            homologues.lineages[q],
            homologues.leader_of[q],
        )
        leaders = homologues.leaders[q][: homologues.leader_counts[q]]
        query = _Query(table, lineages, leaders, homologues.lengths[q])
        for s in range(len(leaders)):
            support[s] = 0
        for h in range(len(table)):
            lag = (table[h, DISTANCE] - table[0, DISTANCE]) * DISTANCE_UNIT * query.length
            if lag > 12:
                break
            if lineages[h, SPECIES] != NO_TAXON:
                share = table[h, SPECIMENS] / _depth(lineages[h, SPECIES], depths, left_species[q])
                support[leader_of[h]] += share * math.exp(-_DECAY * lag)
            elif h == leaders[leader_of[h]]:
                support[leader_of[h]] = math.exp(-_DECAY * lag)
        for rank in range(PHYLUM, SPECIES + 1):
            for s in range(len(leaders)):
                earlier = s if rank == SPECIES else 0
                while lineages[leaders[earlier], rank] != lineages[leaders[s], rank]:
                    earlier += 1
                firsts[s] = earlier == s
            for k in range(min(len(leaders), CANDIDATES)):
                hit, taxon, row = (
                    table[leaders[k]],
                    lineages[leaders[k], rank],
                    out.features[q, rank - PHYLUM, k],
                )
                if taxon == NO_TAXON or not firsts[k]:
                    continue
                entry_length = extents[hit[ENTRY], 1] - extents[hit[ENTRY], 0]
                _describe_match(query, hit, entry_length, trnl, rank, row[_MATCH:])
                _describe_rivals(query, k, rank, sites.margins[q, k], support, firsts, row[_RIVALS:])
                if rank == SPECIES:
                    depth = _depth(taxon, depths, left_species[q])
                    _describe_sample(query, leader_of, k, depth, row[_SAMPLE:])
                    _describe_crowd(query, k, depths, left_species[q], sites.kinds[q], row[_CROWD:])
                for kind in range(KINDS):
                    row[_KINDS + kind] = math.log1p(sites.kinds[q, k, kind])
                p = 0.0
                for homologue in range(homologues.tree_sizes[q]):
                    if homologues.chosen_lineages[q, homologue, rank] == taxon:
                        p = posterior[q, homologue, rank]
                        break
                if homologues.tree_sizes[q]:
                    row[_TREE], row[_TREE + 1], row[_TREE + 2] = 1, p, math.log((p + 0.003) / (1.003 - p))
                out.taxa[q, rank - PHYLUM, k], out.tree_posteriors[q, rank - PHYLUM, k] = taxon, p
