"""Prints figures as Markdown."""

import textwrap

PAGE_WIDTH = 120


def heading(words):
    print(f"## {words}\n", flush=True)


def paragraph(words):
    print(textwrap.fill(words, PAGE_WIDTH, break_on_hyphens=False), end="\n\n", flush=True)


def table(header, rows):
    """The first column is set to the left, and the rest to the right."""
    rule = "|--|" + "--:|" * (len(header) - 1)
    print(_row(header), rule, *map(_row, rows), sep="\n", end="\n\n", flush=True)


def duration(seconds):
    if seconds >= 0.1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.1f} ms"


def times(ratio):
    if ratio >= 10:
        return f"{ratio:,.0f}x"
    return f"{ratio:.2f}x"


def short(number):
    """Three significant digits, as in 1.25M or 66.5k."""
    number = float(f"{number:.3g}")
    if number >= 1e6:
        return f"{number / 1e6:g}M"
    if number >= 1e3:
        return f"{number / 1e3:g}k"
    return f"{number:g}"


def _row(cells):
    return f"| {' | '.join(map(str, cells))} |"
