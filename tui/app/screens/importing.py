"""The dialog that imports files into the reference."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from refdb.errors import InputError
from refdb.progress import Progress
from refdb.reference import Reference
from tui.app.views.changes import Outcome
from tui.app.widgets.dialogs import Field, Form

if TYPE_CHECKING:
    from refdb.ingest import ImportReport
    from tui.app.screens.sync import Sync


def import_form(screen: "Sync", paths: Sequence[Path]) -> Form:
    def start(marker: str, kind: str, taxonomy: str, specimens: str) -> None:
        if (kind := kind.lower()) not in ("reference", "vouchers", "contaminants"):
            raise InputError("Kind must be reference, vouchers or contaminants.")

        def work(reference: Reference, progress: Progress) -> "ImportReport":
            from refdb.ingest import import_files

            return import_files(
                reference,
                [file for path in paths for file in _files_in(path)],
                marker or None,
                taxonomy=Path(taxonomy).expanduser() if taxonomy else None,
                specimens=Path(specimens).expanduser() if specimens else None,
                contaminants=kind == "contaminants",
                local=kind == "vouchers",
                progress=progress,
            )

        def done(report: "ImportReport") -> None:
            screen.report(
                Outcome("Import", report.summary(), list(report.rows()), ("outcome", "accession", "reason"))
            )

        screen.leave_demo()
        screen.change_reference("Importing", work, done, partial(screen.report_failure, "Import"))

    fields = [
        Field("Marker", "COI", "empty if each record names its own", required=False),
        Field("Kind", "reference"),
        Field("Taxonomy", hint="a taxdump or lineage table, if the file needs one", required=False),
        Field("Specimens", hint="a sheet of places and vouchers, if you have one", required=False),
    ]
    about = "Marker: COI, trnL or any other name. Kind: reference, vouchers (your own) or contaminants."
    return Form(f"Import {paths[0].name}{', …' if paths[1:] else ''}", fields, start, about)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
