"""Check the package's shape annotations whenever the tests call an annotated function.

Every function and record of bayesind is decorated as it is imported. Within one call, an axis name
must have one length. Other annotations are left to mypy, so bad input still reaches the package's
own checks. jaxtyping's import hook would check those too, and would slow every function down.
"""

import ast
import contextlib
import dataclasses
import functools
import importlib.machinery
import inspect
import itertools
import sys
import types
import typing

from jaxtyping import AbstractArray, jaxtyped


class ShapeError(BaseException):
    """Not an `Exception`, so that no handler in the package can hide it."""


def has_shape(annotation):
    if isinstance(annotation, type) and issubclass(annotation, AbstractArray):
        return True
    containers = (typing.Union, types.UnionType, tuple)
    return typing.get_origin(annotation) in containers and any(
        map(has_shape, typing.get_args(annotation))
    )


def fits(value, annotation):
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if ... in parts else parts
        return len(parts) == len(value) and all(map(fits, value, parts))
    if origin is list and isinstance(value, list):
        return all(fits(item, parts[0]) for item in value)
    if annotation is float:
        return isinstance(value, int | float)
    if annotation in (typing.Any, None) or isinstance(annotation, str):
        return True
    return isinstance(value, origin or annotation)


def shapes_of(owner):
    """Those of a function's or a class's annotations that hold a shape."""
    found, names = {}, vars(sys.modules[owner.__module__])
    for name, annotation in inspect.get_annotations(owner).items():
        with contextlib.suppress(NameError):  # a type that is imported for mypy alone
            evaluated = eval(annotation, names) if isinstance(annotation, str) else annotation
            if has_shape(evaluated):
                found[name] = evaluated
    return found


def outline(value):
    """All that a check depends on, so that each combination is checked only once."""
    if isinstance(value, tuple | list):
        return type(value), *map(outline, value)
    return type(value), getattr(value, "shape", None), getattr(value, "dtype", None)


def check(owner, named, shapes, passed):
    named = [(name, value) for name, value in named if name in shapes]
    if (key := tuple((name, outline(value)) for name, value in named)) in passed:
        return
    with jaxtyped("context"):
        for name, value in named:
            if not fits(value, shapes[name]):
                where = f"{owner.__module__}.{owner.__qualname__}"
                raise ShapeError(f"{where}: {name} is {outline(value)}, not {shapes[name]}")
    passed.add(key)


def checked_function(function):
    if not (shapes := shapes_of(function)):
        return function
    spec, passed = inspect.getfullargspec(function), set()

    @functools.wraps(function)
    def wrapped(*args, **kwargs):
        result = function(*args, **kwargs)
        names = itertools.chain(spec.args, itertools.repeat(spec.varargs))
        named = [*zip(names, args, strict=False), *kwargs.items(), ("return", result)]
        check(function, named, shapes, passed)
        return result

    return wrapped


def checked_record(cls):
    """Check a dataclass or named tuple that the package builds. JAX fills them with stand-ins."""
    is_tuple = issubclass(cls, tuple)
    if not (is_tuple or dataclasses.is_dataclass(cls)) or not (shapes := shapes_of(cls)):
        return cls
    method = "__new__" if is_tuple else "__init__"
    build, passed = getattr(cls, method), set()

    @functools.wraps(build)
    def wrapped(first, *args, **kwargs):
        built = build(first, *args, **kwargs)
        if sys._getframe(1).f_globals["__name__"].startswith("bayesind"):
            named = [(name, getattr(built if is_tuple else first, name)) for name in shapes]
            check(cls, named, shapes, passed)
        return built

    setattr(cls, method, wrapped)
    return cls


class Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, name):
        """Compiled afresh, since the decorators must not end up in cached bytecode."""
        tree = ast.parse(self.get_source(name))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                node.decorator_list.append(ast.Name("__checked_function__", ast.Load()))
            elif isinstance(node, ast.ClassDef):
                node.decorator_list.insert(0, ast.Name("__checked_record__", ast.Load()))
        return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    def exec_module(self, module):
        module.__checked_function__, module.__checked_record__ = checked_function, checked_record
        super().exec_module(module)


class Finder(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = super().find_spec(name, path, target) if name.startswith("bayesind.") else None
        if spec:
            spec.loader = Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, Finder)
