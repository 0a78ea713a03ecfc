"""The Python package's public names, their signatures, and its `python -m` commands."""

import argparse
import dataclasses
import importlib
import inspect
import pkgutil
import re
import typing
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NoReturn
from unittest import mock

from interface.facts import requires

PUBLIC_DUNDERS = ("__call__", "__enter__", "__eq__", "__exit__", "__getitem__", "__hash__", "__iter__", "__len__")


def is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "camber"


def signature_facts(subject: str, function: Any, skip: int = 0) -> Iterator[str]:
    parameters, required = list(inspect.signature(function).parameters.values())[skip:], []
    for place, each in enumerate(parameters):
        default = "" if each.default is each.empty else f" = {each.default!r}"
        if each.kind is each.VAR_POSITIONAL:
            yield f"{subject} takes any arguments from {place}"
        elif each.kind is not each.VAR_KEYWORD:
            how = "keyword" if each.kind is each.KEYWORD_ONLY else f"argument {place}"
            yield f"{subject} {how}: {each.name}{default}"
            required += [] if default else [each.name]
        elif typing.get_origin(each.annotation) is typing.Unpack:
            yield from (f"{subject} keyword: {key}" for key in typing.get_args(each.annotation)[0].__annotations__)
        else:
            yield f"{subject} takes any keywords"
    yield requires(subject, required)


def is_made_by_callers(kind: type) -> bool:
    """They only receive records, and what wraps an object of the extension."""
    if dataclasses.is_dataclass(kind) or getattr(kind, "_is_protocol", False):
        return False
    return "camber._native" not in str(inspect.signature(kind))


def class_facts(subject: str, kind: type) -> Iterator[str]:
    if typing.is_typeddict(kind):
        yield from (f"{subject} key: {key}" for key in kind.__annotations__)
        return
    if issubclass(kind, BaseException | tuple):
        bases = (base for base in kind.__mro__[1:] if base not in (object, BaseException))
        yield from (f"{subject} is a {base.__name__}" for base in bases)
    yield from (f"{subject} item {place}: {name}" for place, name in enumerate(getattr(kind, "_fields", ())))
    names: list[str] = []
    for base in filter(is_ours, kind.__mro__):
        names += [*vars(base), *inspect.get_annotations(base)]
        if inspect.isfunction(start := vars(base).get("__init__")) and start.__code__.co_filename != "<string>":
            names += re.findall(r"\bself\.(\w+)(?=[^=\n(]* = )", inspect.getsource(start))
    if "__init__" in names and is_made_by_callers(kind):
        yield from signature_facts(subject, kind)
    for name in dict.fromkeys(names):
        member = getattr(kind, name, None)
        if name in PUBLIC_DUNDERS and member is not None:
            yield f"{subject}.{name}"
        elif not name.startswith("_"):
            yield f"{subject}.{name}"
            if inspect.isroutine(member) and callable(member):
                takes_self = inspect.isfunction(inspect.getattr_static(kind, name))
                yield from signature_facts(f"{subject}.{name}", member, skip=takes_self)


def name_facts(module: ModuleType) -> Iterator[str]:
    owners = {name: getattr(value, "__self__", value) for name, value in vars(module).items()}
    defined = (name for name, owner in owners.items() if getattr(owner, "__module__", "") == module.__name__)
    names = getattr(module, "__all__", None) or [name for name in defined if not name.startswith("_")]
    for name in [*names, *{"__version__"} & vars(module).keys()]:
        subject, value = f"python {module.__name__}.{name}", getattr(module, name)
        yield subject
        if typing.get_origin(value) is typing.Literal:
            yield from (f"{subject} may be {choice!r}" for choice in typing.get_args(value))
        elif inspect.isclass(value) and is_ours(value):
            yield from class_facts(subject, value)
        elif inspect.isroutine(value):
            yield from signature_facts(subject, value)


class ParserFound(BaseException):
    """Stops a command as it is about to read its arguments."""


def command_facts(module: ModuleType) -> Iterator[str]:
    def stop(parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        raise ParserFound(parser)

    try:
        with mock.patch.multiple(argparse.ArgumentParser, parse_args=stop, parse_intermixed_args=stop):
            module.main()
    except ParserFound as found:
        actions = found.args[0]._actions
    subject = f"command python -m {module.__name__.removesuffix('.__main__')}"
    positionals = [action for action in actions if not action.option_strings]
    yield from (f"{subject} takes argument {place}" for place in range(len(positionals)))
    for action in actions:
        for flag in action.option_strings:
            yield f"{subject} {flag}{'' if action.nargs == 0 else ' VALUE'}"
            if action.nargs != 0 and action.default not in (None, []):
                yield f"{subject} {flag} is {action.default!r} by default"
    needed = [action.option_strings[-1] for action in actions if action.required and action.option_strings]
    yield requires(subject, [*(f"argument {place}" for place, x in enumerate(positionals) if x.required), *needed])


def package_facts(name: str = "camber") -> Iterator[str]:
    module = importlib.import_module(name)
    is_command = "main" in vars(module) and not hasattr(module, "__path__")
    if is_command:
        yield from command_facts(module)
    if not is_command or hasattr(module, "__all__"):
        yield from name_facts(module)
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        # `python -m camber` is the program itself.
        if not child.name.startswith("_") or (child.name == "__main__" and name != "camber"):
            yield from package_facts(f"{name}.{child.name}")
