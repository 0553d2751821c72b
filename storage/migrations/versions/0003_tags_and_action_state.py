"""Rows are tagged by names of their own instead of class names, and an action's state is one value."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TAGS = {"Board": "desk_state", "Link": "link", "Response": "client_response"}
_BATCH = 1000


def upgrade() -> None:
    for old, new in _TAGS.items():
        op.execute(sa.text("UPDATE entities SET kind = :new WHERE kind = :old").bindparams(old=old, new=new))
    op.execute("UPDATE records SET kind = lower(kind)")
    # What the sample shop made of an action is now one of its records.
    op.execute(
        sa.text(
            "INSERT INTO records (sample, kind, key, id, customer, data) "
            "SELECT :yes, 'performed', lower(id), id, '', :opening || id || :middle || data || '}' FROM performed"
        ).bindparams(yes=True, opening='{"id":"', middle='","customer_id":"","outcome":')
    )
    op.drop_table("performed")
    rename = sa.text("UPDATE conversations SET data = replace(data, :old, :new) WHERE open_on IS NOT NULL")
    op.execute(rename.bindparams(old='"turn_due":', new='"turn_postponed":'))
    _rewrite("actions", "data IS NOT NULL", _action)
    _rewrite("matters", "with_staff_since IS NOT NULL", _escalated_matter)
    _rewrite("inbox", "data IS NOT NULL", _event)


def _rewrite(table: str, where: str, change: Callable[[dict[str, Any]], None]) -> None:
    """Apply `change` to the JSON of each of these rows."""
    connection, after = op.get_bind(), -1
    batch = sa.text(
        f"SELECT number, data FROM {table} WHERE {where} AND number > :after ORDER BY number LIMIT {_BATCH}"
    )
    while rows := connection.execute(batch, {"after": after}).all():
        changed = []
        for after, text in rows:
            change(data := json.loads(text))
            changed.append({"number": after, "data": json.dumps(data, ensure_ascii=False, separators=(",", ":"))})
        connection.execute(sa.text(f"UPDATE {table} SET data = :data WHERE number = :number"), changed)


def _action(action: dict[str, Any]) -> None:
    status, waits_for = action.pop("status"), action.pop("waits_for")
    flags = {"pending": "submitted", "denied": "denied", "replaced": "replaced"}
    flagged = [state for flag, state in flags.items() if action.pop(flag, False)]
    action["state"] = f"awaiting_{waits_for}" if status == "waiting" else next(iter(flagged), status)


def _escalated_matter(matter: dict[str, Any]) -> None:
    """Format 0001 kept a matter's agent only in its escalation."""
    matter.setdefault("agent", matter["escalation"]["agent"])


def _event(event: dict[str, Any]) -> None:
    """An MCP client's request names its kind of action."""
    if event["type"] == "requested" and event["what"] == "refund":
        event.update(what="action", kind="refund")
