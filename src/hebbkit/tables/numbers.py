"""Numbers as people write them: decimal commas, thousands marks, and spellings of missing."""

import polars as pl

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", ".")

_ORNAMENTS = r"^[$€£¥]\s*|\s*[$€£¥%]$"
_SPELLINGS = {"true": "1", "false": "0"}


def tidy(cells: pl.Series) -> pl.Series:
    """Text cells without what does not change a number's value. Missing cells become null."""
    text = pl.first().str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    cleaned = (
        text.str.replace_all("\N{MINUS SIGN}", "-", literal=True)
        .str.replace(r"^\((.*\d.*)\)$|^(.*\d)-$", "-$1$2")  # as accountants write negatives
        .str.replace(r"^-[$€£¥]", "-")
        .str.replace_all(_ORNAMENTS, "")
        .replace(_SPELLINGS)
    )
    return cells.to_frame("text").select(pl.when(~text.is_in(MISSING)).then(cleaned)).to_series()


def without_unit(text: pl.Series) -> pl.Series:
    """Tidy text less a unit that follows every number, as in ``12.5 kg``."""
    first = text.drop_nulls().head(1).str.extract(r"^[+-]?[\d.,]+( [^\d\s]\S{0,8})$").drop_nulls()
    shared = len(first) and text.str.ends_with(first[0]).all()
    return text.str.strip_suffix(first[0]) if shared else text


def read_as(text: pl.Series, decimal: str) -> pl.Series:
    """Tidy text as floats with the given decimal mark. What is no such number becomes null."""
    other, cell = "," if decimal == "." else ".", pl.first()
    marks = f"[{other}'\N{RIGHT SINGLE QUOTATION MARK}\\s]"
    grouped = cell.str.contains(
        rf"^[+-]?[1-9]\d{{0,2}}({marks}\d{{2,3}})*{marks}\d{{3}}([{decimal}]\d*)?$"
    )
    plain = pl.when(grouped).then(cell.str.replace_all(marks, "")).otherwise(cell)
    number = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    valid = ~plain.str.contains(other, literal=True)
    return text.to_frame("text").select(pl.when(valid).then(number)).to_series()


def kinds(cells: list[str]) -> list[str]:
    """For each cell, "number" (under either decimal mark), "missing" or "text"."""
    text = tidy(pl.Series(cells, dtype=pl.String))
    numbers = read_as(text, ".").is_not_null() | read_as(text, ",").is_not_null()
    return [
        "number" if number else "missing" if missing else "text"
        for number, missing in zip(numbers, text.is_null(), strict=True)
    ]
