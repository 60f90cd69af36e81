"""What a service has to say about one recipe, before anything in the reference changes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from refdb.errors import UnknownTaxonError
from refdb.formats.taxdump import Taxonomy
from refdb.progress import Progress
from refdb.records import Skipped, SourceRecord
from refdb.sync.recipes import SOURCES, Recipe
from refdb.sync.spool import Spool


@dataclass(frozen=True, slots=True)
class Order:
    """One recipe to fetch. Records go by their accession without its version."""

    recipe: Recipe
    known: dict[str, str]  # stamps from the last sync; a stamp changes whenever its record does
    spool: Spool
    taxdump: Taxonomy | None
    progress: Progress
    dry_run: bool = False
    full: bool = False
    skip_missing: bool = False


@dataclass(slots=True)
class Harvest:
    recipe: Recipe
    resolved: dict[str, str] = field(default_factory=dict)
    plan: str = ""  # the counts, in words
    listed: int = 0
    stamps: dict[str, str] = field(default_factory=dict)  # of all that the recipe now covers
    fresh: Callable[[], Iterable[SourceRecord | Skipped]] = tuple  # new and changed records
    taxonomy: Taxonomy | None = None  # that named them
    gone: dict[str, str] = field(default_factory=dict)  # confirmed as removed, with the reason
    unread: list[Skipped] = field(default_factory=list)  # through no fault of theirs; stored copies stay
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(f"{self.recipe}: {text}")

    def keep_unconfirmed(self, stamps: dict[str, str]) -> None:
        """Absence from a reply is no proof that a record was withdrawn."""
        if stamps:
            self.stamps |= stamps
            self.note(
                f"kept {some(stamps)}, which the service no longer lists but did not confirm as removed;"
                " `conspec curate exclude` sets a record aside"
            )

    def account_for_names(self, ambiguous: dict[str, list[str]]) -> None:
        """A new recipe that would fetch nothing is refused. Otherwise the names left out are noted."""
        recipe = self.recipe
        choices = [
            f'"{name}" names {len(of)} taxa: write {" or ".join(of)}' for name, of in ambiguous.items()
        ]
        unknown = [name for name in recipe.names if name not in self.resolved and name not in ambiguous]
        problems = choices + ([f"no taxon is named {some(unknown, 20)}"] if unknown else [])
        if not self.resolved and recipe.kind != "panel" and recipe.synced_at is None:
            raise UnknownTaxonError(f"{SOURCES[recipe.source]}: {'; '.join(problems)}")
        for problem in problems:
            self.note(problem)


def some(names: Collection[str], shown: int = 5) -> str:
    first = ", ".join(sorted(names)[:shown])
    return first if len(names) <= shown else f"{first} and {len(names) - shown:,} more"
