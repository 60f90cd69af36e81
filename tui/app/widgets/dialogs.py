"""Small dialogs: a form, a list to choose from, a question and a page to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from tui.app.jobs import explain
from tui.app.lines import Drawing
from tui.app.widgets.bars import key_hints
from tui.app.widgets.line_view import Bar, Page
from tui.app.widgets.table import Column, Table
from tui.text import printable

if TYPE_CHECKING:
    from tui.app.shell import Conspec

Result = TypeVar("Result")


def literal(text: str) -> Content:
    """Text for one of Textual's own widgets, which would read a plain string as markup."""
    return Content(printable(text))


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", show=False)]
    KEYS: ClassVar[Sequence[tuple[str, str]]] = (("enter", "OK"), ("esc", "Cancel"))

    def __init__(self, title: str, about: str = "") -> None:
        super().__init__()
        self._heading, self._about = title, about

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as frame:
            frame.border_title = literal(self._heading)
            if self._about:
                yield Label(literal(self._about), classes="about")
            yield from self.body()
            yield Label(classes="problem")
            yield Bar(lambda _: key_hints(self.KEYS), id="hints")

    def complain(self, problem: str) -> None:
        label = self.query_one(".problem", Label)
        label.update(literal(f"! {problem}"))
        label.display = bool(problem)

    def finish(self, then: Callable[[], object] | None = None) -> None:
        """Close once, whatever keys were typed ahead. A failure of `then` is shown as a message."""
        if self.is_active:
            self.dismiss()
            try:
                if then:
                    then()
            except Exception as error:
                cast("Conspec", self.app).complain(explain(error))

    def action_close(self) -> None:
        self.finish()


@dataclass(frozen=True)
class Field:
    label: str
    value: str = ""
    hint: str = ""
    required: bool = True
    secret: bool = False


class Form(Dialog):
    """Calls `submit` with the fields' values. If that raises, the form stays open and says why."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]
    KEYS = (("enter", "Next, then OK"), ("↑↓", "Field"), ("esc", "Cancel"))

    def __init__(
        self, title: str, fields: Sequence[Field], submit: Callable[..., object], about: str = ""
    ) -> None:
        super().__init__(title, about)
        self._fields, self._submit = fields, submit

    def body(self) -> ComposeResult:
        for field in self._fields:
            with Horizontal(classes="field"):
                yield Label(literal(field.label))
                yield Input(printable(field.value), field.hint, password=field.secret, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        inputs = list(self.query(Input))
        if event.input is not inputs[-1]:
            self.focus_next()
            return
        for field, entry in zip(self._fields, inputs, strict=True):
            if field.required and not entry.value.strip():
                entry.focus()
                return self.complain(f"{field.label} is needed.")
        if self.is_active:
            self._finish_with([entry.value.strip() for entry in inputs])

    def _finish_with(self, values: list[str]) -> None:
        try:
            follow_up = self._submit(*values)
        except Exception as error:
            return self.complain(explain(error))
        self.finish()
        if isinstance(follow_up, Dialog):
            self.app.push_screen(follow_up)


class Choice(Dialog, Generic[Result]):
    KEYS = (("↑↓", "Move"), ("enter", "Choose"), ("esc", "Cancel"))

    def __init__(
        self,
        title: str,
        columns: Sequence[Column[Result]],
        rows: Sequence[Result],
        choose: Callable[[Result], object],
        about: str = "",
    ) -> None:
        super().__init__(title, about)
        self._table, self._rows, self._choose = Table(columns), rows, choose

    def body(self) -> ComposeResult:
        yield self._table

    def on_mount(self) -> None:
        self._table.styles.height = max(min(len(self._rows), self.app.size.height - 10), 1)
        self._table.set_rows(self._rows)

    def on_table_selected(self) -> None:
        if (row := self._table.current) is not None:
            self.finish(lambda: self._choose(row))


class Question(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", show=False),
        Binding("n", "close", show=False),
    ]
    KEYS = (("y", "Yes"), ("n", "No"))

    def __init__(self, title: str, question: str, agreed: Callable[[], object]) -> None:
        super().__init__(title, question)
        self._agreed = agreed

    def action_agree(self) -> None:
        self.finish(self._agreed)


class Reading(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q,question_mark", "close", show=False)]
    KEYS = (("↑↓", "Scroll"), ("esc", "Close"))

    def __init__(self, title: str, drawing: Drawing) -> None:
        super().__init__(title)
        self._drawing = drawing

    def body(self) -> ComposeResult:
        yield Page(self._drawing)
