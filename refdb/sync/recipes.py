"""What to fetch and from where. Recipes are saved in the reference, so that a bare sync can repeat them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from refdb.errors import InputError
from refdb.markers import get_marker, marker_name
from refdb.reference import Reference
from refdb.taxonomy.names import parse_name, tidy

SOURCES = {"ncbi": "NCBI", "bold": "BOLD"}
COLUMNS = ("id", "source", "marker", "kind", "label", "names", "synced_at")

# What most often ends up in a tube by mistake: people, livestock, pets, rodents, endosymbionts and crops.
PANELS = {
    "COI": (
        *("Homo sapiens", "Bos taurus", "Sus scrofa", "Ovis aries", "Capra hircus", "Equus caballus"),
        *("Gallus gallus", "Canis lupus familiaris", "Felis catus", "Mus musculus", "Rattus norvegicus"),
        *("Wolbachia", "Rickettsia"),
    ),
    "trnL": (
        *("Triticum aestivum", "Zea mays", "Oryza sativa", "Glycine max", "Solanum lycopersicum"),
        *("Solanum tuberosum", "Musa acuminata", "Camellia sinensis", "Nicotiana tabacum"),
        *("Gossypium hirsutum", "Arabidopsis thaliana"),
    ),
}
PANEL_RECORDS = 10  # of each taxon

_QUALIFIED = re.compile(r"(.+) \((\w+)\)")
_QUERY_SYNTAX = re.compile(r'[";:\[\]*]')
_NAME_LENGTH = 150


@dataclass(frozen=True, slots=True)
class Recipe:
    source: str
    marker: str
    names: tuple[str, ...]
    label: str = ""
    kind: str = "taxon"  # or "checklist" or "panel"
    taxonomy: str | None = None  # a taxdump to use in place of NCBI's taxonomy service
    resolved: Mapping[str, str] = field(default_factory=dict)  # the service's own id for each name
    id: int | None = None
    synced_at: str | None = None

    def __str__(self) -> str:
        return f"{self.label} {self.marker} from {SOURCES[self.source]}"

    def row(self) -> dict[str, object]:
        return {column: getattr(self, column) for column in COLUMNS} | {
            "names": len(self.names),
            "synced_at": self.synced_at and self.synced_at[:19],
        }


def taxon_recipe(source: str, taxon: str, marker: str, taxonomy: Path | None = None) -> Recipe:
    name = tidy(taxon)
    if not search_name(name)[0]:
        raise InputError(f'"{name[:_NAME_LENGTH]}" cannot be the name of a taxon')
    return _recipe(source, marker, (name,), name, "taxon", taxonomy)


def checklist_recipe(source: str, path: Path, marker: str, taxonomy: Path | None = None) -> Recipe:
    """The names are saved, so the file is not needed again. Giving the same file again updates them."""
    from refdb.checklist import read_names

    names = tuple(dict.fromkeys(map(tidy, read_names(path))))
    return _recipe(source, marker, names, str(path.resolve()), "checklist", taxonomy)


def panel_recipe(like: Recipe) -> Recipe:
    """From the same service, so that a sync never calls on one that the user did not choose."""
    return Recipe(like.source, like.marker, PANELS[like.marker], "contaminant panel", "panel", like.taxonomy)


def search_name(name: str) -> tuple[str, str]:
    """The name to look up, without its author, and any word in brackets that tells homonyms apart.

    The name is empty if it holds something that a service would read as part of the query.
    """
    qualified = _QUALIFIED.fullmatch(name)
    name, qualifier = qualified.groups() if qualified else (name, "")
    parsed = parse_name(name)
    name = parsed.subspecies or parsed.species or name.capitalize()
    usable = 1 < len(name) <= _NAME_LENGTH and name.isprintable() and not _QUERY_SYNTAX.search(name)
    return name if usable else "", qualifier.casefold()


def list_recipes(reference: Reference) -> list[Recipe]:
    query = "SELECT source, marker, names, label, kind, options, id, synced_at FROM recipes ORDER BY id"
    return [
        Recipe(
            source, marker, tuple(json.loads(names)), label, kind, **json.loads(options), id=n, synced_at=at
        )
        for source, marker, names, label, kind, options, n, at in reference.sql.execute(query)
    ]


def as_saved(reference: Reference, recipes: list[Recipe], panel: bool) -> list[Recipe]:
    """The recipes, each with the history of its saved twin, and any panel that is still to be fetched."""
    saved = {_identity(recipe): recipe for recipe in list_recipes(reference)}
    chosen = {}
    for recipe in recipes:
        if twin := saved.get(_identity(recipe)):
            resolved = {name: twin.resolved[name] for name in recipe.names if name in twin.resolved}
            recipe = replace(recipe, id=twin.id, synced_at=twin.synced_at, resolved=resolved)
        chosen[_identity(recipe)] = recipe
    for recipe in map(panel_recipe, recipes if panel else ()):
        twin = saved.get(_identity(recipe))
        if twin is None or not known_stamps(reference, twin):
            chosen.setdefault(_identity(recipe), replace(recipe, id=twin.id if twin else None))
    return list(chosen.values())


def add_recipe(reference: Reference, recipe: Recipe, *, panel: bool = True) -> Recipe:
    """Save a recipe for the next sync, with its marker's contaminant panel."""
    with reference.transaction():
        saved = [save_recipe(reference, each) for each in as_saved(reference, [recipe], panel)]
    return saved[0]


def save_recipe(reference: Reference, recipe: Recipe) -> Recipe:
    options = json.dumps({"taxonomy": recipe.taxonomy, "resolved": dict(recipe.resolved)})
    what = recipe.source, recipe.marker, recipe.kind, recipe.label, json.dumps(recipe.names)
    (recipe_id,) = reference.sql.execute(
        "INSERT INTO recipes (id, source, marker, kind, label, names, options, synced_at)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id)"
        " DO UPDATE SET source = ?2, label = ?5, names = ?6, options = ?7, synced_at = ?8 RETURNING id",
        (recipe.id, *what, options, recipe.synced_at),
    ).fetchone()
    return replace(recipe, id=recipe_id)


def remove_recipe(reference: Reference, recipe_id: int) -> Recipe:
    """Stop syncing a recipe. Its records stay."""
    with reference.transaction():
        recipe = next((each for each in list_recipes(reference) if each.id == recipe_id), None)
        if recipe is None:
            raise InputError(f"{reference.path}: has no recipe {recipe_id}; `conspec sync --list` shows them")
        reference.sql.execute("DELETE FROM recipes WHERE id = ?", [recipe_id])
    return recipe


def known_stamps(reference: Reference, recipe: Recipe) -> dict[str, str]:
    query = "SELECT accession, stamp FROM recipe_records WHERE recipe_id = ?"
    return dict(reference.sql.execute(query, [recipe.id]))


def _recipe(
    source: str, marker: str, names: tuple[str, ...], label: str, kind: str, taxonomy: Path | None
) -> Recipe:
    if source.lower() not in SOURCES:
        raise InputError(f'"{source}" is not a source: choose ncbi or bold')
    if not get_marker(marker_name(marker)).built_in:
        raise InputError(f"sync fetches COI or trnL, not {marker}; `conspec import` takes any marker")
    dump = str(taxonomy.resolve()) if taxonomy else None
    return Recipe(source.lower(), marker_name(marker), names, label, kind, dump)


def _identity(recipe: Recipe) -> tuple[str, ...]:
    """A marker has one panel, whichever service gave it."""
    if recipe.kind == "panel":
        return recipe.kind, recipe.marker
    return recipe.kind, recipe.marker, recipe.source, recipe.label.casefold()
