"""What an answer rests on: the tree of probabilities, the nearest references and the alignment."""

from collections.abc import Iterator, Sequence

import numpy as np

from assign.results import Call, Evidence, Homologue, Identification
from refdb.ranks import RANKS
from refdb.sequence import encode
from tui.app.lines import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    FAINT,
    GOOD,
    PLAIN,
    SPECIES_NAME,
    Line,
    bar,
    both_ends,
    fit,
    length,
    wrap,
)
from tui.wording import probability_text

Node = tuple[str, str]  # rank and name
Branches = dict[Node, "Branches"]

DIM_BELOW = 0.5
_WORTH_A_BRANCH = 0.01
_BASE_STYLES = {"A": "$text-success", "C": "$text-primary", "G": "$text-warning", "T": "$text-error"}
_ALIGNED_REFERENCES = 8
_ALIGNED_SITES = 3000


def tree(
    result: Identification, evidence: Evidence | None, posterior: Sequence[Call], width: int
) -> list[Line]:
    """The best lineage with its calibrated probabilities, and the rivals that the tree supports."""
    if not result.lineage:
        return wrap("No taxon to show.", width, DIM)
    calibrated = {(call.rank, call.taxon): call.p for call in result.lineage.values()}
    supported = {(call.rank, call.taxon): call.p for call in posterior}
    root: Branches = {}
    _graft(root, list(calibrated))
    for homologue in evidence.homologues if evidence else ():
        path = [(rank, name) for rank, name in homologue.lineage.items() if rank != RANKS[0]]
        tied = homologue.lineage.get("species") in result.tied_with
        while path and not tied and supported.get(path[-1], 0) < _WORTH_A_BRANCH:
            path.pop()
        _graft(root, path)

    name_width = min(width - 33, 48)
    header = f"{'':{name_width}} {'Rank':<8} {'Probability':>16}  {'Tree':>5}"
    lines: list[Line] = [[(header, DIM)]]
    for guide, node in _walk(root, None):
        p = calibrated.get(node)
        style = PLAIN if p is not None and p >= DIM_BELOW else DIM
        answer = result.answer is not None and node == result.answer[:2]
        name: Line = [(guide, FAINT), (node[1], BOLD if answer else style), (" ◂" if answer else "", ACCENT)]
        gauge = [(" " * 10, PLAIN)] if p is None else bar(p, 10, GOOD if answer else style or ACCENT)
        figure = (
            "tied" if p is None and node[1] in result.tied_with else "" if p is None else probability_text(p)
        )
        tree_p = f"{supported[node]:.2f}" if node in supported else ""
        lines.append(
            [
                *fit(name, name_width),
                (f" {node[0][:8]:<8} ", DIM),
                *gauge,
                (f"{figure:>6}", style),
                (f"{tree_p:>7}", DIM),
            ]
        )
    if supported:
        lines += wrap(
            "Probability allows for unlisted species. Tree, the raw posterior, does not.", width, DIM
        )
    return lines


def _graft(branches: Branches, path: list[Node]) -> None:
    for node in path:
        branches = branches.setdefault(node, {})


def _walk(branches: Branches, indent: str | None) -> Iterator[tuple[str, Node]]:
    for number, (node, children) in enumerate(branches.items(), 1):
        last = number == len(branches)
        yield "" if indent is None else indent + ("└ " if last else "├ "), node
        yield from _walk(children, "" if indent is None else indent + ("  " if last else "│ "))


def differing_sites(sequence: str, homologue: Homologue) -> list[int]:
    """An ambiguous base that could match is no difference, and nor is a gap."""
    query, other = encode(sequence), encode(homologue.aligned)
    return [int(site) for site in np.flatnonzero((query & other == 0) & (other != 0))]


def nearest(evidence: Evidence, width: int, limit: int | None = None) -> list[Line]:
    if not evidence.homologues:
        return wrap("No reference is near this read.", width, DIM)
    shown = evidence.homologues[:limit]
    name_width = min(max(len(homologue.name) for homologue in shown), width // 3)
    name_width = max(name_width, len("Reference"))
    record_width = max(min(max(len(homologue.accessions[0]) for homologue in shown), width // 6), 6)
    header = (
        f"{'Reference':<{name_width}} {'Record':<{record_width}}    n  Ident.  Differing sites (read>ref.)"
    )
    lines = [fit([(header, DIM)], width)]
    for homologue in shown:
        sites = differing_sites(evidence.sequence, homologue)
        line = [*fit([(homologue.name, SPECIES_NAME)], name_width), (" ", PLAIN)]
        line += fit([(both_ends(homologue.accessions[0], record_width), DIM)], record_width)
        line.append((f" {homologue.specimens:>4} {homologue.identity:>7.1%}  ", PLAIN))
        line.append((f"{len(sites)}: ", BOLD) if sites else (f"none in {homologue.overlap}", DIM))
        for site in sites[: (width - length(line)) // 5 + 1]:
            base = homologue.aligned[site]
            line += [(f"{site + 1}", DIM), (f"{evidence.sequence[site]}>", PLAIN)]
            line.append((f"{base} ", _BASE_STYLES.get(base, PLAIN)))
        lines.append(fit(line, width))
    return lines


def alignment(evidence: Evidence, name: str, width: int) -> list[Line]:
    shown = evidence.homologues[:_ALIGNED_REFERENCES]
    label_width = min(width // 4, 24)
    block = max((width - label_width - 1) // 10 * 10, 10)
    rows = [(homologue, differing_sites(evidence.sequence, homologue)) for homologue in shown]
    # A long read, such as a mitogenome, is shown where its references lie.
    covered = [len(homologue.aligned) - len(homologue.aligned.lstrip("-")) for homologue in shown]
    first = min(covered, default=0) // block * block
    last = min(len(evidence.sequence), first + _ALIGNED_SITES)
    lines = wrap("A dot matches the read, a letter differs and a dash has no base.", width, DIM)
    for start in range(first, last, block):
        end = min(start + block, last)
        ruler = "".join(f"{site + 1:<10}" for site in range(start, end, 10))
        bases = [(base, _BASE_STYLES.get(base, DIM)) for base in evidence.sequence[start:end]]
        lines.append([(" " * (label_width + 1) + ruler, DIM)])
        lines.append([*fit([(name, BOLD)], label_width), (" ", PLAIN), *bases])
        for homologue, sites in rows:
            label = fit([(homologue.name, SPECIES_NAME)], label_width)
            lines.append([*label, (" ", PLAIN), *_against_read(homologue.aligned, sites, start, end)])
        lines.append(BLANK)
    if last < len(evidence.sequence):
        lines += wrap(f"Sites after {last:,} are not shown.", width, DIM)
    return lines


_AS_DOTS = str.maketrans(dict.fromkeys("ACMGRSVTWYHKDBN", "·"))


def _against_read(aligned: str, sites: list[int], start: int, end: int) -> Line:
    line: Line = []
    for site in sites:
        if start <= site < end:
            line.append((aligned[start:site].translate(_AS_DOTS), DIM))
            line.append((aligned[site], f"bold reverse {_BASE_STYLES.get(aligned[site], DIM)}"))
            start = site + 1
    return [*line, (aligned[start:end].translate(_AS_DOTS), DIM)]
