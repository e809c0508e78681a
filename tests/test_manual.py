"""The examples in the README and the manual give what they show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stack import DARTCRANE, environment

ROOT = Path(__file__).parent.parent


def examples(language, *pages):
    blocks = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = [(page, block) for page in pages for block in blocks.findall((ROOT / page).read_text())]
    return [pytest.param(block, id=f"{page}-{number}") for number, (page, block) in enumerate(found)]


def output_of(*command, **settings):
    env = environment(**settings)
    env["PATH"] = f"{Path(DARTCRANE).parent}:{env['PATH']}"
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("example", examples("console", "README.md", "docs/rules.md"))
def test_a_shell_example_prints_what_it_shows(example, service):
    lines = example.splitlines()
    script = "\n".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
    settings = {"redis_url": service.url} if "submit" in script else {}
    shown = [line for line in lines if not line.startswith("$ ")]
    assert [line.rstrip() for line in output_of("sh", "-ec", script, **settings)] == shown


@pytest.mark.parametrize("example", examples("python", "README.md", "docs/python.md"))
def test_a_python_example_prints_what_its_comments_say(example, stack):
    stack.start_redis().start_worker()
    shown = re.findall(r"print\(.*\)  # (.*)", example)
    assert output_of(sys.executable, "-c", example, redis_url=stack.url) == shown


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_every_link_within_the_project_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], name
