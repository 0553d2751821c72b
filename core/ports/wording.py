"""Every sentence that the desk itself says, from templates."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import Literal

import structlog
from babel.dates import format_date, format_datetime, format_time, format_timedelta
from jinja2 import StrictUndefined, TemplateError, meta, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from helpkin.core.state.cards import Button, ButtonId
from helpkin.core.state.money import Money

SOURCE_LANGUAGE = "en"
TemplateTexts = Mapping[str, Mapping[str, str]]
log = structlog.get_logger()


@pass_context
def _show(context: Context, value: object) -> object:
    locale = context["_locale"]
    match value:
        case Money():
            return value.shown(locale)
        case {"minor": int(minor), "currency": str(currency)}:
            return Money(minor=minor, currency=currency).shown(locale)
        case datetime():
            return format_date(value.astimezone(context["_zone"]).date(), locale=locale)
        case date():
            return format_date(value, locale=locale)
        case timedelta():
            return format_timedelta(value, locale=locale, threshold=1.5, granularity="minute")
    return value


@pass_context
def _when(context: Context, moment: datetime) -> str:
    """Format a weekday and a time, with the zone, since the reader may be in another."""
    locale, local = context["_locale"], moment.astimezone(context["_zone"])
    day = format_datetime(local, "EEEE", locale=locale)
    return f"{day} {format_time(local, 'short', locale=locale)} {local:%Z}"


# The result is literal text, which each adapter escapes in its own way.
_JINJA = SandboxedEnvironment(undefined=StrictUndefined, finalize=_show)
_JINJA.filters |= {"when": _when, "plus_days": lambda moment, days: moment + timedelta(days=days)}
_compile = cache(_JINJA.from_string)


def label_of(name: str) -> str:
    """Turn a name in code into words, such as `over_fee` into "Over fee"."""
    return name.replace("_", " ").capitalize()


class Templates:
    """Templates by language and key. A key with no translation is rendered in English."""

    def __init__(
        self, templates: TemplateTexts, zone: tzinfo, desk: str, built_in: TemplateTexts | None = None
    ) -> None:
        """Pass `built_in` as the fallback for an operator's template that fails, as a receipt must still go out."""
        self._templates, self._built_in = templates, built_in
        self._common = {"desk": desk, "_zone": zone}

    @staticmethod
    def variables_in(template: str) -> set[str]:
        """Return the variables that the template uses. Raise `ValueError` if it is malformed."""
        try:
            return meta.find_undeclared_variables(_JINJA.parse(template)) - {"desk"}
        except TemplateError as error:
            raise ValueError(error.message) from None

    def has_language(self, language: str) -> bool:
        return language in self._templates

    def has(self, key: str) -> bool:
        return key in self._templates[SOURCE_LANGUAGE]

    def say(self, key: str, language: str, facts: Mapping[str, object]) -> str:
        try:
            return self._render(self._templates, key, language, facts)
        except Exception as error:
            if self._built_in is None:
                raise
            log.warning("template.failed", key=key, language=language, error=type(error).__name__)
            return self._render(self._built_in, key, language, facts)

    def _render(self, templates: TemplateTexts, key: str, language: str, facts: Mapping[str, object]) -> str:
        if key not in templates.get(language, ()):
            language = SOURCE_LANGUAGE
        return _compile(templates[language][key]).render({**self._common, **facts}, _locale=language).strip()


@dataclass(frozen=True)
class Wording:
    """Renders templates and buttons in one language, for one conversation."""

    templates: Templates
    language: str
    conversation: str = ""

    def __call__(self, key: str, /, **facts: object) -> str:
        return self.templates.say(key, self.language, facts)

    def or_label(self, section: str, name: str, /, **facts: object) -> str:
        """Render a template that an extension may have left out, or else give its name in words."""
        return self(f"{section}.{name}", **facts) if self.templates.has(f"{section}.{name}") else f"{label_of(name)}."

    def button(self, verb: str, ref: str = "", style: Literal["plain", "primary", "danger"] = "plain") -> Button:
        return self.labelled(self(f"button.{verb}"), verb, ref, style)

    def labelled(
        self, label: str, verb: str, ref: str, style: Literal["plain", "primary", "danger"] = "plain"
    ) -> Button:
        return Button(label=label, id=str(ButtonId(verb=verb, conversation=self.conversation, ref=ref)), style=style)
