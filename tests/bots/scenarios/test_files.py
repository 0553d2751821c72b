import pytest

from helpkin.bots.scenarios.files import MalformedScenario, ParsedScenario, read_scenarios
from helpkin.bots.scenarios.scenario import scenario_model
from helpkin.shop.sample import DATA

NAMES = {"agent": {"billing"}, "tool": {"process_refund"}, "record": {"INV-1002"}, "cause": {"asked"}}
NAMES = {sort: frozenset(names) for sort, names in NAMES.items()}
GOOD = "name: Good\nsteps:\n  - say: no\nexpect: {action: {amount: 49.90}}\n"
START = "name: Bad\nsteps:\n  - say: Hello\n"


@pytest.mark.parametrize(
    ("rest", "line", "problem"),
    [
        ("nevr:\n  agent: billing", 4, "Did you mean `never`?"),
        ("never:\n  tools: process_refund", 5, "Did you mean `tool`?"),
        ("never:\n  agent: biling", 5, "Did you mean `billing`?"),
        ("never:\n  tool:\n    - process_refund\n    - proces_refund", 7, "Did you mean `process_refund`?"),
        ("never:\n  action:\n    referance: INV-1002", 6, "Did you mean `reference`?"),
        ("never:\n  action: {reference: INV-1020}", 5, "Did you mean `INV-1002`?"),
        ("never:\n  refunded: {INV-1020: 5}", 5, "Did you mean `INV-1002`?"),
        ("never:\n  action: {status: finished}", 5, "'done'"),
        ("never:\n  escalation: askd", 5, "Did you mean `asked`?"),
        ("never:\n  says: a\n  says: b", 6, "`says` is given twice"),
        ("never:\n  says: a\n  tool: []", 6, "`tool` is empty"),
        ("never:\n  says: order #12", 5, "Put the text in quotes"),
        ("never:\nexpect: {says: a}", 4, "`never` must be lines"),
        ("expect:\n  escalation: false", 5, "under `never`"),
        ("  - wait: soon\nnever: {says: a}", 4, "25 hours"),
        ("    click: Confirm\nnever: {says: a}", 3, "exactly one of"),
        ("  - say: Error: 12", 4, "quote text that holds a colon"),
        ("  - say: a\x07", 4, "control character"),
        ("records: [{invoice: I-1, total: 1.234}]\nnever: {says: a}", 4, "2 decimals"),
        ("", 1, "checks nothing"),
    ],
)
def test_a_fault_is_given_with_its_line_and_spoils_no_other_scenario(tmp_path, rest, line, problem):
    file = tmp_path / "some.yml"
    file.write_text(f"{GOOD}---\n{START}{rest}\n---\n{GOOD}")

    before, bad, after = read_scenarios(file, scenario_model(DATA), NAMES)

    assert (
        isinstance(before, ParsedScenario) and isinstance(after, ParsedScenario) and isinstance(bad, MalformedScenario)
    )
    [(found_line, found)] = bad.faults
    assert found_line == line + 5 and problem in found


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_stay_as_they_were_typed_however_the_file_was_saved(tmp_path, encoding):
    file = tmp_path / "some.yml"
    file.write_text(f"---\n{GOOD}---\n", encoding=encoding, newline="\r\n")

    [written] = read_scenarios(file, scenario_model(DATA), NAMES)

    assert (written.scenario.steps[0].say, str(written.scenario.expect.action[0].amount)) == ("no", "49.90")
