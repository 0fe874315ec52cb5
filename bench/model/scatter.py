"""Plots of predicted against measured, as one SVG."""

import math
from dataclasses import dataclass
from html import escape

SIDE, LEFT, TOP, RIGHT, BOTTOM = 340, 64, 34, 24, 48
INK, GRID, DOT = "#24292f", "#d8dee4", "#0969da"


@dataclass
class Point:
    name: str
    measured: float
    predicted: float


@dataclass
class Panel:
    title: str
    unit: str
    points: list[Point]
    logarithmic: bool
    band: float
    band_words: str


def ticks_of(panel: Panel) -> list[float]:
    values = [value for point in panel.points for value in (point.measured, point.predicted)]
    if not panel.logarithmic:
        return [100.0 * step for step in range(math.floor(min(values) / 100), math.ceil(max(values) / 100) + 1)]
    return [10.0**power for power in range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)]


def draw_panel(panel: Panel, number: int) -> list[str]:
    ticks = ticks_of(panel)
    scale = math.log if panel.logarithmic else float

    def across(value: float) -> float:
        return round(SIDE * (scale(value) - scale(ticks[0])) / (scale(ticks[-1]) - scale(ticks[0])), 1)

    def place(measured: float, predicted: float) -> str:
        return f"{across(measured)},{SIDE - across(predicted):.1f}"

    low, high = ticks[0], ticks[-1]
    band = [(low, low), (low, low * panel.band), (high / panel.band, high), (high, high), (high, high / panel.band)]
    parts = [
        f'<g transform="translate({LEFT + number * (LEFT + SIDE + RIGHT)},{TOP})">',
        f'<text y="-14" style="font-size: 14px">{panel.title} of {len(panel.points)} kernels; the band is {panel.band_words}</text>',
        f'<polygon points="{" ".join(place(*corner) for corner in [*band, (low * panel.band, low)])}" fill="{DOT}" opacity="0.1"/>',
    ]
    for tick in ticks:
        at = across(tick)
        parts += [
            f'<path d="M{at},0V{SIDE}M0,{SIDE - at:.1f}H{SIDE}" stroke="{GRID}"/>',
            f'<text x="{at}" y="{SIDE + 16}" text-anchor="middle">{tick:g}</text>',
            f'<text x="-6" y="{SIDE - at + 4:.1f}" text-anchor="end">{tick:g}</text>',
        ]
    parts += [
        f'<path d="M0,{SIDE}L{SIDE},0" stroke="{INK}" stroke-width="0.7"/>',
        f'<text x="{SIDE / 2}" y="{SIDE + 36}" text-anchor="middle">measured ({panel.unit})</text>',
        f'<text transform="translate(-48,{SIDE / 2}) rotate(-90)" text-anchor="middle">predicted ({panel.unit})</text>',
    ]
    parts += [
        f'<circle transform="translate({place(point.measured, point.predicted)})" r="3" fill="{DOT}" opacity="0.6">'
        f"<title>{escape(point.name)}</title></circle>"
        for point in panel.points
    ]
    return [*parts, "</g>"]


def draw(panels: list[Panel]) -> str:
    width, height = len(panels) * (LEFT + SIDE + RIGHT), TOP + SIDE + BOTTOM
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">',
        f"<style>text {{ font: 12px sans-serif; fill: {INK} }}</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        *(part for number, panel in enumerate(panels) for part in draw_panel(panel, number)),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
