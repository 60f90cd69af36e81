"""The Textual app."""

from collections.abc import Sequence
from pathlib import Path


def run(db: Path, files: Sequence[Path] = (), history: Path | None = None) -> None:
    """Open the app on a reference, which need not exist yet, and identify `files`."""
    from tui.app.launch import launch

    launch(db, files, history)
