"""Find the records of a reference that deserve a curator's look."""

from typing import TYPE_CHECKING

from assign.audit.suspect import Suspect
from refdb.progress import Progress, silent

if TYPE_CHECKING:
    from assign.identify import Identifier

__all__ = ["Suspect", "audit"]


def audit(
    identifier: "Identifier",
    progress: Progress | None = None,
    *,
    marker: str | None = None,
    scheduler: str | None = None,
) -> list[Suspect]:
    """Suspect records, worst first. Those that a curator has decided on are left out."""
    from assign.audit.listing import list_suspects

    return list_suspects(identifier, progress or silent, marker, scheduler)
