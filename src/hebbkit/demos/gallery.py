"""A page with every demo's picture, source and numbers."""

import io
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from hebbkit import demos


def write_gallery(folder: Path, announce: Callable[[str], object]) -> None:
    """Run every demo with its defaults, and write README.md and a picture for each."""
    lines = [
        "# Gallery",
        "",
        "`hebbkit demo --gallery docs/gallery --overwrite` makes this page.",
    ]
    for topic, entries in demos.TOPICS.items():
        lines += ["", f"## {topic}"]
        for name, summary in entries.items():
            announce(name)
            outcome = demos.find(name)()
            outcome.figure.savefig(picture := io.BytesIO(), format="png", dpi=80)
            Image.open(picture).convert("RGB").quantize(dither=Image.Dither.NONE).save(
                folder / f"{name}.png", optimize=True
            )
            lines += [
                "",
                f"### {name}",
                "",
                f"{summary}. Source: {outcome.source}.",
                "",
                f"![{summary}]({name}.png)",
            ]
            lines += ["", "| | Expected | Measured |", "|---|---|---|"]
            lines += [
                f"| {label} | {expected} | {measured:.4g} |"
                for label, measured, expected in outcome.findings
            ]
    (folder / "README.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
