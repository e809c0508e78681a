"""Draws the rivals' rates as an SVG: a panel of bars for each workload, each on a linear scale from 0."""

from html import escape
from statistics import geometric_mean

from benchmarks.report import short

LABELS, PANEL, LONGEST_BAR, ROW, TOP, MARGIN = 150, 150, 95, 26, 72, 16
INK, ACCENT, GREY = "#1f2328", "#0b62c4", "#a3acb6"
FONT = "Helvetica, Arial, sans-serif"


def draw(rates, ours, title):
    """`rates` holds each contender's jobs a second on each workload. `ours` names those that stand out."""
    contenders = sorted(rates, key=lambda contender: -geometric_mean(rates[contender].values()))
    parts = [_text(MARGIN, 28, title, 'font-size="16" font-weight="bold"')]
    for row, contender in enumerate(contenders):
        weight = "bold" if contender in ours else "normal"
        parts.append(_text(MARGIN, TOP + row * ROW + 14, contender, f'font-weight="{weight}"'))
    for column, workload in enumerate(rates[ours[0]]):
        left = MARGIN + LABELS + column * PANEL
        best = max(row.get(workload, 0) for row in rates.values())
        parts.append(_text(left, TOP - 12, workload, 'font-weight="bold"'))
        for row, contender in enumerate(contenders):
            if workload not in rates[contender]:
                continue
            rate, top = rates[contender][workload], TOP + row * ROW
            length, colour = max(LONGEST_BAR * rate / best, 0.5), ACCENT if contender in ours else GREY
            parts.append(f'<rect x="{left}" y="{top}" width="{length:.1f}" height="19" fill="{colour}"/>')
            parts.append(_text(round(left + length + 5), top + 14, short(rate), 'font-size="12"'))
    width, height = 2 * MARGIN + LABELS + len(rates[ours[0]]) * PANEL, TOP + len(rates) * ROW + MARGIN
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="13" fill="{INK}">'
    )
    background = f'<rect width="{width}" height="{height}" rx="6" fill="white"/>'  # for dark pages too
    return "\n".join([opening, f"<title>{escape(title)}</title>", background, *parts, "</svg>\n"])


def _text(x, y, words, style):
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'
