"""What a command has to say: lines for a person, facts for a program, and an exit status."""

from dataclasses import dataclass
from typing import Any

from twinvox.errors import ERROR_STATUS, InputError, describe


@dataclass(frozen=True)
class Answer:
    lines: list[str]
    facts: dict[str, Any]
    status: int = 0

    @staticmethod
    def of_error(error: Exception, **more: object) -> "Answer":
        code = error.code if isinstance(error, InputError) else "file" if isinstance(error, OSError) else "internal"
        facts = {"code": code, "message": describe(error), "speak_again": getattr(error, "speak_again", False)}
        return Answer([f"error: {describe(error)}"], {"error": facts, **more}, ERROR_STATUS)
