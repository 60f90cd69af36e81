"""Warnings that travel with a result."""

from typing import NamedTuple


class Notice(NamedTuple):
    """A fixed code for programs, such as `low_power`, and a sentence for people."""

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"
