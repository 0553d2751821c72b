"""The names that `import helpkin` gives. docs/extensions.md explains them.

`helpkin.policies`, `helpkin.menus` and `helpkin.testing` are public too. Everything else may change.
"""

from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.extension import Extension
from helpkin.core.extensions.reporting import ImportedFile, RecordTable, ReportData, ReportSection
from helpkin.core.extensions.samples import SampleData, SamplePerson, ScenarioRecord
from helpkin.core.extensions.tools import Context, ToolError, tool
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.environment import Environment
from helpkin.core.ports.errors import BadFileError, SetupError, UnavailableError
from helpkin.core.ports.records import Record, Records
from helpkin.core.ports.services import Customers
from helpkin.core.state.action import Rejected
from helpkin.core.state.matter import Intent, Priority
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.core.state.rules import Handle, Section

__all__ = [
    "BadFileError",
    "Context",
    "Customer",
    "Customers",
    "DeskKind",
    "Environment",
    "Extension",
    "Finding",
    "Handle",
    "ImportedFile",
    "Intent",
    "Money",
    "Priority",
    "Record",
    "RecordTable",
    "Records",
    "Rejected",
    "ReportData",
    "ReportSection",
    "SampleData",
    "SamplePerson",
    "ScenarioRecord",
    "Section",
    "SetupError",
    "ToolError",
    "UnavailableError",
    "tool",
]
