"""What can be wrong with a file."""

from collections.abc import Sequence

from helpkin.core.ports.errors import BadFileError

MOST_PROBLEMS = 20


class BadCellError(ValueError):
    """Its message completes a sentence that begins with the cell's value."""


def refuse(problems: Sequence[str]) -> BadFileError:
    more = ["There may be more; these are the first."] if len(problems) >= MOST_PROBLEMS else []
    return BadFileError("\n".join([*problems[:MOST_PROBLEMS], *more]))
