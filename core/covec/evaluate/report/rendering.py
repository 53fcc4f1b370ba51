"""Filling the templates, with everything escaped."""

from typing import Any

import jinja2
import regex

from covec.evaluate import layout
from covec.evaluate.report.settings import shown_settings

_EMBEDDINGS = regex.compile(r"[\u202a-\u202c\u2066-\u2069]")
_SPELLED_OUT = regex.compile(r"[\p{Cc}\p{Cs}\u202d\u202e]|^\p{Cf}+\Z")


def _visible(value: Any) -> Any:
    """Text that cannot hide or reorder what is around it, by the rule of the explorer's page."""
    if type(value) is not str:  # markup that a macro made has been through here already
        return f"{value:.1f}" if isinstance(value, float) else value
    return _EMBEDDINGS.sub("", _SPELLED_OUT.sub(lambda found: ascii(found[0])[1:-1], value))


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {
    "with_error": layout.with_error,
    "coverage": layout.coverage,
    "shown_settings": shown_settings,
    "whole": "{:,}".format,
}


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(**values)
