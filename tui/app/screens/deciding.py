"""A curator's decisions on a record, as the Curate screen and the species page both make them."""

from collections.abc import Callable
from typing import NamedTuple

from refdb import curation
from refdb.curation import Decision
from refdb.errors import UnknownTaxonError
from refdb.reference import Reference
from refdb.taxonomy.names import is_open
from tui.app.jobs import explain
from tui.app.screens.base import MainScreen
from tui.app.views.curation import decision_text
from tui.app.widgets.dialogs import Dialog, Field, Form, Question


class Subject(NamedTuple):
    record_id: int
    accession: str
    name: str
    reason: str = ""  # offered as the decision's own
    proposed: str = ""
    proposed_id: int | None = None


def ask_to_exclude(screen: MainScreen, subject: Subject) -> None:
    def exclude(reason: str) -> None:
        _decide(screen, subject, lambda reference: curation.exclude(reference, subject.record_id, reason))

    about = f"It will no longer count as {subject.name}, whatever later syncs bring."
    screen.app.push_screen(
        Form(f"Exclude {subject.accession}", [Field("Reason", subject.reason)], exclude, about)
    )


def ask_to_restore(screen: MainScreen, subject: Subject) -> None:
    def restore(reason: str) -> None:
        _decide(screen, subject, lambda reference: curation.restore(reference, subject.record_id, reason))

    about = "It will count under the name that its source gave, even if it was held for review."
    screen.app.push_screen(Form(f"Keep {subject.accession}", [Field("Reason")], restore, about))


def ask_to_relabel(screen: MainScreen, subject: Subject) -> None:
    def relabel(name: str, reason: str) -> Dialog | None:
        # The id tells homonyms apart.
        target = subject.proposed_id if subject.proposed_id and name == subject.proposed else name

        def start(*, new: bool) -> None:
            _decide(
                screen, subject, lambda ref: curation.relabel(ref, subject.record_id, target, reason, new=new)
            )

        try:
            if target == name and not is_open(name):
                screen.conspec.workspace.require().find_taxon(name)
        except UnknownTaxonError as error:
            if len(name.replace("_", " ").split()) < 2:
                raise
            why = explain(error)
            question = f"{why}{'' if why.endswith('?') else '.'} Add {name} as a new name?"
            return Question("A new name", question[0].upper() + question[1:], lambda: start(new=True))
        start(new=False)
        return None

    fields = [Field("New name", subject.proposed, "a species, or Genus sp."), Field("Reason", subject.reason)]
    screen.app.push_screen(
        Form(f"Relabel {subject.accession}", fields, relabel, f"It is now {subject.name}.")
    )


ASK = {"exclude": ask_to_exclude, "relabel": ask_to_relabel, "restore": ask_to_restore}


def undo(screen: MainScreen, decision_id: int | None = None) -> None:
    def done(decision: Decision) -> None:
        screen.conspec.say(f"Undone: {decision.accession} is no longer {decision_text(decision)}.")

    screen.change_reference("Undoing", lambda reference, _: curation.undo(reference, decision_id), done)


def _decide(screen: MainScreen, subject: Subject, decide: Callable[[Reference], list[Decision]]) -> None:
    def done(decisions: list[Decision]) -> None:
        screen.conspec.say(
            f"{subject.accession} is {decision_text(decisions[0])}. Press u to undo.", screen.name or ""
        )

    screen.change_reference(f"Deciding on {subject.accession}", lambda reference, _: decide(reference), done)
