"""From probabilities and the membership test to the answer and its verdict."""

from assign.results import Call, Identification

IDENTIFIED = 0.95


def decide(result: Identification, min_probability: float, fits_a_listed_species: bool) -> None:
    """Set the answer and verdict of a query that has a lineage and, if one was run, its test."""
    probable = [call for call in result.lineage.values() if call.p >= min_probability]
    answer: Call | None = probable[-1] if probable else None
    if answer is None:
        result.verdict = "no_match"
    elif answer.rank != "species":
        result.verdict = "ambiguous" if result.tied_with and fits_a_listed_species else "higher_rank"
    elif result.test and result.test.outcome == "rejected":
        result.verdict, answer = "conflict", probable[-2] if len(probable) > 1 else None
    else:
        result.verdict = "identified" if answer.p >= IDENTIFIED else "probable"
    result.answer = answer
