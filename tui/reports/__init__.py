"""Results as single HTML pages that need no network, no script and no other file."""

from tui.reports.evaluation import write_evaluation
from tui.reports.run import write_report

__all__ = ["write_evaluation", "write_report"]
