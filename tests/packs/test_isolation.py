"""No network, a read-only stick and a full disk, made for real in Linux namespaces of the test's own."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from refdb.packs.pull import pull
from tests.sync.helpers import content, records

CONSPEC = f"{shlex.quote(sys.executable)} -m tui"
ROOT = Path(__file__).parents[2]


def isolated(folder, probe, script):
    """Run a shell script with no network and private mounts. Skip if `probe` fails there."""

    def run(commands):
        command = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", commands]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
        )

    if not shutil.which("unshare") or run(probe).returncode:
        pytest.skip("cannot make the namespace here")
    result = run(f"{probe}\n{script}")
    assert result.returncode == 0, result.stderr
    return result


def test_every_command_but_sync_works_with_no_network(tmp_path):
    isolated(tmp_path, "ip link set lo down", f"{shlex.quote(sys.executable)} -m tests.packs.offline")


def test_a_pack_works_from_a_read_only_medium(pack, specimens, tmp_path):
    (tmp_path / "stick").mkdir()
    shutil.copy(pack, tmp_path / "stick" / "pack")
    (tmp_path / "query.fasta").write_text(f">query\n{specimens[100].sequence}\n")
    shown = isolated(
        tmp_path,
        "mount --bind stick stick; mount -o remount,ro,bind stick",
        f"""if touch stick/probe 2>/dev/null; then exit 1; fi
        {CONSPEC} info --check --db stick/pack
        {CONSPEC} identify query.fasta --db stick/pack
        {CONSPEC} pull stick/pack --db station.db""",
    )
    assert specimens[100].raw_name in shown.stdout
    assert content(tmp_path / "station.db") == content(pack)


def test_a_full_disk_gives_one_line_and_loses_nothing(
    conspec, curator, pack, station, specimens, add, tmp_path
):
    add(station, specimens[100], accession="V1", source="local")
    before = content(station)
    (tmp_path / "disk").mkdir()
    failures = isolated(
        tmp_path,
        f"mount -t tmpfs -o size={station.stat().st_size + 150_000} disk disk",
        f"""cp station/reference.db disk/
        {CONSPEC} pull first.conspec --db disk/reference.db || true
        {CONSPEC} pull first.conspec --db disk/new.db || true
        {CONSPEC} pack disk/new.conspec --db curator.db || true
        ls -A disk; cp disk/reference.db station/""",
    )
    assert failures.stdout == "reference.db\n"
    lines = failures.stderr.splitlines()
    assert [line.split(":")[1].strip() for line in lines] == [
        "disk/reference.db",
        "disk/new.db",
        "disk/new.conspec",
    ]
    assert all("full" in line or "No space left" in line for line in lines)
    assert content(station) == before
    pull(station, pack)
    assert set(records(station)) == {"V1", *records(curator)}
