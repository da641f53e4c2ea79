"""The files that hold numbers: .data, .teach, .reset, .wts and .err."""

import re

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.io.tlearn.tokens import Tokens
from hebbkit.supervised.architecture import Architecture

MAX_VALUES = 200_000_000


def parse_data(text: str, source: str, n_inputs: int) -> Array:
    """(patterns, inputs)"""
    tokens = Tokens(text, source)
    localist, count = _header(tokens, n_inputs)
    _require_rows(tokens, count, 1 if localist else n_inputs, "input")
    rows = _rows(tokens, count, n_inputs, localist, targets=False)
    _finish(tokens, count)
    return rows


def parse_teach(text: str, source: str, n_outputs: int, n_patterns: int) -> Array:
    """(patterns, outputs), with NaN for don't-care. Rows may begin with a pattern's index."""
    tokens = Tokens(text, source)
    localist, count = _header(tokens, n_outputs)
    width = 1 if localist else n_outputs
    if n_patterns * n_outputs > MAX_VALUES:
        tokens.fail(f"{n_patterns:,} patterns of {n_outputs:,} targets are over the limit.", 1)
    firsts = tokens.words[tokens.at :: width + 1]
    if (
        tokens.left == count * (width + 1)
        and all(re.fullmatch("[0-9]{1,9}", w) for w in firsts)
        and (np.diff(list(map(int, firsts))) > 0).all()
    ):
        stamps, rows = np.empty(count, int), np.empty((count, n_outputs))
        for row in range(count):
            stamps[row] = tokens.whole("the index of a pattern", 0, n_patterns - 1)
            rows[row] = _rows(tokens, 1, n_outputs, localist, targets=True)
    else:
        _require_rows(tokens, count, width, "output")
        stamps, rows = np.arange(count), _rows(tokens, count, n_outputs, localist, targets=True)
        _finish(tokens, count)
        if count != n_patterns:
            too_few = count < n_patterns
            effect = "the last is kept for the rest" if too_few else "the rest are unused"
            tokens.warn(f"there are {count:,} targets for {n_patterns:,} patterns; {effect}.", 1)
    rows = np.vstack([np.full(n_outputs, np.nan), rows])
    return np.asarray(rows[np.searchsorted(stamps, np.arange(n_patterns), side="right")])


def parse_reset(text: str, source: str, n_patterns: int) -> list[int]:
    """The patterns, counted from 0, before which activity is cleared."""
    tokens = Tokens(text, source)
    count = tokens.whole("the number of resets that follow", 0, max(tokens.left - 1, 0))
    rows = [tokens.whole("the index of a pattern", 0, n_patterns - 1) for _ in range(count)]
    _finish(tokens, count)
    return sorted(set(rows))


def parse_wts(text: str, source: str, architecture: Architecture) -> tuple[Array, int]:
    """The weight matrix, and the sweeps that it has learned."""
    header = re.match(
        r"(?i)\s*network\s+configured\s+by\s+tlearn\s*#\s*weights\s+after\s+([0-9]{1,18})\s+sweeps",
        text,
    )
    if not header:
        raise InputError(
            f"{source}, line 1: expected 'NETWORK CONFIGURED BY TLEARN', "
            f"then '# weights after N sweeps'."
        )
    blanked = "\n" * header[0].count("\n") + re.sub(
        r"(?i)#[ \t]*to[ \t]+node[ \t]+\d+|(#.*)",
        lambda m: " " if m[1] else " node ",
        text[header.end() :],
    )
    tokens, width = Tokens(blanked, source), architecture.n_sources
    starts = [at for at, word in enumerate(tokens.words) if word == "node"]
    sizes = np.diff([*starts, tokens.left]) - 1
    if len(sizes) != architecture.n_nodes or (sizes != width).any() or tokens.peek() != "node":
        wrong = np.append(np.flatnonzero(sizes != width), len(sizes))[0]
        detail = f", and {sizes[wrong]} in block {wrong + 1}" if wrong < len(sizes) else ""
        tokens.fail(
            f"expected {architecture.n_nodes} '# TO NODE' blocks of {width} weights, "
            f"but found {len(sizes)}{detail}. "
            f"The file is cut short, or belongs to another network.",
            int(wrong) * (width + 1),
        )
    matrix = np.array([tokens.numbers(width) for _ in sizes if tokens.skip("node")])
    links = architecture.links
    if np.count_nonzero(matrix) > np.count_nonzero(matrix[links.receiver, links.source]):
        tokens.warn("some weights belong to links that the network lacks, and are ignored.", 0)
    return matrix, int(header[1])


def parse_vectors(text: str, source: str) -> Array:
    """A row per line of numbers, as in an .err file or Probe's output. Headings are skipped."""
    rows: list[list[float]] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            row = [float(word) for word in line.split()]
        except ValueError:
            if not rows and not re.match(r"\s*[-+.\d]", line):
                continue
            row = [np.nan]
        if row and (not np.isfinite(row).all() or (rows and len(row) != len(rows[0]))):
            raise InputError(
                f"{source}, line {number}: expected a row of {len((rows or [row])[0])} numbers."
            )
        rows += [row] * bool(row)
    if not rows:
        raise InputError(f"{source} holds no numbers.")
    return np.array(rows)


def format_patterns(rows: Array) -> str:
    """The text of a .data or .teach file, with * for NaN."""
    lines = (
        " ".join("*" if v != v else repr(float(v)).removesuffix(".0") for v in row) for row in rows
    )
    return "\n".join(["distributed", str(len(rows)), *lines, ""])


def format_reset(rows: list[int]) -> str:
    """The text of a .reset file."""
    return "".join(f"{number}\n" for number in [len(rows), *rows])


def format_wts(matrix: Array, n_sweeps: int) -> str:
    """The text of a .wts file, to six decimals."""
    layout = "# TO NODE %d\n" + "%f\n" * matrix.shape[1]
    blocks = (layout % (node, *row) for node, row in enumerate(matrix.tolist(), 1))
    header = f"NETWORK CONFIGURED BY TLEARN\n# weights after {n_sweeps} sweeps\n# WEIGHTS\n"
    return header + "".join(blocks)


def format_err(errors: Array | list[float]) -> str:
    """The text of an .err file."""
    return "".join(f"{error:g}\n" for error in errors)


def format_activations(rows: Array) -> str:
    """Lines as Verify and Probe print them."""
    layout = "%7.3f\t" * rows.shape[1] + "\n"
    return "".join(layout % tuple(row) for row in rows.tolist())


def _header(tokens: Tokens, width: int) -> tuple[bool, int]:
    localist = tokens.expect("distributed", "localist") == "localist"
    return localist, tokens.whole("the number of patterns", 1, MAX_VALUES // max(width, 8))


def _require_rows(tokens: Tokens, count: int, width: int, unit: str) -> None:
    """Line breaks mean nothing to tlearn, but when the total is off they show which row is."""
    if tokens.left == count * width:
        return
    header = tokens.line(1)
    lines = enumerate(tokens.text.split("\n"), 1)
    body = [(n, len(line.split())) for n, line in lines if n > header and line.strip()]
    odd = next(((n, size) for n, size in body[:count] if size != width), None)
    if odd and count <= len(body) < 2 * count:
        raise InputError(
            f"{tokens.source}, line {odd[0]}: this row has {odd[1]} values, but {width} are "
            f"expected from the network's {unit}s. Check for a stray or missing column."
        )
    if tokens.left < count * width:
        tokens.fail(
            f"the count says {count:,} patterns, but there are values for only "
            f"{tokens.left // width:,}. Correct the count, or add the rest.",
            1,
        )


def _rows(tokens: Tokens, count: int, width: int, localist: bool, targets: bool) -> Array:
    if not localist:
        return tokens.numbers(count * width, stars=targets).reshape(count, width)
    rows = np.zeros((count, width + 1))
    for row in rows:
        if targets and tokens.skip("*"):
            row[:] = np.nan
        else:
            row[tokens.listed("outputs" if targets else "inputs", 0, width)] = 1
    return rows[:, 1:]


def _finish(tokens: Tokens, count: int) -> None:
    if tokens.left:
        tokens.warn(f"the count says {count:,}, so everything from here on is ignored.")
