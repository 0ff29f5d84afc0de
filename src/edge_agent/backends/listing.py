"""The models that a server offers: which one to use, and the way out of a wrong name."""

import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from ..errors import BackendError
from .failures import BrokenReply, Refusal, one_line
from .metadata import Options, dig, metadata
from .wire import Json, Server

_MOST_SHOWN = 12


def listed_models(server: Server, options: Options) -> list[Json]:
    return _entries(metadata(server, f"{server.api}/models", options))


def choose_model(listed: list[Json], options: Options, default: str = "default") -> Json:
    """The listing's entry for the model that was asked for, else for the first one that can chat."""
    if options.model:
        return next((entry for entry in listed if entry["id"] == options.model), {"id": options.model})
    usable = [entry for entry in listed if "embed" not in entry["id"].lower()]
    if len(usable) > 1:
        options.notify(f"Using {usable[0]['id']!r}, the first of {len(usable)} models; --model chooses another.")
    return usable[0] if usable else {"id": default}


@dataclass(frozen=True)
class Listing:
    server: Server
    takes_any_name: bool = False
    how_to_fetch: str = ""  # a sentence, with a place for the model's name

    def check(self, model: str) -> None:
        """Raises if the key is refused, or the server has a list and the model is not on it."""
        names = self._names()
        if names is not None and not self._serves(model, names):
            raise BackendError(f"{self.server.root} has no model {model!r}. {self._way_out(model, names)}")

    def explained(self, refusal: Refusal, model: str) -> BackendError:
        """The refusal, with the other models if it is about this one."""
        about_model = "model" in refusal.report.lower() or model in refusal.report
        if refusal.status in (404, 410) or (refusal.status in (400, 422) and about_model):
            with suppress(BackendError):
                names = self._names()
                # A model can stay on the list after it has gone.
                gone = refusal.status == 410 or (refusal.status == 404 and len(names or ()) > 1)
                if names is not None and (gone or not self._serves(model, names)):
                    return BackendError(f"{refusal.report} It does not serve {model!r}. {self._way_out(model, names)}")
        return refusal

    def _names(self) -> list[str] | None:
        try:
            answer = self.server.ask(f"{self.server.api}/models")
        except (Refusal, BrokenReply) as error:
            if isinstance(error, Refusal) and error.status == 401:
                raise
            return None
        return [entry["id"] for entry in _entries(answer)] if "data" in answer else None

    def _serves(self, model: str, names: list[str]) -> bool:
        # Ollama lists a name with its tag, and Anthropic with its date.
        same = re.compile(rf"{re.escape(model)}(:latest|-\d{{8}})?", re.IGNORECASE)
        return self.takes_any_name or any(map(same.fullmatch, names))

    def _way_out(self, model: str, names: list[str]) -> str:
        return f"{self.how_to_fetch.format(model)} {other_models(model, names, self.server.key, '--model')}".strip()


def other_models(model: str, names: list[str], key: str | None, setting: str) -> str:
    """A sentence that offers the models whose names are nearest."""
    others = [one_line(name, key)[:80] for name in names if name != model]
    shown = ", ".join(get_close_matches(model, others, _MOST_SHOWN, cutoff=0))
    more = f" and {len(others) - _MOST_SHOWN} more" if len(others) > _MOST_SHOWN else ""
    return f"Choose with {setting} from: {shown}{more}." if others else "It lists no other, so load one there."


def _entries(answer: Json) -> list[Json]:
    return [entry for entry in dig(answer, "data", of=list) or [] if dig(entry, "id", of=str)]
