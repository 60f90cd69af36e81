"""What a newcomer sees first."""

from tui.app.lines import BLANK, BOLD, DIM, KEY, WARN, Line, facts, heading, wrap
from tui.app.workspace import Workspace
from tui.wording import SIMULATED

_WAYS_TO_START = (
    ("o", "Open files or a folder: FASTA, FASTQ or Sanger traces (.ab1)"),
    ("p", "Paste a sequence. You can also drop files on this window"),
    ("3", "Look through the reference"),
    ("6", "Go back to a saved run"),
)
_WAYS_TO_A_REFERENCE = (
    ("m", "Try the demo: a simulated reference, with specimens to identify"),
    ("p", "Pull a curator's pack, from a USB stick or a server"),
    ("i", "Import files: FASTA, GenBank, BOLD or your own sheet"),
    ("n", "Download a taxon or a species list from NCBI or BOLD"),
    ("o", "Open a reference that is already on this computer"),
)


_WAYS_TO_GO_ON = (
    ("n", "Add a recipe: a taxon or a species list to keep in step with NCBI or BOLD"),
    ("i", "Import more records, your own vouchers or a contaminant panel"),
    ("p", "Pull a newer pack or an update"),
    ("r", "Release this reference as a pack for stations"),
    ("v", "Send your own vouchers back to the curator"),
)


def welcome(workspace: Workspace, width: int) -> list[Line]:
    if not workspace.ready:
        return wrap("There is no reference to identify against yet. Press 5 to get one.", width, BOLD)
    about = f"Reference: {workspace.path.name}, with {' and '.join(workspace.markers)}."
    return [
        [("What is this specimen?", BOLD)],
        BLANK,
        *facts(_WAYS_TO_START, width, KEY),
        BLANK,
        *wrap(about, width, DIM),
        *(wrap(SIMULATED, width, WARN) if workspace.simulated else []),
    ]


def next_steps(width: int) -> list[Line]:
    return [BLANK, heading("From here", width), *facts(_WAYS_TO_GO_ON, width, KEY)]


def first_steps(workspace: Workspace, width: int) -> list[Line]:
    problem = [*wrap(workspace.problem, width, WARN, ("! ", WARN)), BLANK] if workspace.problem else []
    return [
        *problem,
        [("Welcome to conspec.", BOLD)],
        *wrap("To identify specimens it needs a reference of known barcodes.", width),
        BLANK,
        *facts(_WAYS_TO_A_REFERENCE, width, KEY),
        BLANK,
        *wrap(f"Your reference will be kept in {workspace.path}", width, DIM),
    ]
