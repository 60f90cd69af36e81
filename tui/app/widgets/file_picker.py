"""Choose files or a folder, by typing a path or by walking to it."""

import glob
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from tui.app.jobs import explain
from tui.app.lines import ACCENT, DIM, PLAIN, Line
from tui.app.widgets.dialogs import Dialog
from tui.app.widgets.table import Column, Table


class _Item(NamedTuple):
    label: str
    paths: list[Path]
    walks: bool = False  # into a folder


def _label(item: _Item) -> Line:
    return [(item.label, ACCENT if item.walks else PLAIN if item.paths[0].name == item.label else DIM)]


class FilePicker(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("tab", "complete", show=False),
    ]
    KEYS = (("↑↓", "Move"), ("tab", "Complete"), ("enter", "Open"), ("esc", "Cancel"))

    def __init__(
        self,
        title: str,
        about: str,
        choose: Callable[[list[Path]], object],
        *,
        several: bool = True,
        address: Callable[[str], object] | None = None,
    ) -> None:
        """`address`, if given, takes a URL typed in place of a path."""
        super().__init__(title, about)
        self._choose, self._several, self._address = choose, several, address
        hint = "Type a path, or a pattern such as plate7/*.ab1" if several else "Type a path"
        self._path = Input(placeholder=hint, compact=True, select_on_focus=False)
        self._table: Table[_Item] = Table([Column("", 20, _label, grow=1)])
        self._table.can_focus = False

    def body(self) -> ComposeResult:
        yield self._path
        yield self._table

    def on_mount(self) -> None:
        self._list()

    def on_input_changed(self) -> None:
        self._list()

    def on_input_submitted(self) -> None:
        if self._address and "://" in self._path.value:
            self.finish(partial(self._address, self._path.value.strip()))
        else:
            self.on_table_selected()

    def on_table_selected(self) -> None:
        if (item := self._table.current) is None:
            self.complain("There is no such file or folder.")
        elif item.walks:
            self.action_complete()
        else:
            self.finish(partial(self._choose, item.paths))

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    def action_complete(self) -> None:
        if (item := self._table.current) and len(item.paths) == 1:
            path = item.paths[0]
            self._path.value = os.path.join(path, "") if path.is_dir() else str(path)  # noqa: PTH118
            self._path.cursor_position = len(self._path.value)

    def _list(self) -> None:
        self.complain("")
        is_address = self._address and "://" in self._path.value
        self._table.empty = "Press enter to use this address." if is_address else "Nothing here by that name."
        try:
            items = self._items(self._path.value.strip().strip("'\""))
        except (OSError, ValueError) as error:
            items = []
            self.complain(explain(error))
        self._table.set_rows(items, keep_place=False)

    def _items(self, typed: str) -> list[_Item]:
        typed = os.path.expanduser(typed)  # noqa: PTH111  (Path would drop the final slash)
        if self._several and "*" in typed:
            matches = sorted(map(Path, glob.glob(typed)))  # noqa: PTH207  (the pattern may be absolute)
            every = [_Item(f"Open all {len(matches)} that match", matches)] if matches else []
            return every + [_Item(path.name, [path]) for path in matches]
        folder_name, start = os.path.split(typed)
        folder = Path(folder_name)
        if not folder.is_dir():
            return []
        with os.scandir(folder) as listing:
            found = [
                (entry.name != start, not entry.is_dir(), entry.name)
                for entry in listing
                if entry.name.lower().startswith(start.lower()) and (start or not entry.name.startswith("."))
            ]
        items = [
            _Item(name if file else name + os.sep, [folder / name], not file)
            for _, file, name in sorted(found)
        ]
        if start:
            return items
        parent = _Item(".." + os.sep, [folder.resolve().parent], walks=True)
        whole = [_Item("Open this whole folder", [folder.resolve()])] if self._several else []
        return [*whole, *items, parent]
