"""Run every command that needs no network, in one process. `test_isolation` starts this in a namespace."""

import socket
import subprocess
import sys
from pathlib import Path

import httpx
import uvicorn
from click.testing import CliRunner
from textual.app import App

from tui.cli import COMMANDS, cli

DB, QUERIES = "trial/demo-reference.db", "trial/demo-specimens.fasta"


def run(*arguments):
    result = CliRunner().invoke(cli, arguments, env={"CONSPEC_DB": DB}, catch_exceptions=False)
    assert result.exit_code == 0, (arguments, result.output)
    done.add(arguments[0])
    return result.stdout


async def look_and_leave(pilot):
    await pilot.pause()
    done.add("app")
    pilot.app.exit()


def serve_one_request(server, sockets):
    async def main_loop():
        async with httpx.AsyncClient() as client:
            port = sockets[0].getsockname()[1]
            (await client.get(f"http://127.0.0.1:{port}/info")).raise_for_status()
        done.add("first reply")

    server.main_loop = main_loop
    run_server(server, sockets)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    done = set()
    run_app, run_server = App.run, uvicorn.Server.run
    App.run = lambda app, **_: run_app(app, headless=True, auto_pilot=look_and_leave)
    uvicorn.Server.run = serve_one_request

    run("demo", "--write", "trial")
    Path("one.fasta").write_text(">" + Path(QUERIES).read_text().split(">")[1])
    species = run("depth", "--format", "tsv").splitlines()[1].split("\t")[0]
    Path("list.txt").write_text(species)
    run("info", "--check")
    run("checklist", "list.txt")
    run("identify", QUERIES)
    run("membership", "one.fasta", "--species", species)
    run("scan", "one.fasta")
    run("audit")
    run("evaluate", "--cases", "20", "--tests", "0")
    run("export", "--format", "sintax", "--marker", "COI", "--taxon", species, "-o", "few.fasta")
    run("pack", "trial.conspec")
    run("pull", "trial.conspec", "--db", "station.db")
    run("import", "few.fasta", "--marker", "COI", "--db", "station.db")
    run("curate", "exclude", Path("few.fasta").read_text()[1:].split(";")[0], "--reason", "a trial")
    sys.stdin.isatty = sys.stdout.isatty = lambda: True
    cli(["app", "--db", DB, "--history", "history.db"], standalone_mode=False)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)  # a server needs loopback
    run("serve", "--port", "0")
    sys.exit(", ".join({*COMMANDS, "first reply"} - done - {"sync"}) or 0)
