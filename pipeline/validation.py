"""Reading TOML into a pydantic model, with errors that name the file, the key and the remedy."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from fanfold.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
TomlSource: TypeAlias = str | Path | Mapping[str, Any]
"""A TOML file, or a dict of the same shape."""


def content_of(source: TomlSource, role: str) -> tuple[Mapping[str, Any], str, Path]:
    """The keys, a name for messages, and the folder that paths are relative to."""
    if isinstance(source, Mapping):
        return source, role, Path.cwd()
    path = Path(source).expanduser()
    if (path / "campaign.json").is_file():
        raise InputError(
            f"{path} is a campaign folder, not a TOML file. To carry it on, use `fanfold resume`."
        )
    return _read(path), str(path), path.absolute().parent


def _read(path: Path) -> dict[str, Any]:
    try:
        parse = json.loads if path.suffix == ".json" else tomllib.loads
        return parse(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Give a TOML file saved as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    except tomllib.TOMLDecodeError as error:
        if character := _invisible_at(error, text):
            raise InputError(
                f"{path} is not valid TOML: {error}. The cause is an invisible "
                f"{unicodedata.name(character, 'character').lower()}, as comes with text copied "
                "from a web page or a document. Type that line again."
            ) from None
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs straight quotes (key = "text"), '
            "and a path with backslashes needs single ones."
        ) from None


def _invisible_at(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The character at which parsing stopped, if it looks like a space or like nothing."""
    if not (place := re.search(r"line (\d+), column (\d+)", str(error))):
        return ""
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return character if not character.isascii() and not character.isprintable() else ""


def validated(model: type[Model], content: Mapping[str, Any], origin: str, folder: Path) -> Model:
    try:
        return model.model_validate(content, context={"folder": folder})
    except ValidationError as error:
        problems: dict[str, str] = {}
        for detail in error.errors():
            # A union gives an error for each of its members: the first is enough.
            problems.setdefault(_key(detail, content), _problem(detail, model))
        lines = [
            f'{origin}, key "{key}": {text}' if key else f"{origin}: {text}"
            for key, text in problems.items()
        ]
        raise InputError("\n".join(lines)) from None


def _key(detail: Mapping[str, Any], content: Any) -> str:
    """The error's location, without the names that pydantic gives to the members of a union."""
    key = ""
    for step in detail["loc"]:
        if isinstance(step, int) and isinstance(content, list | tuple) and step < len(content):
            key, content = f"{key}[{step + 1}]", content[step]
        elif isinstance(content, Mapping) and (step in content or detail["type"] == "missing"):
            key, content = f"{key}.{step}", content.get(step, {})
    return key.lstrip(".")


def _problem(detail: Mapping[str, Any], model: type[BaseModel]) -> str:
    match detail["type"]:
        case "extra_forbidden":
            return f"there is no such setting. {_suggestion(detail['loc'], model)}"
        case "missing":
            return "this is required. Add it."
        case "too_short":
            return f"this needs at least {detail['ctx']['min_length']} in its list. Fill it in."
        case "model_type":
            return f"this is a table of settings, not {detail['input']!r:.80}."
        case "value_error":
            return str(detail["ctx"]["error"])
        case _:
            return f"{detail['msg']}, not {detail['input']!r:.80}."


def _suggestion(location: tuple[Any, ...], model: type[BaseModel]) -> str:
    known = list(_settings(model, ()))
    depth = max((len(table) for table, _ in known if _leads_to(table, location)), default=0)
    here = [name for table, name in known if len(table) == depth and _leads_to(table, location)]
    typed = str(location[-1]).lower()
    homes = [table for table, name in known if name == typed]
    if homes and typed not in here:
        home = f"under [{'.'.join(homes[0])}]" if homes[0] else "at the top, above every [table]"
        return f"It belongs {home}."
    if nearest := get_close_matches(typed, here, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"The settings here are: {', '.join(here)}."


def _leads_to(table: tuple[str, ...], location: tuple[Any, ...]) -> bool:
    steps = iter(location[:-1])
    return all(name in steps for name in table)


def _settings(annotation: Any, table: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield table, name
            yield from _settings(field.annotation, (*table, name))
    for argument in get_args(annotation):
        yield from _settings(argument, table)
