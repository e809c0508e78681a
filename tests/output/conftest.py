from functools import partial

import pytest

from tests.command import run


@pytest.fixture
def command(service, tmp_path, monkeypatch):
    """Runs a command on the shared service, in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    return partial(run, redis_url=service.url)
