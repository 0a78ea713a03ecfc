"""Ratios as horizontal bars in an SVG, with a line at 1."""

from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 350, 60, 56, 22
INK, FAINT, AHEAD, BEHIND = "#1f2328", "#656d76", "#2f6fb7", "#c2571a"


class Bar(NamedTuple):
    label: str
    ratio: float


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def bar_chart(title: str, subtitle: str, groups: dict[str, list[Bar]]) -> str:
    unit = (WIDTH - LEFT - RIGHT) / max(1, *(bar.ratio for bars in groups.values() for bar in bars))
    shapes = [text(16, 26, title, 'font-size="16" font-weight="bold"'), text(16, 46, subtitle, f'fill="{FAINT}"')]
    y = TOP
    for name, bars in groups.items():
        y += ROW + 6
        shapes.append(text(LEFT - 10, y, name, 'text-anchor="end" font-weight="bold"'))
        for label, ratio in bars:
            y += ROW
            colour = AHEAD if ratio >= 1 else BEHIND
            shapes += [
                text(LEFT - 10, y, label, 'text-anchor="end"'),
                f'<rect x="{LEFT}" y="{y - 12}" width="{ratio * unit:.1f}" height="15" fill="{colour}"/>',
                text(LEFT + max(ratio, 1) * unit + 6, y, f"{ratio:.2f}x"),
            ]
    shapes += [
        f'<path d="M{LEFT + unit:.1f} {TOP + ROW + 10}V{y + 12}" stroke="{INK}" stroke-dasharray="4 3"/>',
        text(LEFT + unit, y + 28, "as fast as the peer", f'text-anchor="middle" fill="{FAINT}"'),
    ]
    size = f'width="{WIDTH}" height="{y + 42}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([opening, f"<title>{escape(title)}</title>", f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
