"""The IT desk: access, equipment and resets. It is an extension like any other."""

from pathlib import Path

from helpkin import Extension
from helpkin.it.actions import Access, Equipment
from helpkin.it.desk import ItDesk
from helpkin.it.settings import ItSettings
from helpkin.it.tools import request_access, request_equipment

extension = Extension(
    kind=ItDesk,
    folder=Path(__file__).parent,
    settings=ItSettings,
    tools=[request_access, request_equipment],
    action_kinds=(Access, Equipment),
)
