"""Names for columns."""

from collections.abc import Iterable


def default_names(count: int) -> list[str]:
    """Names for columns that have none, as scikit-learn gives them."""
    return [f"x{column}" for column in range(count)]


def unique_names(names: Iterable[object]) -> list[str]:
    """Names with blanks filled in and repeats numbered, so that no column hides another."""
    given = [str(name).strip() or f"unnamed_{i}" for i, name in enumerate(names)]
    taken = set(given)
    counts = dict.fromkeys(given, 0)
    result = []
    for name in given:
        unique = name
        counts[name] += 1
        while counts[name] > 1 and (unique := f"{name}_{counts[name]}") in taken:
            counts[name] += 1
        taken.add(unique)
        result.append(unique)
    return result
