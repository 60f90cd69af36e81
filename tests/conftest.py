import os
import socket
from pathlib import Path

import platformdirs
import pytest
from click.testing import CliRunner
from hypothesis import settings

from tui.cli import cli

# Kernels run with bounds checks here, in a cache of their own, so that a stray index fails a test.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["CONSPEC_CACHE"] = str(platformdirs.user_cache_path("conspec") / "bounds-checked")

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.simulated"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. It belongs to others, so it may be absent."""
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """No test may touch the user's own reference or history."""
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("CONSPEC_DB", raising=False)


@pytest.fixture(scope="session")
def conspec():
    """Run a command in this process: `conspec("depth", "--db", path).stdout`."""

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session", autouse=True)
def no_real_services():
    """Point both services at a loopback port that we hold and never listen on, so connections are refused."""
    with socket.socket() as held, pytest.MonkeyPatch.context() as patch:
        held.bind(("127.0.0.1", 0))
        for variable in ("CONSPEC_NCBI_URL", "CONSPEC_BOLD_URL"):
            patch.setenv(variable, f"http://127.0.0.1:{held.getsockname()[1]}")
        patch.setenv("no_proxy", "*")
        for variable in ("NCBI_API_KEY", "NCBI_EMAIL", "CONSPEC_TOKEN"):
            patch.delenv(variable, raising=False)
        yield
