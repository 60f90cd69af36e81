import subprocess
import sys

import pytest

LOADED = """
import sys
from tui.cli import cli
cli(sys.argv[1:], standalone_mode=False)
print(*sorted({name.partition(".")[0] for name in sys.modules}))
"""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "textual", "sqlite3", "httpx", "fastapi"}),
        (["info"], {"numba", "textual"}),
        (["depth"], {"numba", "textual"}),
        (["identify", "-"], {"textual", "Bio", "httpx", "fastapi", "openpyxl", "distributed"}),
    ],
)
def test_a_command_loads_only_what_it_needs(demo_db, demo_fasta, arguments, unwanted):
    db = [] if arguments == ["--help"] else ["--db", demo_db]
    command = [sys.executable, "-c", LOADED, *arguments, *db]
    run = subprocess.run(command, input=demo_fasta.read_bytes(), capture_output=True, check=True)
    assert not unwanted & set(run.stdout.decode().splitlines()[-1].split())


def test_a_mistyped_command_is_not_taken_for_a_file(conspec):
    assert "identify" in conspec("identfy", status=2).stderr
