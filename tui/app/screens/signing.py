"""Dialogs that finish a run: the sheet, the report and vouchers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from refdb.errors import InputError
from refdb.history.store import Run
from refdb.progress import Progress
from refdb.records import SourceRecord
from refdb.reference import Reference
from tui.app.jobs import Job
from tui.app.screens.base import MainScreen, sheet_format
from tui.app.sheet import COLUMNS, other_tests, sheet_rows
from tui.app.specimen import Specimen
from tui.app.widgets.dialogs import Dialog, Field, Form
from tui.output import write_rows
from tui.wording import counted, depth_warnings

if TYPE_CHECKING:
    from refdb.ingest import ImportReport

_VOUCHER_CAUTION = (
    "Add a voucher only if more than its barcode vouches for the name: later answers will lean on it."
)


def about_accepting(clear: Sequence[Specimen]) -> str:
    thin = sum(bool(each.result and depth_warnings(each.result.warnings)) for each in clear)
    warning = (
        f" Note: {thin:,} of them {'carries' if thin == 1 else 'carry'} a depth warning." if thin else ""
    )
    return f"Accept {counted(len(clear), 'specimen')} identified with probability 0.95 or more?{warning}"


def sheet_form(screen: MainScreen) -> Form:
    desk = screen.conspec.desk
    run, specimens = _finished_run(screen), desk.specimens

    def save(file: str, name: str) -> Dialog | None:
        format_name = sheet_format(file)
        return screen.save_file(
            file, lambda path, _: write_rows(sheet_rows(run, specimens, name), COLUMNS, format_name, path)
        )

    reviews = [specimen.entry.review for specimen in specimens]
    about = f"{reviews.count('accepted'):,} accepted, {reviews.count('flagged'):,} flagged."
    if left := reviews.count(None):
        about += f" {left:,} not reviewed: {'its row stays' if left == 1 else 'their rows stay'} unsigned."
    fields = [
        Field("File", f"{_stem(run)}-signed.xlsx", "ending in .xlsx, .csv or .tsv"),
        Field("Signed by", hint="your name", required=False),
    ]
    return Form("Sign off", fields, save, f"{about} The file may end in .xlsx, .csv or .tsv.")


def report_form(screen: MainScreen) -> Form:
    desk = screen.conspec.desk
    run, workspace = _finished_run(screen), desk.workspace
    if desk.outdated:
        raise InputError("A report draws on the reference, which has changed. Press R to rerun first.")
    answered = [(specimen, specimen.result) for specimen in desk.specimens if specimen.result]

    def write(path: Path, job: Job) -> None:
        from tui.reports import write_report

        results, notes = [result for _, result in answered], [_report_note(each) for each, _ in answered]
        excluded, identifier = [each.excluded for each, _ in answered], workspace.identifier(job.progress)
        write_report(path, identifier, results, notes, excluded=excluded, progress=job.progress)

    about = "One HTML page that works offline, with each specimen's tree, alignment and test."
    return Form(
        "Report", [Field("File", f"{_stem(run)}.html")], lambda file: screen.save_file(file, write), about
    )


def voucher_form(screen: MainScreen, specimen: Specimen) -> Form:
    run = _finished_run(screen)
    if specimen.entry.review != "accepted":
        raise InputError("Only an accepted specimen can join the reference. Press a to accept it.")
    if specimen.entry.voucher:
        raise InputError(f"{specimen.name} is in the reference already, as {specimen.entry.voucher}.")
    _record(specimen, "", "", "")  # refuses a read that cannot be one, before any typing

    def add(species: str, accession: str, locality: str) -> None:
        if len(species.replace("_", " ").split()) < 2:
            raise InputError("Give the species as a genus and an epithet, or as Genus sp.")
        _add_vouchers(screen, run, [(specimen, _record(specimen, species, accession, locality))])

    fields = [
        Field("Species", _species(specimen), "Genus species"),
        Field("Record id", specimen.name),
        Field("Locality", hint="where it was collected", required=False),
    ]
    return Form("Add to the reference", fields, add, _VOUCHER_CAUTION)


def vouchers_form(screen: MainScreen, run: Run, specimens: Sequence[Specimen]) -> Form:
    chosen = [s for s in specimens if s.entry.review == "accepted" and _species(s) and not s.entry.voucher]
    if not chosen:
        raise InputError(
            "This run has no accepted specimen, named to species, that is not a voucher already."
        )

    def add(locality: str) -> None:
        _add_vouchers(
            screen, run, [(each, _record(each, _species(each), each.name, locality)) for each in chosen]
        )

    fields = [Field("Locality", hint="where they were collected", required=False)]
    return Form(
        f"Add {counted(len(chosen), 'accepted specimen')} to the reference", fields, add, _VOUCHER_CAUTION
    )


def _add_vouchers(screen: MainScreen, run: Run, vouchers: list[tuple[Specimen, SourceRecord]]) -> None:
    app = screen.conspec
    if run.simulated != app.workspace.simulated:
        raise InputError("Specimens cannot pass between a simulated reference and a real one.")

    def work(reference: Reference, progress: Progress) -> "ImportReport":
        from refdb.ingest import import_records

        return import_records(reference, [record for _, record in vouchers], None, progress=progress)

    def done(report: "ImportReport") -> None:
        refused = {each.origin for each in report.skipped}
        for specimen, record in vouchers:
            if record.origin not in refused:
                specimen.entry.voucher = record.accession
        app.desk.save_reviews([specimen for specimen, _ in vouchers], run)
        summary = " ".join(line.strip() for line in report.summary())
        (app.warn if report.skipped or report.remarks else app.say)(summary)

    screen.change_reference("Adding vouchers", work, done)


def _record(specimen: Specimen, species: str, accession: str, locality: str) -> SourceRecord:
    result = specimen.result
    if result is None or result.marker is None or result.verdict in ("unusable", "contaminant"):
        raise InputError(
            f"{specimen.name} is no usable barcode of a known marker, so it cannot be a voucher."
        )
    species = " ".join(species.replace("_", " ").split())
    genus = species.partition(" ")[0]
    # The ranks above tell homonyms apart, but hold only if the user kept the genus.
    above = {rank: call.taxon for rank, call in result.lineage.items()}
    lineage = (above if above.get("genus") == genus else {"genus": genus}) | {"species": species}
    return SourceRecord(
        accession,
        result.sequence,
        lineage,
        raw_name=species,
        source="local",
        marker=result.marker,
        locality=locality or None,
        origin=f"specimen {specimen.entry.position + 1}",
    )


def _species(specimen: Specimen) -> str:
    answer = specimen.result and specimen.result.answer
    return answer.taxon if answer and answer.rank == "species" else ""


def _report_note(specimen: Specimen) -> str:
    entry = specimen.entry
    without = f"Identified without {', '.join(specimen.excluded)}." if specimen.excluded else ""
    parts = [entry.review and f"{entry.review.capitalize()}.", without, *other_tests(specimen), entry.note]
    return " ".join(filter(None, parts))


def _finished_run(screen: MainScreen) -> Run:
    desk = screen.conspec.desk
    if desk.run is None or desk.filling:
        raise InputError("The run is still under way. Wait for it, or press esc to stop it.")
    return desk.run


def _stem(run: Run) -> str:
    return re.sub(r"[^\w-]+", "-", run.title.partition(".")[0]).strip("-") or "conspec"
