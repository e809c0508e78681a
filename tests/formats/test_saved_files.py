"""Files in the forms that people's programs and habits give them."""

from pathlib import Path

import pytest

from dartcrane.errors import InputError

FOLDER = Path(__file__).parents[1] / "cases" / "saved"
TWO_MATCHES = [("1", 86, True), ("2", 3, True)]
SCORED = {  # each outcome's id, result and match
    "csv-expected-output.csv": [("a", 3, False)],
    "csv-korean-answer.csv": [("1", 86, True), ("2", 3, False)],
    "md-return-column.md": [(None, 6, False)],
    "json-result-key.json": [(None, 6, False), (None, 3, False)],
    "jsonl-expected-output.jsonl": [("a", 3, False), ("b", 3, False)],
    "strict-ooxml.xlsx": TWO_MATCHES,
    "hancell-wrapped-style.xlsx": TWO_MATCHES,
    "empty-fill.xlsx": TWO_MATCHES,
    "empty-style-attribute.xlsx": TWO_MATCHES,
    "style-index-missing.xlsx": TWO_MATCHES,
    "part-name-backslash.xlsx": TWO_MATCHES,
    "part-name-case.xlsx": TWO_MATCHES,
    "hancell-shifted-style.xlsx": [("101", 86, True), ("102", 3, True)],
    "korean-builtin-date.xlsx": [("2027-03-01", 86, True), ("2027-03-02", 3, True)],
    "md-html-table.md": [(None, 86, True), (None, 3, True)],
    "md-html-plus-pipe.md": [(None, 86, False), (None, 3, True)],
    "md-example-in-code.md": [(None, 37, True), (None, -4, True)],
    "jsonl-nan.jsonl": [("a", 3, True), ("b", 86, None), ("c", 86, None)],
    "jsonl-quoted-int.jsonl": [("1", 3, True)],
    "thousands-comma.csv": [("a", 3000, True)],
}
REFUSED = {  # words of the message, and the option that it carries
    "fenced.json": ("remove the fences", None),
    "json-pairs.json": ("its items are not objects", None),
    "json-wrapped.json": ("a list under 'jobs'", None),
    "pretty-array.jsonl": ("its format is json", "format"),
    "txt-game-answer.txt": ("no row is a header", "column"),
    "txt-noheader-tabs.txt": ("no row is a header", "column"),
    "txt-stdin-crane.txt": ("no row is a header", "column"),
}


@pytest.mark.parametrize("name", SCORED)
def test_a_file_gives_its_right_outcomes(client, name):
    found = client.submit(FOLDER / name).results(timeout=120)
    assert [(one.id, one.result, one.match) for one in found] == SCORED[name]


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_is_wrong_as_a_whole_gets_one_refusal(client, name):
    words, option = REFUSED[name]
    with pytest.raises(InputError, match=words) as refusal:
        client.submit(FOLDER / name)
    assert refusal.value.option == option
