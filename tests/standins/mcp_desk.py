"""An `orders` and `tickets` MCP server that checks no policy, run as `python mcp_desk.py FOLDER`.

It speaks the wire protocol itself, so it starts at once and can misbehave. Its state is FOLDER/state.json, where
`mishaps` names what the next call of a tool does after its work (hang, die, raise, wait),
`answers` replaces a result's text, or with an object the whole result, and `categories` limits those of a ticket.
"""

import json
import os
import sys
from pathlib import Path

# Each tool's required and optional arguments.
TOOLS = {
    "lookup_customer": ("", "email customer_id"),
    "get_order": ("order_id", ""),
    "order_history": ("customer_id", ""),
    "refund": ("order_id amount reason", ""),
    "create_ticket": ("customer_id category subject description", "priority order_id"),
    "get_ticket": ("ticket_id", ""),
    "list_tickets": ("customer_id", ""),
    "update_ticket": ("ticket_id", "status add_note"),
    "escalate_ticket": ("ticket_id reason", ""),
    "resolve_ticket": ("ticket_id resolution", ""),
    "whoami": ("", ""),
}


class Folder:
    """A test's view of the server."""

    def __init__(self, path, **state):
        self.path = path
        self.file = path / "state.json"
        if not self.file.exists():
            empty = {"customers": [], "orders": [], "tickets": [], "calls": [], "mishaps": {}, "answers": {}}
            self.file.write_text(json.dumps(empty | {"tools": list(TOOLS)} | state))

    def read(self):
        return json.loads(self.file.read_text())

    def set(self, **changes):
        draft = self.path / f"state.{os.getpid()}"
        draft.write_text(json.dumps(self.read() | changes))
        draft.replace(self.file)

    def calls(self, tool):
        return [arguments for name, arguments in self.read()["calls"] if name == tool]

    def config(self, **env):
        from helpkin.adapters.mcp.config import StdioServer

        return StdioServer(sys.executable, self.path, ("-IS", __file__, str(self.path)), env)


def one(kind, records, **wanted):
    found = [record for record in records if all(str(record.get(key)) == value for key, value in wanted.items())]
    return {"ok": True, kind: found[0]} if found else {"ok": False, "error": f"No such {kind}"}


def work(state, tool, given):
    match tool:
        case "lookup_customer":
            return one("customer", state["customers"], **given)
        case "get_order":
            return one("order", state["orders"], **given)
        case "order_history" | "list_tickets":
            kind = "orders" if tool == "order_history" else "tickets"
            return {
                "ok": True,
                kind: [each for each in state[kind] if str(each["customer_id"]) == given["customer_id"]],
            }
        case "refund":
            return {
                "ok": True,
                "refund": {"refund_id": "R-1", "order_id": given["order_id"], "amount": given["amount"]},
            }
        case "create_ticket" if given["category"] not in state.get("categories", [given["category"]]):
            return {"ok": False, "error": "No such category"}
        case "create_ticket":
            ticket = {"ticket_id": f"TK-{len(state['tickets']) + 1}", "status": "open", "notes": [], **given}
            state["tickets"].append(ticket)
            return {"ok": True, "ticket": ticket}
        case _ if tool.endswith("_ticket"):
            return change_ticket(one("ticket", state["tickets"], ticket_id=given["ticket_id"]), tool, given)
    return {"tool": tool, "pid": os.getpid(), "folder": str(Path.cwd()), "env": dict(os.environ)}


def change_ticket(found, tool, given):
    if ticket := found.get("ticket"):
        status = {"escalate_ticket": "escalated", "resolve_ticket": "resolved"}.get(tool, given.get("status"))
        ticket["status"] = status or ticket["status"]
        ticket["resolution"] = given.get("resolution", ticket.get("resolution"))
        ticket["notes"] += [{"text": given["add_note"]}] if "add_note" in given else []
    return found


def call(folder, tool, given):
    required, optional = (set(names.split()) for names in TOOLS.get(tool, ("", "")))
    typed = all(isinstance(value, int | float if name == "amount" else str) for name, value in given.items())
    if not (typed and required <= set(given) <= required | optional):
        return {"content": [{"type": "text", "text": "Bad arguments"}], "isError": True}, None
    state = folder.read()
    state["calls"].append([tool, given])
    mishap = state["mishaps"].pop(tool, None)
    text = state["answers"].get(tool) or json.dumps(work(state, tool, given))
    folder.set(**state)
    if mishap == "die":
        sys.exit(1)
    if isinstance(text, dict):
        return text, mishap
    return {
        "content": [{"type": "text", "text": "Traceback" if mishap == "raise" else text}],
        "isError": mishap == "raise",
    }, mishap


def list_tools(folder, cursor):
    names, start = folder.read()["tools"], int(cursor or 0)
    page = [{"name": name, "description": f"Runs {name}.", "inputSchema": {"type": "object"}} for name in names]
    return {"tools": page[start : start + 8]} | ({"nextCursor": str(start + 8)} if start + 8 < len(names) else {})


def serve(folder):
    waiting = []
    for message in map(json.loads, sys.stdin):
        params, mishap = message.get("params", {}), None
        reply = {"jsonrpc": "2.0", "id": message.get("id")}
        match message["method"]:
            case "initialize":
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "desk", "version": "1"}}
                reply["result"] = {"protocolVersion": "2025-06-18", **about}
            case "tools/list":
                reply["result"] = list_tools(folder, params.get("cursor"))
            case "tools/call":
                reply["result"], mishap = call(folder, params["name"], params.get("arguments", {}))
            case "notifications/cancelled":
                # What was told to wait is answered once the client has given up on another call.
                sys.stdout.writelines(waiting)
                waiting.clear()
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        if "id" in message and mishap != "hang":
            (waiting.append if mishap == "wait" else sys.stdout.write)(json.dumps(reply) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    serve(Folder(Path(sys.argv[1])))
