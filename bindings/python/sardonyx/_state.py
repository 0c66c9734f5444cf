"""What a session keeps from one run to the next, such as a KV cache."""

from collections.abc import Iterator, Mapping
from typing import Any

from sardonyx import _errors, _native
from sardonyx._feed import to_input
from sardonyx._options import SessionOptions


def state_pairs(model: _native.Model, options: SessionOptions) -> list[_native.StatePair]:
    if not isinstance(options.state, str):
        return [_native.StatePair(*pair) for pair in (options.state or {}).items()]
    if options.state != "auto":
        raise _errors.InvalidArgument(f"state must be a dict, 'auto' or None, not {options.state!r}")
    if not (pairs := model.state_pairs()):
        raise _errors.InvalidArgument("no outputs and inputs have the names of a cache; give state as a dict")
    return pairs


class State(Mapping[str, Any]):
    """Copies of what the next run would get, by the input's name. A value is None until it has been made."""

    def __init__(self, session: _native.StatefulSession, declared: Mapping[str, _native.ValueInfo]) -> None:
        self._session = session
        self._declared = declared

    def __getitem__(self, name: str) -> Any:
        return self._session.state(self._declared[name].name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._session.set_state(name, to_input(value, self._declared[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)

    def shorten(self, length: int) -> None:
        """Keeps the first `length` tokens of a cache."""
        self._session.shorten_state(length)

    def reset(self) -> None:
        """Back to before the first run."""
        self._session.reset_state()

    def _restore(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if value is not None:
                self[name] = value
