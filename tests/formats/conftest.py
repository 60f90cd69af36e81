import pytest


@pytest.fixture
def file(tmp_path):
    """Write text or bytes, by default under a name that says nothing of the format."""

    def write(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
