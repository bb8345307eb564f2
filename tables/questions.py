"""Stopping to ask, where the data can be read in two ways and the result depends on which."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fanfold.errors import InputError


@dataclass(frozen=True)
class Question:
    text: str
    """What was seen, where, and why it matters."""
    answers: Mapping[str, str]
    """Each reading, such as `If 2 is the event`, and the config line that chooses it."""
    table: str = "data"
    """The table of the config in which those lines belong."""

    def __str__(self) -> str:
        answers = (
            f"  {reading}, under [{self.table}]: {line}" for reading, line in self.answers.items()
        )
        return "\n".join([self.text, *answers])


def ask(questions: Iterable[Question]) -> None:
    """Stop with one message that lists every question. Without any, carry on."""
    if texts := list(dict.fromkeys(map(str, questions))):
        heading = [f"{len(texts)} questions need an answer in the config."] * (len(texts) > 1)
        raise InputError("\n\n".join(heading + texts))
