import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file under the test's folder, and return its path."""

    def write(name, content="x"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
