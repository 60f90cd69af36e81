"""Results in plain words, for the app and the reports. All of it is plain text, never markup."""

from typing import NamedTuple

from assign.membership.result import Membership
from assign.notices import Notice
from assign.results import Identification

VERDICT_LABELS = {
    "identified": "identified",
    "probable": "probable",
    "ambiguous": "ambiguous",
    "conflict": "conflict",
    "higher_rank": "higher rank",
    "no_match": "no match",
    "contaminant": "contaminant",
    "unusable": "unusable",
}
OUTCOME_LABELS = {"rejected": "rejected", "not_rejected": "not rejected", "untestable": "untestable"}

# The notices that must stand beside every test result.
DEPTH_CODES = ("too_few", "low_power", "narrow_sampling")

# Notices that say what was done to a read, and cast no doubt on its answer.
REMARK_CODES = ("primers_trimmed", "read")

SIMULATED = "Simulated reference: its names and sequences are invented."

_NAMES_IN_A_SENTENCE = 3


class Summary(NamedTuple):
    sentence: str
    next_step: str


def probability_text(p: float) -> str:
    """Two decimals, rounded down so that a figure never seems to reach a threshold that it misses."""
    return ">0.99" if p >= 0.995 else "<0.01" if p < 0.01 else f"{int(p * 100 + 1e-6) / 100:.2f}"


def p_value_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def depth_warnings(warnings: list[Notice]) -> list[Notice]:
    return [warning for warning in warnings if warning.code in DEPTH_CODES]


def other_warnings(warnings: list[Notice]) -> list[Notice]:
    """Those that neither `depth_warnings` nor `summarise` gives."""
    return [warning for warning in warnings if warning.code not in (*DEPTH_CODES, "unusable")]


def cautions(warnings: list[Notice]) -> list[Notice]:
    """The warnings that make an answer doubtful."""
    return [warning for warning in other_warnings(warnings) if warning.code not in REMARK_CODES]


def summarise(result: Identification) -> Summary:
    """The verdict in one sentence, and what to do next."""
    answer, species = result.answer, result.lineage.get("species")
    taxon = answer.taxon if answer else ""
    chance = f"probability {probability_text(answer.p)}" if answer else ""
    safe = f"the {answer.rank} {taxon} ({chance})" if answer else ""
    match result.verdict:
        case "identified":
            return Summary(f"This is {taxon} ({chance}).", _before_accepting(result))
        case "probable":
            return Summary(
                f"This is probably {taxon} ({chance}).",
                "Check the specimen against that species and its nearest relatives before accepting.",
            )
        case "ambiguous":
            fitting = _listed([*([species.taxon] if species else []), *result.tied_with])
            return Summary(
                f"The barcode fits several species: {fitting}.",
                f"Tell them apart by morphology or a second marker{f', or report {safe}' if safe else ''}.",
            )
        case "conflict":
            name = species.taxon if species else "one species"
            return Summary(
                f"The barcode points to {name}, but the membership test rejects that species.",
                f"{f'Report {safe}. ' if safe else ''}Keep the specimen: it may be an unlisted relative or "
                "from an unsampled population.",
            )
        case "higher_rank":
            return Summary(
                f"Only {safe} is safe; the species may be missing from the reference.",
                "Keep the specimen for a specialist, or add that group's species to the reference and rerun.",
            )
        case "no_match":
            return Summary(
                "Nothing in the reference is close enough to name any taxon.",
                "Check that the read is the marker you meant, then try a wider reference.",
            )
        case "contaminant":
            source = f"{result.contaminant[1]} in " if result.contaminant else ""
            return Summary(
                f"The read matches {source}the contaminant panel, so it says nothing about the specimen.",
                "Check the plate's blanks, then extract and sequence it again.",
            )
        case "unusable":
            why = next((f": {each.message}" for each in result.warnings if each.code == "unusable"), "")
            return Summary(
                f"This read cannot be used{why.rstrip('.')}.",
                "Check the read, and if need be cut the barcode out or sequence it again.",
            )


def membership_sentence(test: Membership) -> str:
    """What the test shows. Show `depth_warnings(test.warnings)` beside it."""
    if test.outcome == "untestable" or test.p_value is None:
        return f"Untestable: the test could not be run against {test.species}."
    basis = f"{p_value_text(test.p_value)}, {counted(test.depth, 'reference')}"
    if test.outcome == "rejected":
        return f"Rejected: the specimen is too different to be a typical {test.species} ({basis})."
    return f"Not rejected: the test cannot rule out {test.species} ({basis}). That does not confirm it."


def power_sentence(test: Membership) -> str | None:
    """How much a failure to reject is worth."""
    if test.power is None or not test.power.tested:
        return None
    power = test.power
    sentence = (
        f"The test rejects {power.rejected} of {counted(power.tested, 'specimen')} of the nearest other "
        f"species, {power.species} (power {power.share:.0%})."
    )
    return sentence if power.share >= 0.8 else f"{sentence} It cannot be trusted to tell the two apart."


def _before_accepting(result: Identification) -> str:
    if cautions(result.warnings):
        return "Read the warnings before accepting."
    if depth_warnings(result.warnings):
        return "Accept it if no unlisted look-alike is likely: the reference samples this species thinly."
    return "Accept it, unless the specimen itself disagrees."


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _NAMES_IN_A_SENTENCE + 1:
        names = [*names[:_NAMES_IN_A_SENTENCE], f"{len(names) - _NAMES_IN_A_SENTENCE} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
