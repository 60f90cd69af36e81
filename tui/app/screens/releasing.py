"""Dialogs that write packs: a curator's release, and a station's vouchers."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from tui.app.jobs import Job
from tui.app.views.changes import Outcome
from tui.app.widgets.dialogs import Dialog, Field, Form

if TYPE_CHECKING:
    from tui.app.screens.sync import Sync


def release_form(screen: "Sync") -> Form:
    reference = screen.conspec.workspace.require()

    def release(file: str, taxa: str, sensitive: str, since: str) -> Dialog | None:
        def write(path: Path, job: Job) -> None:
            from assign.prepare import prepare
            from refdb.packs.build import write_pack, write_pack_update
            from refdb.packs.selection import make_cut

            cut = make_cut(
                reference, _names(taxa), no_localities=bool(sensitive), sensitive=_names(sensitive)
            )
            if since:
                manifest = write_pack_update(
                    reference, path, Path(since).expanduser(), cut, progress=job.progress
                )
            else:
                manifest = write_pack(reference, path, cut, prepare=prepare, progress=job.progress)
            job.post(screen.report, Outcome("Release", manifest.summary()))

        return screen.save_file(file, write)

    fields = [
        Field("File", f"{reference.path.stem}-{date.today()}.conspec"),
        Field("Only taxa", hint="names with commas between; empty for all", required=False),
        Field("Hide places of", hint="sensitive taxa, or a list's file", required=False),
        Field("Update since", hint="an earlier pack, to write only what changed", required=False),
    ]
    return Form(
        "Release a pack", fields, release, "One checksummed file that works straight from a USB stick."
    )


def vouchers_form(screen: "Sync") -> Form:
    reference = screen.conspec.workspace.require()

    def write(path: Path, job: Job) -> None:
        from refdb.packs.build import write_pack

        manifest = write_pack(reference, path, local=True, progress=job.progress)
        job.post(screen.report, Outcome("Vouchers", manifest.summary()))

    about = "A pack of your own records, for the curator to import."
    return Form(
        "Send vouchers",
        [Field("File", "vouchers.conspec")],
        lambda file: screen.save_file(file, write),
        about,
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
