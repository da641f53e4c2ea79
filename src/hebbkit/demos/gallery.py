"""A page with every demo's picture, source and numbers."""

import io
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from hebbkit import demos


def write_gallery(folder: Path, announce: Callable[[str], object]) -> None:
    """Run every demo with its defaults, and write README.md and a picture for each."""
    blocks = ["# Gallery", "`hebbkit demo --gallery docs/gallery --overwrite` makes this page."]
    for topic, entries in demos.TOPICS.items():
        blocks.append(f"## {topic}")
        for name, summary in entries.items():
            announce(name)
            outcome = demos.find(name)()
            outcome.figure.savefig(buffer := io.BytesIO(), format="png", dpi=80)
            picture = Image.open(buffer).convert("RGB").quantize(dither=Image.Dither.NONE)
            picture.save(folder / f"{name}.png", optimize=True)
            table = "| | Expected | Measured |\n|---|---|---|"
            for label, measured, expected in outcome.findings:
                table += f"\n| {label} | {expected} | {measured:.4g} |"
            caption = f"{summary}. Source: {outcome.source}."
            blocks += [f"### {name}", caption, f"![{summary}]({name}.png)", table]
    (folder / "README.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
