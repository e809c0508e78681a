"""The curl examples in the README and the manual print what they show."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md").read_text() + (ROOT / "docs/http.md").read_text()
EXAMPLES = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", PAGES, re.DOTALL)


@pytest.mark.parametrize(("script", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_it_shows(gateway, script, shown):
    env = os.environ | {"URL": gateway.url, "no_proxy": "*"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, env=env, text=True, timeout=120)
    assert printed.splitlines() == shown.splitlines()
