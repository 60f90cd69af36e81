"""Triage's dialogs for starting work: files, pasted text, and a rerun without some reference."""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from assign.results import Homologue
from refdb.records import Query
from tui.app.desk import Desk
from tui.app.specimen import Specimen
from tui.app.widgets.dialogs import Choice, Dialog
from tui.app.widgets.file_picker import FilePicker
from tui.app.widgets.table import Column
from tui.text import printable


def file_dialog(desk: Desk) -> FilePicker:
    return FilePicker("Open reads", "FASTA, FASTQ or .ab1 traces, or a folder of them.", desk.open_files)


def take_pasted(desk: Desk, text: str) -> None:
    """A terminal pastes the paths of files that are dropped on it. Anything else is read as sequences."""
    candidates = [[text.strip()], text.splitlines()]
    with suppress(ValueError):
        if len(text) < 100_000:
            candidates.append([word.strip('"') for word in shlex.split(text, posix=os.sep == "/")])
    for names in candidates:
        if names and all(map(os.path.exists, names)):  # unlike Path.exists, it never raises
            return desk.open_files([Path(name) for name in names])

    def read() -> Iterable[Query]:
        from refdb.formats.queries import parse_queries

        return parse_queries(text)

    desk.open_queries("pasted text", read)


class _SequenceArea(TextArea):
    async def _on_paste(self, event: events.Paste) -> None:
        event.text = "\n".join(map(printable, event.text.splitlines()))
        event.stop()


class PasteDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "identify", show=False, priority=True)]
    KEYS = (("enter", "Identify"), ("esc", "Cancel"))

    def __init__(self, desk: Desk) -> None:
        super().__init__("Paste a sequence", "Bare bases, FASTA or FASTQ, with your terminal's paste key.")
        self._desk = desk

    def body(self) -> ComposeResult:
        yield _SequenceArea(compact=True)

    def action_identify(self) -> None:
        if not (text := self.query_one(TextArea).text).strip():
            self.complain("Paste a sequence first.")
        else:
            self.finish(lambda: take_pasted(self._desk, text))


class _Omission(NamedTuple):
    label: str
    what: str
    names: tuple[str, ...]  # none, to put everything back


def without_dialog(desk: Desk, specimen: Specimen, homologues: Sequence[Homologue]) -> Choice[_Omission]:
    options = [_Omission("Put all references back", "", ())] if specimen.excluded else []
    for homologue in homologues:
        first, *others = homologue.accessions
        records = f"{first}{f' +{len(others)}' if others else ''}"
        options.append(
            _Omission(homologue.name, f"{homologue.identity:.1%}  {records}", homologue.accessions)
        )
        if species := homologue.lineage.get("species"):
            options.append(_Omission(species, "the whole species", (species,)))

    def rerun(option: _Omission) -> None:
        desk.identify_again(specimen, specimen.engine, option.names and specimen.excluded + option.names)

    columns: list[Column[_Omission]] = [
        Column("", 24, lambda option: option.label, grow=1),
        Column("", 20, lambda option: option.what, grow=1),
    ]
    about = "Only this specimen's answer changes. The reference stays as it is."
    return Choice(f"Rerun {specimen.name} without", columns, list(dict.fromkeys(options)), rerun, about)
