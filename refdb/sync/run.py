"""Run recipes: download everything first, then change the reference in one transaction."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from refdb.errors import InputError
from refdb.formats.taxdump import Taxonomy
from refdb.formats.taxonomy import load_taxonomy
from refdb.ingest import import_records
from refdb.progress import Progress, silent
from refdb.reference import Reference
from refdb.store.keys import specimen_key
from refdb.sync import eutils, portal
from refdb.sync.bold import harvest_bold
from refdb.sync.harvest import Harvest, Order
from refdb.sync.ncbi import harvest_ncbi
from refdb.sync.recipes import Recipe, as_saved, known_stamps, list_recipes, save_recipe
from refdb.sync.report import KINDS, Change, Plan, Snapshot, SyncReport
from refdb.sync.spool import Spool
from refdb.web import Service, ServiceError

_SERVICES = {"ncbi": (eutils.connect, harvest_ncbi), "bold": (portal.connect, harvest_bold)}


def sync(
    reference: Reference,
    recipes: Sequence[Recipe] | None = None,
    *,
    dry_run: bool = False,
    panel: bool = True,
    full: bool = False,
    skip_missing: bool = False,
    progress: Progress | None = None,
) -> SyncReport:
    """Run and save these recipes, with a contaminant panel for their markers, or repeat the saved ones.

    `full` fetches every record again. `skip_missing` lists the records that NCBI will not send, where
    otherwise the sync fails. After a failure the reference is as it was, and the next run resumes.
    """
    stage = _Stage(progress or silent)
    report = SyncReport(dry_run)
    saved = list_recipes(reference)
    applied = {recipe.synced_at for recipe in saved}
    with Spool(None if dry_run else reference.path, applied) as spool, ExitStack() as stack:
        chosen = saved if recipes is None else as_saved(reference, list(recipes), panel)
        if not chosen:
            raise InputError(
                f"{reference.path}: has no saved recipe; make one with"
                " `conspec sync --source ncbi --taxon NAME --marker COI`"
            )
        services: dict[str, Service] = {}
        harvests = []
        for recipe in chosen:
            known = known_stamps(reference, recipe)
            if recipe.kind == "panel" and known and not full:
                continue
            connect, harvest = _SERVICES[recipe.source]
            if recipe.source not in services:
                services[recipe.source] = stack.enter_context(connect(stage.repeat))
            order = Order(recipe, known, spool, _taxdump(recipe, stage), stage, dry_run, full, skip_missing)
            try:
                harvests.append(harvest(services[recipe.source], order))
            except ServiceError as error:
                resume = "; the same command goes on from here" if spool.has_downloads else ""
                raise ServiceError(f"{error}. The reference is unchanged{resume}") from None
        report.plans = [Plan(str(each.recipe), each.listed, each.plan) for each in harvests]
        if not dry_run:
            _apply(reference, harvests, spool.started, report, stage)
        report.notes = [note for each in harvests for note in each.notes]
    return report


class _Stage:
    """A progress callback that can say the same again, so that a wait can be cancelled."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._last: tuple[str, int, int | None] = ("Connecting", 0, None)

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        self._last = stage, done, total
        self.repeat()

    def repeat(self) -> None:
        self._progress(*self._last)


def _taxdump(recipe: Recipe, progress: Progress) -> Taxonomy | None:
    if recipe.taxonomy is None:
        return None
    progress("Reading the taxdump", 0, None)
    taxonomy = load_taxonomy(Path(recipe.taxonomy))
    if isinstance(taxonomy, dict):
        raise InputError(f"{recipe.taxonomy}: is a table of lineages, but sync needs a taxdump")
    return taxonomy


def _apply(
    reference: Reference, harvests: list[Harvest], started: str, report: SyncReport, progress: Progress
) -> None:
    with reference.transaction(progress):
        snapshot = Snapshot(reference.sql)
        reasons: dict[int, str] = {}
        for harvest in harvests:
            reasons |= _take_in(reference, harvest, report, progress)
            _remember(reference, harvest, started)
        reference.settle(progress)
        report.changes = list(dict.fromkeys(report.changes))  # recipes may overlap
        report.changes += snapshot.changes(reasons)
    report.changes.sort(key=lambda change: KINDS.index(change.change))


def _take_in(
    reference: Reference, harvest: Harvest, report: SyncReport, progress: Progress
) -> dict[int, str]:
    """Import and withdraw. Returns the reason for each withdrawal, by record id."""
    recipe = harvest.recipe
    is_panel = recipe.kind == "panel"
    imported = import_records(
        reference,
        harvest.fresh(),
        recipe.marker,
        contaminants=is_panel,
        taxonomy=harvest.taxonomy,
        progress=progress,
    )
    if is_panel:
        report.panel_records += imported.added
        if len(imported.skipped) + len(harvest.unread) >= len(harvest.stamps):
            harvest.stamps.clear()  # so that the next sync tries again
            harvest.note(
                "no usable record was found; `conspec import --contaminants` adds a panel from a file"
            )
    else:
        report.changes += [
            Change("skipped", recipe.marker, recipe.source, each.accession, "", each.reason)
            for each in imported.skipped + harvest.unread
        ]
    # A stored record is out of date once its new form has been refused.
    refused = {specimen_key(each.accession): each.reason for each in imported.skipped}
    return {
        record_id: reason
        for key, reason in (harvest.gone | refused).items()
        for (record_id,) in reference.sql.execute(
            "UPDATE records INDEXED BY records_key SET withdrawn = 1"
            " WHERE specimen_key = ? AND source = ? AND marker = ? AND NOT withdrawn RETURNING id",
            (key, recipe.source, recipe.marker),
        ).fetchall()
    }


def _remember(reference: Reference, harvest: Harvest, started: str) -> None:
    recipe = save_recipe(reference, replace(harvest.recipe, resolved=harvest.resolved, synced_at=started))
    known = known_stamps(reference, recipe)
    reference.sql.executemany(
        "DELETE FROM recipe_records WHERE recipe_id = ? AND accession = ?",
        ((recipe.id, key) for key in known.keys() - harvest.stamps.keys()),
    )
    reference.sql.executemany(
        "INSERT OR REPLACE INTO recipe_records VALUES (?, ?, ?)",
        ((recipe.id, key, stamp) for key, stamp in harvest.stamps.items() if known.get(key) != stamp),
    )
