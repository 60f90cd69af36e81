"""A specimen as a table row, and as the card above its evidence."""

from assign.results import Identification
from tui.app.lines import (
    ACCENT,
    BAD,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    SPECIES_NAME,
    WARN,
    Line,
    Span,
    fit,
    heading,
    wrap,
)
from tui.app.specimen import Specimen
from tui.app.views import membership
from tui.app.widgets.table import Column
from tui.evidence import VERDICT_SYMBOLS, read_facts
from tui.wording import VERDICT_LABELS, other_warnings, probability_text, summarise

_VERDICT_STYLES = {
    "identified": GOOD,
    "probable": ACCENT,
    "ambiguous": WARN,
    "conflict": BAD,
    "higher_rank": WARN,
    "no_match": DIM,
    "contaminant": BAD,
    "unusable": DIM,
}
_VERDICT_ORDER = {verdict: place for place, verdict in enumerate(VERDICT_LABELS)}
_REVIEWS = {"accepted": ("✓", f"bold {GOOD}"), "flagged": ("⚑", f"bold {WARN}"), None: (" ", PLAIN)}


def verdict_span(verdict: str) -> Span:
    return f"{VERDICT_SYMBOLS[verdict]} {VERDICT_LABELS[verdict]}", _VERDICT_STYLES[verdict]


def card(specimen: Specimen, width: int) -> list[Line]:
    result, entry = specimen.result, specimen.entry
    if result is None:
        return [fit([(specimen.name, BOLD), ("  not identified yet", DIM)], width)]
    label, style = verdict_span(result.verdict)
    title: Line = [(f" {label.upper()} ", f"bold reverse {style}"), (f" {specimen.name}", BOLD)]
    if entry.review:
        symbol, review_style = _REVIEWS[entry.review]
        title.append((f"  {symbol} {entry.review}", review_style))
    summary = summarise(result)
    lines = [
        fit([*title, (f"  {read_facts(result, len(result.sequence or entry.query.sequence))}", DIM)], width)
    ]
    lines += wrap(summary.sentence, width, BOLD)
    lines += membership.warning_lines(other_warnings(result.warnings), width)
    lines += wrap(summary.next_step, width, label=("Next: ", ACCENT))
    lines += (
        membership.brief(result.test, width)
        if result.test
        else membership.depth_strip(result.warnings, width)
    )
    for test in specimen.asked:
        if result.test is None or test.species != result.test.species:
            lines += [heading(f"You asked about {test.species}", width), *membership.brief(test, width)]
    for label, text in _remarks(specimen, result):
        lines += wrap(text, width, label=(f"{label}: ", ACCENT))
    return lines


def _remarks(specimen: Specimen, result: Identification) -> list[tuple[str, str]]:
    entry = specimen.entry
    error = "" if result.tree_error is None else f", Monte Carlo error {result.tree_error:.3f}"
    remarks = {
        "Was": specimen.before,
        "Group": specimen.group_size > 1
        and f"{specimen.group}, {specimen.group_size:,} unidentified specimens that match each other",
        "Engine": specimen.engine == "mcmc" and f"the full sampler{error}",
        "Without": ", ".join(specimen.excluded),
        "Voucher": entry.voucher and f"in the reference as {entry.voucher}; a match to itself proves nothing",
        "Note": entry.note,
    }
    return [(label, text) for label, text in remarks.items() if text]


def _marks(specimen: Specimen) -> Line:
    return [_REVIEWS[specimen.entry.review], ("*" if specimen.entry.note else "", DIM)]


def _verdict(specimen: Specimen) -> Line:
    if (result := specimen.result) is None:
        return [("  …", DIM)]
    warned = specimen.doubtful and result.verdict == "identified"
    return [verdict_span(result.verdict), ("!" if warned else "", f"bold {WARN}")]


def _taxon(specimen: Specimen) -> Line:
    answer = specimen.result and specimen.result.answer
    line: Line = [("Δ ", f"bold {WARN}")] if specimen.before else []
    if answer:
        line.append((answer.taxon, SPECIES_NAME if answer.rank == "species" else PLAIN))
    elif specimen.result and specimen.result.contaminant:
        line.append((specimen.result.contaminant[1], SPECIES_NAME))
    if specimen.group_size > 1:
        line.append((f"{' ' if answer else ''}{specimen.group}×{specimen.group_size}", ACCENT))
    return line


def _probability(specimen: Specimen) -> float:
    return specimen.result.answer.p if specimen.result and specimen.result.answer else 0


def _test(specimen: Specimen) -> Line:
    return membership.outcome_cell(specimen.result.test) if specimen.result and specimen.result.test else []


def _p_value(specimen: Specimen) -> float:
    test = specimen.result and specimen.result.test
    return test.p_value if test and test.p_value is not None else 2


def _taxon_key(specimen: Specimen) -> tuple[bool, str, str]:
    answer = specimen.result and specimen.result.answer
    return not answer, answer.taxon if answer else "", specimen.group or ""


def columns(longest_name: int) -> list[Column[Specimen]]:
    name_width, name_grows = min(max(longest_name, 8), 11), 2 * (longest_name > 11)
    return [
        Column("", 2, _marks),
        Column(
            "Specimen", name_width, lambda row: row.name, lambda row: row.name, grow=name_grows, is_id=True
        ),
        Column("Verdict", 13, _verdict, lambda row: _VERDICT_ORDER[row.result.verdict] if row.result else 99),
        Column("Taxon, group", 16, _taxon, _taxon_key, grow=3),
        Column(
            "Prob.",
            5,
            lambda row: probability_text(p) if (p := _probability(row)) else "",
            _probability,
            right=True,
        ),
        Column("Membership   Depth", 25, _test, _p_value, needs=76),
    ]
