"""The results as a Markdown table and as an SVG chart."""

import statistics
from dataclasses import dataclass


@dataclass
class Result:
    net: str
    batch: int
    times: dict[str, float]  # in ms, for "tazza" and each peer
    megabytes: dict[str, float]

    @property
    def rival(self) -> str:
        return min((name for name in self.times if name != "tazza"), key=self.times.__getitem__)

    @property
    def ratio(self) -> float:
        return self.times[self.rival] / self.times["tazza"]


def duration(ms: float) -> str:
    return f"{ms:.0f} ms" if ms >= 100 else f"{ms:#.3g} ms"


def table(results: list[Result]) -> str:
    lines = [
        "| Net (batch) | Tazza | Fastest peer | Ratio | Tazza's memory | Leanest peer's |",
        "|---|---|---|---|---|---|",
    ]
    for r in results:
        leanest = min(size for name, size in r.megabytes.items() if name != "tazza")
        lines.append(
            f"| {r.net} ({r.batch}) | {duration(r.times['tazza'])} "
            f"| {duration(r.times[r.rival])}, {r.rival} | {r.ratio:.2f}x "
            f"| {r.megabytes['tazza']:.0f} MB | {leanest:.0f} MB |"
        )
    mean = statistics.geometric_mean(r.ratio for r in results)
    return "\n".join([*lines, f"| Geometric mean | | | {mean:.2f}x | | |"])


def chart(sections: dict[str, list[Result]]) -> str:
    """A panel of bars for each section. The dashed line is the fastest peer."""
    margin, panel, row, top = 110, 240, 24, 40
    rows = max(map(len, sections.values()))
    unit = (panel - 60) / max(r.ratio for results in sections.values() for r in results)
    width, height = margin + panel * len(sections), top + row * rows + 30
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for column, (title, results) in enumerate(sections.items()):
        left = margin + column * panel
        parts.append(f'<text x="{left}" y="22" font-weight="bold">{title}</text>')
        for i, r in enumerate(results):
            y, length = top + row * i, unit * r.ratio
            parts.append(
                f'<rect x="{left}" y="{y}" width="{length:.0f}" height="17" fill="#b5651d"/>'
            )
            parts.append(f'<text x="{left + length + 5:.0f}" y="{y + 13}">{r.ratio:.2f}x</text>')
            if column == 0:
                parts.append(f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{r.net}</text>')
        peer, bottom = f"{left + unit:.0f}", top + row * rows
        parts.append(f'<path d="M{peer} {top - 6}V{bottom}" stroke="black" stroke-dasharray="3"/>')
        parts.append(f'<text x="{peer}" y="{bottom + 15}" text-anchor="middle">fastest peer</text>')
    style = (
        f'viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="13"'
    )
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {style}>', *parts, "</svg>\n"])
