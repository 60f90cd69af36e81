import re
import runpy
import shlex
from pathlib import Path

import click
import pytest

from tui.cli import cli

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/command_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text("utf-8")
    linked = [page.parent / target for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    named = [ROOT / script for script in re.findall(r"(?<![\w/])scripts/\w+\.py", text)]
    assert [path for path in linked + named if not path.exists()] == []


def test_examples_use_commands_and_options_that_exist():
    lines = [line for page in PAGES for block in examples(page, "sh") for line in block.splitlines()]
    calls = [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("conspec ") and line[-1] != "\\"
    ]
    assert len(calls) > 20
    for words in calls:
        command = cli
        while isinstance(command, click.Group):
            known = words and words[0] in command.list_commands(None)
            assert known or not words or not words[0].isalpha(), words
            command = command.get_command(None, words.pop(0) if known else "app")
        options = {
            name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}, words


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples(ROOT / "docs" / "python.md", "python")), {})
    assert "identified" in capsys.readouterr().out
