"""Builds a user's hooks, names them for a run's config, and calls `on_update`."""

import inspect
import numbers
import sys
from typing import Any

import numpy as np
import torch

from authors_env.agents.specs import read_spec
from authors_env.errors import AuthorsError, brief
from authors_env.support.files import user_path
from authors_env.support.importing import import_object
from authors_training.config_types import stands_for_an_object
from authors_training.hooks import Hooks, Update
from authors_training.toml_text import toml_value

_PLAIN = (numbers.Number, np.generic, str, type(None))


def checked_hooks(hooks: object, **options: Any) -> Hooks:
    """Return `hooks` if it is a `Hooks`, or else an instance of that subclass, built with `options`."""
    if isinstance(hooks, Hooks) and not options:
        return hooks
    if not (isinstance(hooks, type) and issubclass(hooks, Hooks)):
        raise AuthorsError(f"hooks must be a subclass of authors_training.Hooks, or one's instance, not {brief(hooks)}")
    try:
        inspect.signature(hooks).bind(**options)
    except TypeError as error:
        raise AuthorsError(f"the hooks {hooks.__name__} cannot be built with these options: {error}") from None
    return hooks(**options)


def import_hooks(name: str) -> Hooks:
    """Run the code that a name like `file.py:Mine` or `module:Mine,weight=0.1` points to, and build its hooks."""
    if stands_for_an_object(name):
        raise AuthorsError(f"the hooks {name} were given from Python; give them again, as train(..., hooks=...)")
    spec = read_spec(name)
    source, _, attribute = str(spec.target).rpartition(":")
    if not source or not attribute.isidentifier():
        raise AuthorsError(f"hooks are named like file.py:Mine or module:Mine, not {brief(name)}")
    options = {key: toml_value(value) for key, value in spec.options.items()}
    return checked_hooks(import_object(source, attribute), **options)


def hooks_name(hooks: Hooks) -> str:
    """Return the config's `hooks` for an object. It is in brackets if `import_hooks` could not build that again.

    The constructor's arguments are part of the name, so that `compare` tells runs with other values apart.
    """
    kind = type(hooks)
    module = sys.modules.get(kind.__module__)
    file = getattr(module, "__file__", None)
    is_script = kind.__module__ == "__main__" or hasattr(module, "__sha256__")
    name = f"{user_path(file).absolute() if is_script and file else kind.__module__}:{kind.__qualname__}"
    parameters = inspect.signature(kind).parameters
    if file and kind.__qualname__.isidentifier() and not parameters:
        return name
    values = {key: value for key, value in vars(hooks).items() if key.lstrip("_") in parameters}
    options = "".join(f",{key}={value}" for key, value in values.items() if isinstance(value, _PLAIN))
    return f"<{kind.__qualname__}{options}>"


def shapes_learning(hooks: Hooks | None) -> bool:
    """Whether a run without these hooks would learn from other rewards or losses."""
    return hooks is not None and (hooks.overrides("reward") or hooks.overrides("loss"))


def call_on_update(hooks: Hooks, update: Update) -> dict[str, Any]:
    """Call the hook, and make its metrics floats. Returns the numbers, text and arrays that it assigned to `self`."""
    before = dict(vars(hooks))
    hooks.on_update(update)
    for name, value in update.metrics.items():
        if not isinstance(name, str) or not name.strip():
            raise AuthorsError(f"on_update: a metric's name must be text, not {brief(name)}")
        try:
            update.metrics[name] = float(value.detach() if isinstance(value, torch.Tensor) else value)
        except (TypeError, ValueError, RuntimeError):
            raise AuthorsError(f"on_update: the metric {name!r} must be one number, not {brief(value)}") from None
    return {
        name: value
        for name, value in vars(hooks).items()
        if isinstance(value, (*_PLAIN, np.ndarray)) and (name not in before or value is not before[name])
    }
