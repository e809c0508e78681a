import pytest


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def outcomes(client, save):
    """Save a file and submit its path. Each outcome is (row, id, result or error code)."""

    def outcomes(name, content, **options):
        batch = client.submit(save(name, content), **options)
        return [
            (found.row, found.id, found.error.code if found.error else found.result)
            for found in batch.results(timeout=120)
        ]

    return outcomes
