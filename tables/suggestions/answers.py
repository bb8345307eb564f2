"""Reading a table as a campaign would, and giving each question its likeliest answer."""

import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from fanfold.errors import InputError
from fanfold.tables.assembly import read_tables
from fanfold.tables.needs import Needs
from fanfold.tables.questions import OpenQuestions, Question
from fanfold.tables.settings import Data

_LARGEST_BYTES = 100_000_000
_ROUNDS = 4


def likely_answers(
    table: Path, guessed: dict[str, Any], needs: Needs
) -> dict[str, tuple[Any, str]]:
    """Further keys of `[data]`, each with its question. A large table is left to `plan`."""
    answers: dict[str, tuple[Any, str]] = {}
    for _ in range(_ROUNDS if table.stat().st_size <= _LARGEST_BYTES else 0):
        settings = guessed | {key: value for key, (value, _) in answers.items()}
        if not (questions := _questions(settings | {"path": table}, needs)):
            break
        given: dict[str, tuple[Any, str]] = {}
        for question in questions:
            first, *others = question.answers.items()
            remark = " ".join([question.text, *(f"{case}: {lines}." for case, lines in others)])
            for key, value in tomllib.loads(first[1]).items():
                given.setdefault(key, (value, remark))
                remark = ""
        answers |= given
    return answers


def _questions(settings: dict[str, Any], needs: Needs) -> tuple[Question, ...]:
    with TemporaryDirectory() as scratch:
        try:
            read_tables(Data(**settings), needs, Path(scratch), Path(scratch), lambda _: None)
        except OpenQuestions as error:
            return error.questions
        except (InputError, ValidationError):
            pass  # `plan` will explain it, once the user has a config to correct.
    return ()
