"""What stands round the tables of a Markdown file, and tables in HTML."""

import pytest

from dartcrane.errors import InputError

GAME = "1S2D*3T"
TABLE = f"| id | dartResult |\n|-|-|\n| a | {GAME} |\n"


@pytest.mark.parametrize("code", [f"```\n{TABLE}```", f"~~~text\n{GAME}\n~~~", f"    {GAME}"])
def test_a_code_block_is_passed_over(outcomes, code):
    assert outcomes("notes.md", f"{TABLE}\n{code}\n") == [(3, "a", 37)]


def test_stars_in_a_game_are_no_emphasis(outcomes):
    assert outcomes("notes.md", "| dartResult |\n|-|\n| 1S*2T*3S |\n") == [(3, None, 23)]


def test_merged_cells_shift_no_other(outcomes):
    text = f"""<table>
<tr><th colspan="3">Week 1
<tr><th>class<th>id<th>dartResult
<tr><td rowspan="2">A<td>a|b<td>{GAME}
<tr><td>c<br>d<td>{GAME}

    <tr><td colspan=2>B</td><td>{GAME}</td></tr>
</table>
"""
    assert outcomes("notes.md", text) == [(4, "a|b", 37), (5, "c d", 37), (7, None, 37)]


def test_a_job_in_an_html_table_with_no_header_refuses_the_file(outcomes):
    with pytest.raises(InputError, match="line 6 holds a job"):
        outcomes("notes.md", f"{TABLE}\n<table><tr><th>game</th></tr>\n<tr><td>{GAME}</td></tr></table>")
