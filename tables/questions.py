"""What the reader tells the user: notes, cautions, and questions that stop it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fanfold.errors import InputError
from fanfold.tables.study import Caution


@dataclass(frozen=True)
class Question:
    """The data can be read in two ways, and the result depends on which."""

    text: str
    """What was seen, where, and why it matters."""
    answers: Mapping[str, str]
    """Each reading, such as `If 2 is the event`, and the config lines that choose it. The likeliest
    comes first."""
    table: str = "data"
    """The table of the config in which those lines belong."""

    def __str__(self) -> str:
        lines = [self.text]
        for reading, answer in self.answers.items():
            indented = "".join(f"\n      {line}" for line in answer.splitlines())
            shown = indented if "\n" in answer else f" {answer}"
            lines.append(f"  {reading}, under [{self.table}]:{shown}")
        return "\n".join(lines)


class OpenQuestions(InputError):
    questions: tuple[Question, ...] = ()


def ask(questions: Iterable[Question]) -> None:
    """Stop with one message that lists every question. Without any, carry on."""
    if asked := {str(question): question for question in questions}:
        heading = [f"{len(asked)} questions need an answer in the config."] * (len(asked) > 1)
        error = OpenQuestions("\n\n".join([*heading, *asked]))
        error.questions = tuple(asked.values())
        raise error from None


@dataclass
class Remarks:
    """Gathered while a study is read, so that all questions are asked at once."""

    notes: list[str] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def caution(self, text: str, columns: Iterable[str]) -> None:
        self.cautions.append(Caution(text, tuple(columns)))

    def question(self, text: str, answers: Mapping[str, str]) -> None:
        self.questions.append(Question(text, answers))


def config_lines(**settings: Any) -> str:
    return "\n".join(f"{key} = {toml_value(value)}" for key, value in settings.items())


def toml_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        pairs = (f"{toml_value(k)} = {toml_value(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    # JSON's scalars are TOML's. It leaves some control characters as they are.
    text = json.dumps(value, ensure_ascii=False)
    return text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)})
