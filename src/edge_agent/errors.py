"""Failures that we expect. Each message names the cause and the way out, so interfaces print it as it is."""


class EdgeAgentError(Exception):
    """Base of every expected failure."""


class UsageError(EdgeAgentError, ValueError):
    """A flag, setting, argument or input file is wrong."""


class ToolError(EdgeAgentError, ValueError):
    """A tool could not do what was asked. The model reads the message."""


class BackendError(EdgeAgentError):
    """The model could not be loaded or reached, or gave no usable reply."""


class InvalidAnswer(BackendError):
    """No answer within the step budget was of the required type."""


class ContextOverflow(BackendError):
    """The request does not fit the model's window. The sizes, in tokens, are given where the server told them."""

    def __init__(self, message: str, *, window: int | None = None, prompt_tokens: int | None = None) -> None:
        super().__init__(message)
        self.window = window
        self.prompt_tokens = prompt_tokens
