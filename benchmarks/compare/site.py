"""What a contender is given to run one desk."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.compare.backend import Backend
from benchmarks.compare.roster import Roster
from helpkin.storage.database import Database


@dataclass(frozen=True)
class Site:
    kind: str
    folder: Path
    db: Database
    backend: Backend
    roster: Roster
    url: str
    key: str
    """Both of the model."""
