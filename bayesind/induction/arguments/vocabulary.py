"""What an item of an argument means: `cow`, `not cow`, `all mammal`, `no mammal`, `some mammal`."""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Int

from bayesind.errors import InputError, suggestion
from bayesind.tables import TableSource, check_distinct, fold, open_table

Groups: TypeAlias = Mapping[str, Iterable[str]] | TableSource
Members = Mapping[str, tuple[str, ...]]

# R writes NA in a premise column that a row does not use. It is a name if the prior has that name.
MAYBE_NA = "\0NA"


class UnknownNameError(InputError):
    """An item names something that is neither a category nor a group."""


class Form(IntEnum):
    """What sort of statement an item is."""

    NOTHING = 0
    PLAIN = 1
    """Certain categories have the property, and certain others lack it."""
    GROUP = 2
    """Every member of a group has it. If that is a whole conclusion, `general` applies."""
    SOME = 3
    """At least one member of a group has it."""


class Meaning(NamedTuple):
    """An item as bitmasks. `draws` counts its positive premises about single categories."""

    form: Form
    has: int = 0
    lacks: int = 0
    draws: int = 0


def read_groups(groups: Groups | None) -> dict[str, tuple[str, ...]]:
    """Each group's members, from a mapping or a table with the columns `group` and `category`."""
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        table = open_table(groups, "groups")
        names, members = (table.names(table.column(name)) for name in ("group", "category"))
        listed: dict[str, tuple[str, list[str]]] = {}
        for name, member in zip(names, members, strict=True):
            listed.setdefault(fold(name), (name, []))[1].append(member)
        groups = dict(listed.values())
    check_distinct(list(groups), "groups")
    read = {}
    for name, given in groups.items():
        listable = isinstance(given, Iterable) and not isinstance(given, str)
        read[str(name)] = tuple(map(str, given)) if listable else ()
        if not read[str(name)]:
            raise InputError(f"groups: {name!r} needs a list of one or more categories.")
    return read


class Vocabulary:
    """The names that arguments over one set of categories may use."""

    def __init__(self, categories: tuple[str, ...], groups: Members) -> None:
        self.categories, self.groups, self.names = categories, groups, [*categories, *groups]
        self._index = _index(categories)
        self._groups = {fold(name): members for name, members in groups.items()}
        self._masks: dict[str, int] = {}
        self.has_commas = "," in "".join(self.names)
        for name in groups:
            if fold(name) in self._index:
                raise InputError(f"groups: {name!r} is also a category. Rename the group.")

    def meaning(self, item: str) -> Meaning:
        """The meaning of one item or of several. The caller must add the place to any error."""
        if item in self._index:
            return Meaning(Form.PLAIN, 1 << self._index[item], 0, 1)
        if item == MAYBE_NA:
            return self.meaning("NA" if self._knows("na") else "")
        if ";" in item:
            return conjunction([self.meaning(part) for part in item.split(";")])
        name = fold(item)
        if not name:
            return Meaning(Form.NOTHING)
        word, rest = self._split(name)
        if self._knows(rest):
            return self._quantified(word, rest)
        if "," in name:
            return conjunction([self.meaning(part) for part in item.split(",")])
        unknown = item.split(None, 1)[1] if rest != name and " " in item.strip() else item
        hint = suggestion(unknown.strip(), self.names)
        if word in ("all", "some") and rest != name and not self._groups:
            hint += " To use a group, define it in `groups`."
        raise UnknownNameError(f"{unknown.strip()[:80]!r} is not a category or group. {hint}")

    def positions(self, items: list[str]) -> Int[np.ndarray, " item"]:
        """For each item that is just a category's name, its position; and -1 for any other."""
        return np.fromiter(map(self._index.get, items, itertools.repeat(-1)), np.intp, len(items))

    def unknown_names(self, items: Iterable[str]) -> Iterator[str]:
        """The names in these items that are neither a category nor a group, in folded form."""
        for item in items:
            name = self._split(fold(item))[1]
            if name and item != MAYBE_NA and not self._knows(name):
                yield from self.unknown_names(item.split(",")) if "," in item else [name]

    def _split(self, name: str) -> tuple[str, str]:
        """A folded item's quantifier and name. With no quantifier it is about "all"."""
        word, _, rest = name.partition(" ")
        quantified = rest and word in ("all", "some", "no", "not") and not self._knows(name)
        return (word, rest) if quantified else ("all", name)

    def _knows(self, name: str) -> bool:
        return name in self._index or name in self._groups

    def _quantified(self, word: str, name: str) -> Meaning:
        if name in self._index:
            bit = 1 << self._index[name]
            if word in ("no", "not"):
                return Meaning(Form.PLAIN, lacks=bit)
            return Meaning(Form.PLAIN, has=bit, draws=1)
        if word == "not":
            raise InputError(
                f"'not {name}' is ambiguous. Write 'no {name}' if no member has the property."
            )
        if word == "no":
            return Meaning(Form.PLAIN, lacks=self._mask(name))
        return Meaning(Form.SOME if word == "some" else Form.GROUP, has=self._mask(name))

    def _mask(self, group: str) -> int:
        """A group's members as a bitmask.

        They are checked only when the group is first used, so that one set of groups can serve
        priors over different categories.
        """
        if group not in self._masks:
            for member in self._groups[group]:
                if fold(member) not in self._index:
                    raise InputError(
                        f"the group {group!r} has the member {member!r}, which is not a category. "
                        + suggestion(member, self.categories)
                    )
            indices = {self._index[fold(member)] for member in self._groups[group]}
            self._masks[group] = sum(1 << index for index in indices)
        return self._masks[group]


def conjunction(items: list[Meaning]) -> Meaning:
    """The meaning of several items that all hold."""
    items = [item for item in items if item.form != Form.NOTHING]
    if len(items) <= 1:
        return items[0] if items else Meaning(Form.NOTHING)
    if any(item.form == Form.SOME for item in items):
        raise InputError(MISPLACED_SOME)
    _, has, lacks, draws = zip(*items, strict=True)
    union = functools.partial(functools.reduce, operator.or_)
    return Meaning(Form.PLAIN, union(has), union(lacks), sum(draws))


MISPLACED_SOME = "'some' can only be a whole conclusion. Name the members that have the property."


@functools.lru_cache(maxsize=16)
def _index(categories: tuple[str, ...]) -> dict[str, int]:
    """Each name's position, under its folded form and also as written, which spares folding."""
    return {form: i for i, name in enumerate(categories) for form in (name, fold(name))}
