"""What an answer rests on: the tree of probabilities, the nearest references and the alignment."""

from collections.abc import Sequence

from assign.results import Call, Evidence, Identification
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
    fit_names,
    length,
    wrap,
)
from tui.evidence import (
    TREE_LEGEND,
    against_read,
    aligned_span,
    chosen_references,
    differing_sites,
    probability_tree,
)

_BASE_STYLES = {"A": "$text-success", "C": "$text-primary", "G": "$text-warning", "T": "$text-error"}


def tree(
    result: Identification, evidence: Evidence | None, posterior: Sequence[Call], width: int
) -> list[Line]:
    """The best lineage with its calibrated probabilities, and the rivals that the tree supports."""
    if not result.lineage:
        return wrap("No taxon to show.", width, DIM)
    name_width = max(min(width - 33, 48), 12)
    lines: list[Line] = [[(f"{'':{name_width}} {'Rank':<8} {'Probability':>16}  {'Tree':>5}", DIM)]]
    for branch in probability_tree(result, evidence, posterior):
        guide = "".join("  " if last else "│ " for last in branch.last[:-1])
        guide += "".join("└ " if last else "├ " for last in branch.last[-1:])
        style = DIM if branch.dimmed else PLAIN
        name = [(branch.name, BOLD), (" ◂", ACCENT)] if branch.answer else [(branch.name, style)]
        line = [*fit([(guide, FAINT), *name], name_width), (f" {branch.rank[:8]:<8} ", DIM)]
        if branch.p is None:
            line.append((" " * 10, PLAIN))
        else:
            line += bar(branch.p, 10, GOOD if branch.answer else style or ACCENT)
        tree_p = "" if branch.tree_p is None else f"{branch.tree_p:.2f}"
        lines.append([*line, (f"{branch.figure:>6}", style), (f"{tree_p:>7}", DIM)])
    return lines + (wrap(TREE_LEGEND, width, DIM) if posterior else [])


def nearest(evidence: Evidence, width: int, limit: int | None = None) -> list[Line]:
    if not evidence.homologues:
        return wrap("No reference is near this read.", width, DIM)
    shown = evidence.homologues[:limit]
    name_width = min(max(len(homologue.name) for homologue in shown), width // 3)
    name_width = max(name_width, len("Reference"))
    record_width = max(min(max(len(homologue.accessions[0]) for homologue in shown), width // 6), 6)
    header = f"{'Reference':<{name_width}} {'Record':<{record_width}}    n  Ident.  Differing sites"
    lines = [fit([(header, DIM)], width)]
    for homologue in shown:
        sites = differing_sites(evidence.sequence, homologue)
        line = [*fit_names([(homologue.name, SPECIES_NAME)], name_width), (" ", PLAIN)]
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
    shown = chosen_references(evidence)
    label_width = min(width // 4, 24)
    block = max((width - label_width - 1) // 10 * 10, 10)
    rows = [(homologue, differing_sites(evidence.sequence, homologue)) for homologue in shown]
    first, last = aligned_span(evidence.sequence, shown, block)
    lines = wrap("A dot matches the read, a letter differs and a dash has no base.", width, DIM)
    for start in range(first, last, block):
        end = min(start + block, last)
        ruler = "".join(f"{site + 1:<10}" for site in range(start, end, 10))
        bases = [(base, _BASE_STYLES.get(base, DIM)) for base in evidence.sequence[start:end]]
        lines.append([(" " * (label_width + 1) + ruler, DIM)])
        lines.append([*fit([(name, BOLD)], label_width), (" ", PLAIN), *bases])
        for homologue, sites in rows:
            line = [*fit_names([(homologue.name, SPECIES_NAME)], label_width), (" ", PLAIN)]
            for dots, base in against_read(homologue.aligned, sites, start, end):
                line += [(dots, DIM), (base, f"bold reverse {_BASE_STYLES.get(base, DIM)}")]
            lines.append(line)
        lines.append(BLANK)
    if last < len(evidence.sequence):
        lines += wrap(f"Sites after {last:,} are not shown.", width, DIM)
    return lines
