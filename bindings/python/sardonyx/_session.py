"""InferenceSession."""

import enum
import functools
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from numpy import ndarray

from sardonyx import _errors, _files, _native, _process
from sardonyx._devices import CPU_PROVIDER, Providers, missing_providers
from sardonyx._feed import to_input
from sardonyx._io_binding import IOBinding
from sardonyx._metadata import ModelMetadata, NodeArg, describe, type_name
from sardonyx._options import RunOptions, SessionOptions
from sardonyx._profile import Profile, Step, last_steps
from sardonyx._state import State, state_pairs
from sardonyx._types import Array
from sardonyx._values import OrtValue

_RANDOM_OPERATORS = {"Bernoulli", "Multinomial"} | {
    f"Random{distribution}{like}" for distribution in ("Normal", "Uniform") for like in ("", "Like")
}
_Choice = TypeVar("_Choice", bound=enum.Enum)
_UserData = TypeVar("_UserData")


def _chosen(choices: type[_Choice], name: str) -> _Choice:
    if name not in choices.__members__:
        raise _errors.InvalidArgument(
            f"{choices.__name__.lower()} must be one of {list(choices.__members__)}, not {name!r}"
        )
    return choices[name]


def _listed(names: Iterable[str] | None) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"output_names must be a list of names, such as [{names!r}]")
    return [] if names is None else list(names)


class InferenceSession:
    """A model that is ready to run, from any number of threads. The signatures are ONNX Runtime's."""

    def __init__(
        self,
        path_or_bytes: _files.Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be Sardonyx's SessionOptions, not {type(sess_options)}")
        self._source = _files.path_or_bytes_of(path_or_bytes)
        # Optimum, InsightFace and others read these private attributes of ONNX Runtime's.
        self._providers, self._provider_options = self.get_providers(), self.get_provider_options()
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._sess_options = (sess_options or SessionOptions())._copy()

        if self._sess_options.optimized_model_filepath and self._sess_options._initializers:
            raise _errors.NotImplemented("a saved model would lack the replaced initializers")
        self.set_providers(providers or self._sess_options._providers)
        self._load()
        if self._sess_options.optimized_model_filepath:
            _files.save_copy(self._source, Path(self._sess_options.optimized_model_filepath))

    def _load(self) -> None:
        options = self._sess_options
        self._model = _files.load(self._source, options)
        if _process.wants_repeatable_draws and (
            drawing := _RANDOM_OPERATORS & self._model.operators().keys()
        ):
            raise _errors.NotImplemented(
                f"set_seed does not reach {min(drawing)}; give the node a seed instead"
            )
        self._program = self._model.compile(
            _chosen(_native.Backend, options.backend),
            max(options.intra_op_num_threads, 0),
            _chosen(_native.Precision, options.precision),
        )
        self._profile = Profile(options.profile_file_prefix) if options.enable_profiling else None
        self._declared = {info.name: info for info in self._model.inputs() + self._model.optional_inputs()}
        self._output_types = {info.name: type_name(info) for info in self._model.outputs()}
        self._pairs = state_pairs(self._model, options)
        self._runner, self._state = self._new_runner(traced=options.enable_profiling)

    def _new_runner(self, traced: bool) -> "tuple[_native.Runner, State | None]":
        if not self._pairs:
            return _native.SessionPool(self._program, self._sess_options.max_memory, traced), None
        runner = _native.StatefulSession(self._program, self._sess_options.max_memory, traced, self._pairs)
        return runner, State(runner, {pair.input: self._declared[pair.input] for pair in self._pairs})

    def __getstate__(self) -> dict[str, Any]:
        """Holds the model's path or bytes, whichever was given. Unpickling loads it again."""
        loaded = {"_model", "_program", "_runner", "_profile", "_declared", "_output_types", "_pairs"}
        kept = {name: value for name, value in vars(self).items() if name not in loaded}
        return kept | {"_state": dict(self._state or {})}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._load()
        if self._state:
            self._state._restore(attributes["_state"])

    @property
    def state(self) -> State:
        """What `SessionOptions.state` has the session keep between runs."""
        if self._state is None:
            raise AttributeError("this session keeps no state; see SessionOptions.state")
        return self._state

    # Running

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all: an array for a tensor, a list for a sequence, a dict for a map."""
        return self._run(output_names, input_feed, run_options, None)

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        names = _listed(output_names) or [arg.name for arg in self._outputs_meta]
        results = self._run(names, input_dict_ort_values, run_options, None)
        return [
            OrtValue(result, self._output_types[name]) for name, result in zip(names, results, strict=True)
        ]

    def run_async(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], _UserData, str], object],
        user_data: _UserData,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` from another thread. The error is empty on success."""
        feed = dict(input_feed)

        def run_and_report() -> None:
            try:
                outputs, message = self._run(output_names, feed, run_options, None), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=run_and_report).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding._run(self, run_options)

    def _run(
        self,
        names: Iterable[str] | None,
        given: Mapping[str, Any],
        options: RunOptions | None,
        buffers: dict[str, Array] | None,
    ) -> list[Any]:
        feed = self._feed_of(given)
        profile = self._profile
        start = time.monotonic() if profile else 0.0
        try:
            results = self._runner.run(_listed(names), feed, options._stop if options else None, buffers)
        except _errors.InvalidArgument:
            self._require_inputs(feed)
            raise
        if profile:
            profile.add_run(start)
        if options and options._entries.get("memory.enable_memory_arena_shrinkage"):
            self._runner.release_memory()
        return results

    def _feed_of(self, given: Mapping[str, Any]) -> dict[str, Any]:
        feed = dict(given)
        for name, value in given.items():
            if value is None and name not in self._declared:  # One feed then serves models with fewer inputs.
                del feed[name]
            elif type(value) is not ndarray:
                feed[name] = to_input(value, self._declared.get(name))
        return feed

    def _require_inputs(self, feed: Mapping[str, Any]) -> None:
        required = [arg.name for arg in self._inputs_meta if not self._declared[arg.name].optional]
        if missing := [name for name in required if name not in feed]:
            raise ValueError(f"Required inputs {missing} are missing; the feed has {list(feed)}") from None

    # The model

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [describe(info, self._sess_options._dims) for info in self._model.overridable_inputs()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._model.metadata())

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    @functools.cached_property
    def _inputs_meta(self) -> list[NodeArg]:
        kept = {pair.input for pair in self._pairs}
        return [
            describe(info, self._sess_options._dims) for info in self._model.inputs() if info.name not in kept
        ]

    @functools.cached_property
    def _outputs_meta(self) -> list[NodeArg]:
        kept = {pair.output for pair in self._pairs}
        dims = self._sess_options._dims
        return [describe(info, dims) for info in self._model.completed_outputs(dims) if info.name not in kept]

    # Providers

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[Any, Any]] | None = None
    ) -> None:
        missing = missing_providers(providers)
        if missing and self._sess_options._entries.get("session.disable_cpu_ep_fallback") == "1":
            raise _errors.Fail(f"Sardonyx lacks {missing[0]}, and falling back to the CPU is disabled")

    def disable_fallback(self) -> None:
        """Has no effect: a run that fails is never tried on another provider."""

    def enable_fallback(self) -> None:
        """Has no effect."""

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """Has no effect."""

    # Steps

    def explain(self, input_feed: Mapping[str, Any]) -> list[Step]:
        """The steps of a run on these inputs, with their kernels, fused nodes and times. The state stays."""
        traced, state = self._new_runner(traced=True)
        if state:
            state._restore(self.state)
        traced.run((), self._feed_of(input_feed), None, None)
        return last_steps()

    def end_profiling(self) -> str:
        """Writes the profile and returns its path, which is empty if there is no profile."""
        profile, self._profile = self._profile, None
        return profile.write() if profile else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profile.start_time_ns if self._profile else 0
