"""Parsers for the JSON of events, effects and journal entries."""

from pydantic import TypeAdapter

from helpkin.core.state.effects import Effect
from helpkin.core.state.events import Event
from helpkin.core.state.journal import Entry

parse_event = TypeAdapter[Event](Event).validate_json
parse_effect = TypeAdapter[Effect](Effect).validate_json
parse_entry = TypeAdapter[Entry](Entry).validate_json
