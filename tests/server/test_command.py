"""`conspec serve` as a process, and its OpenAPI description."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import httpx
import pytest

# Runs in a network namespace of its own, where "every address" reaches nobody else.
OFF_LOOPBACK = r"""
import re, subprocess, sys, httpx
for step in ("link set lo up", "address add 192.0.2.1/32 dev lo"):
    subprocess.run(["ip", *step.split()], check=True)
serve = [sys.executable, "-m", "tui", "serve", "--db", sys.argv[1], "--host", "0.0.0.0"]
with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
    try:
        token = next(line.split()[1] for line in server.stderr if line.startswith("Token:"))
        for headers in ({}, {"Authorization": f"Bearer {token}"}):
            reply = httpx.get("http://192.0.2.1:8642/info", headers=headers, trust_env=False, timeout=60)
            print(reply.status_code)
    finally:
        server.terminate()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_it_says_where_it_listens_and_stops_cleanly(demo_db, plate, tmp_path):
    serve = [sys.executable, "-m", "tui", "serve", "--db", demo_db, "--port", "0"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "CONSPEC_TOKEN": "sesame"}
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = next(
                found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+", line))
            )
            with httpx.Client(
                base_url=url, headers={"Authorization": "Bearer sesame"}, trust_env=False, timeout=60
            ) as client:
                assert client.get("/pack").status_code == 200
                assert client.post("/jobs/identify", json={"queries": plate * 500}).status_code == 202
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read() == ""
    assert not list(tmp_path.glob("conspec-*"))


def test_off_loopback_it_prints_a_token_and_needs_it(demo_db):
    isolate = ["unshare", "--net", "--map-root-user"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("needs network namespaces")
    run = subprocess.run(
        [*isolate, sys.executable, "-c", OFF_LOOPBACK, demo_db], capture_output=True, text=True, timeout=300
    )
    assert run.stdout.split() == ["401", "200"], run.stderr


def test_a_failure_to_start_is_one_line(conspec, demo_db, tmp_path):
    assert "no reference here" in conspec("serve", "--db", tmp_path / "none.db", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"cannot listen on 127.0.0.1 port {port}"
            in conspec("serve", "--db", demo_db, "--port", port, status=1).stderr
        )


def test_the_description_needs_no_outside_asset(client):
    description = client.get("/openapi.json")
    assert "http" not in description.text
    assert {"/info", "/taxa", "/depth", "/records", "/identify", "/membership", "/pack"} <= set(
        client.get("/").json()["paths"]
    )
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_schemathesis_finds_no_server_error_and_no_undescribed_reply(start_server, demo_db, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with start_server(demo_db) as client:
        arguments = ["run", str(client.base_url.join("/openapi.json")), "--checks", checks, "--seed", "1"]
        arguments += ["--phases", "fuzzing", "--max-examples", "12", "--request-timeout", "120"]
        schemathesis = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
        environment = os.environ | {"NO_PROXY": "*", "no_proxy": "*"}
        run = subprocess.run(
            [*schemathesis, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stdout
