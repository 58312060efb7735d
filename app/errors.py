"""The errors that a user can meet. The API sends them as problem documents; commands print them."""

from typing_extensions import TypedDict


class Choice(TypedDict):
    value: str
    label: str


class Question(TypedDict):
    """What to ask the user. The request goes through when it is sent again with `option` set to a choice's value."""

    text: str
    option: str
    choices: list[Choice]


class NextpickError(Exception):
    """A failure whose message names the cause. `code` is stable, for programs to test."""

    status = 500
    code = "internal_error"

    def __init__(self, message: str, code: str | None = None, question: Question | None = None) -> None:
        super().__init__(message)
        self.question = question
        self.code = code or self.code


class InvalidInput(NextpickError):
    status = 422
    code = "invalid_input"


class Unauthorized(NextpickError):
    status = 401
    code = "unauthorized"


class Forbidden(NextpickError):
    status = 403
    code = "forbidden"


class NotFound(NextpickError):
    status = 404
    code = "not_found"


class Conflict(NextpickError):
    status = 409
    code = "conflict"


class TooLarge(NextpickError):
    status = 413
    code = "too_large"


class Unavailable(NextpickError):
    """Worth retrying later."""

    status = 503
    code = "database_unavailable"


class ConfigurationError(NextpickError):
    code = "bad_configuration"


class TrainingError(NextpickError):
    code = "training_failed"


class SnapshotError(NextpickError):
    code = "bad_snapshot"
