import gzip

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text, bytes or lines under `tmp_path`, gzipped for `.gz`, and returns the path."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return str(path)

    return write_file
