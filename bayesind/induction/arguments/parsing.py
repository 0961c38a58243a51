"""Looking up the names in arguments, which turns their text into bitmasks."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int, UInt64
from numpy.typing import ArrayLike

from bayesind.errors import InputError, listing, suggestion
from bayesind.induction import sets
from bayesind.induction.arguments.text import (
    ArgumentSource,
    ArgumentText,
    check_count,
    read_arguments,
)
from bayesind.induction.arguments.vocabulary import (
    MISPLACED_SOME,
    Form,
    Groups,
    Meaning,
    Members,
    UnknownNameError,
    Vocabulary,
    read_groups,
)
from bayesind.induction.outliers import TOO_MANY, Doubted, Written
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import MOST_DRAWS
from bayesind.tables import fold

FEW_ITEMS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Arguments:
    """Arguments whose names have been looked up. Build them with `parse` or `from_masks`."""

    categories: tuple[str, ...]
    premises: Queries
    written: Written
    conclusions: Queries
    """Each different conclusion once. For a group, `has` is its members."""
    forms: Int[np.ndarray, " conclusion"]
    """The `Form` of each of `conclusions`."""
    conclusion: Int[np.ndarray, " argument"]
    """Each argument's position in `conclusions`."""
    groups: Members = field(default_factory=dict)
    """The groups that they were parsed with, which a baseline's coverage needs."""

    @classmethod
    def parse(
        cls, categories: Iterable[str], arguments: ArgumentSource, groups: Groups | None = None
    ) -> "Arguments":
        """Parse anything that `evaluate` takes, once, so that it can be evaluated many times."""
        vocabulary = Vocabulary(sets.check_categories(categories), read_groups(groups))
        return parse(read_arguments(arguments), vocabulary)

    @classmethod
    def from_masks(
        cls, categories: Iterable[str], has: ArrayLike, lacks: ArrayLike, conclusion: ArrayLike
    ) -> "Arguments":
        """From one integer per argument in each array, in which bit i is `categories[i]`.

        `has` and `lacks` are the positive and negative premises; the conclusion is that all of its
        categories have the property. A single number serves every argument.
        """
        names = sets.check_categories(categories, ordered=True)
        if len(names) > 63:
            raise InputError(f"Masks hold 63 categories, not {len(names)}. Give arguments by name.")
        given = {"has": has, "lacks": lacks, "conclusion": conclusion}
        masks = [_check_masks(name, values, len(names)) for name, values in given.items()]
        if len({len(array) for array in masks} - {1}) > 1:
            lengths = ", ".join(str(len(array)) for array in masks)
            raise InputError(f"has, lacks and conclusion have the lengths {lengths}. Match them.")
        has, lacks, conclusion = np.broadcast_arrays(*masks)
        index, distinct = pd.factorize(conclusion, size_hint=64)
        if not distinct.all():
            raise InputError(f"conclusion[{np.argmin(conclusion)}] is 0. Set at least one bit.")
        premises = Queries.of(has[:, None], lacks[:, None], np.bitwise_count(has).astype(np.int32))
        conclusions = Queries.of(distinct[:, None], np.zeros_like(distinct)[:, None])
        return cls(
            names,
            premises,
            Written.each_once(premises),
            conclusions,
            np.full(len(distinct), Form.PLAIN),
            index,
        )

    def __len__(self) -> int:
        return len(self.conclusion)

    def __getitem__(self, rows: int | ArrayLike | slice) -> "Arguments":
        rows = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        return replace(
            self,
            premises=self.premises[rows],
            written=self.written[rows],
            conclusion=self.conclusion[rows],
        )

    def __repr__(self) -> str:
        return f"<{len(self):,} arguments over {len(self.categories):,} categories>"

    def over(self, categories: tuple[str, ...]) -> "Arguments":
        """The same arguments, with their bits rearranged for a prior that has these categories."""
        if categories == self.categories:
            return self
        index = {fold(name): position for position, name in enumerate(categories)}
        for name in self.categories:
            if fold(name) not in index:
                raise InputError(f"The prior has no category {name!r}. {suggestion(name, index)}")

        premises, items, conclusions = (
            queries.over(self.categories, categories)
            for queries in (self.premises, self.written.items, self.conclusions)
        )
        written = replace(self.written, items=items)
        return Arguments(
            categories, premises, written, conclusions, self.forms, self.conclusion, self.groups
        )

    def certain(self, outliers: float) -> Queries:
        """The premises that cannot be wrong."""
        return replace(self.premises, has=self.doubted().certain) if outliers else self.premises

    def doubted(self) -> Doubted:
        """The premises that may be outliers."""
        if (found := Doubted.of(self.written)) is None:
            longest = self.premises.draws.argmax()
            raise InputError(f"{TOO_MANY} Argument {longest + 1:,} has the most premises.")
        return found


def parse(text: ArgumentText, vocabulary: Vocabulary) -> Arguments:
    def conclusion(text: str) -> Meaning:
        meaning = vocabulary.meaning(text)
        if meaning.form == Form.NOTHING:
            raise InputError("the conclusion is empty. Name a category or a group.")
        return meaning

    try:
        premises = parse_premises(text.premises, vocabulary, text.place)
        index, forms, conclusions = _interpret(text.conclusions, conclusion, vocabulary, text.place)
    except UnknownNameError as error:
        raise with_unknown_names(error, vocabulary, text.premises, text.conclusions) from None
    return Arguments(vocabulary.categories, *premises, conclusions, forms, index, vocabulary.groups)


def with_unknown_names(error: InputError, vocabulary: Vocabulary, *texts: pa.Array) -> InputError:
    """The error about one unknown name, with all the others too, so that one edit mends them."""
    items = (pc.split_pattern(text, ";").values.unique().to_pylist() for text in texts)
    names = dict.fromkeys(vocabulary.unknown_names(itertools.chain(*items)))
    if len(names) > 1:
        error.args = (f"{error} {len(names):,} names are unknown: {listing(names, most=48)}.",)
    return error


def parse_premises(
    text: pa.Array, vocabulary: Vocabulary, place: Callable[[int], str]
) -> tuple[Queries, Written]:
    """A query for each string of premises, and its items. `place` says where a row is."""

    def premise(item: str) -> Meaning:
        meaning = vocabulary.meaning(item)
        if meaning.form == Form.SOME:
            raise InputError(MISPLACED_SOME)
        return meaning

    def place_item(item: int) -> str:
        return place(int(np.searchsorted(offsets, item, side="right")) - 1)

    if not vocabulary.has_commas:  # no name holds a comma, so every comma separates two items
        text = pc.replace_substring(text, ",", ";")
    lists = pc.split_pattern(text, ";")
    offsets = lists.offsets.to_numpy()
    index, _, items = _interpret(
        pc.ascii_trim_whitespace(lists.values), premise, vocabulary, place_item
    )
    written = Written(items, index, offsets[:-1], offsets[1:])
    if not len(text):
        return items, written
    has, lacks = (_unions(some, index, offsets) for some in (items.has, items.lacks))
    premises = Queries.of(has, lacks, np.add.reduceat(items.draws[index], offsets[:-1]))
    if premises.most_draws > MOST_DRAWS:
        where = place(int(premises.draws.argmax()))
        raise InputError(f"{where} has over {MOST_DRAWS:,} premises. Name a group instead.")
    return premises, written


def _interpret(
    text: pa.Array,
    meaning: Callable[[str], Meaning],
    vocabulary: Vocabulary,
    place: Callable[[int], str],
) -> tuple[np.ndarray, np.ndarray, Queries]:
    """Work out the meaning of each different string, once however often it occurs.

    The result is each string's position among the different ones, and their forms and queries.
    """
    encoded = text.dictionary_encode()
    index, items = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    # Most items are a category's plain name. Where there are many, those are looked up together.
    plain = vocabulary.positions(items) if len(items) > FEW_ITEMS else None
    rows = range(len(items)) if plain is None else np.flatnonzero(plain < 0).tolist()
    meanings: list[Meaning] = []
    try:
        meanings.extend(meaning(items[row]) for row in rows)
    except InputError as error:
        where = place(int(np.argmax(index == rows[len(meanings)])))
        raise type(error)(f"{where}: {error}") from None
    forms, has, lacks, draws = zip(*meanings, strict=True) if meanings else ((),) * 4
    n = len(vocabulary.categories)
    packed = sets.from_integers(has, n), sets.from_integers(lacks, n)
    columns: list[Any] = [np.fromiter(forms, int), *packed, np.array(draws, np.int32)]
    if plain is not None:
        named, ones = sets.singletons(plain.clip(0), n), np.ones(len(items), np.int32)
        others, columns = columns, [ones * int(Form.PLAIN), named, np.zeros_like(named), ones]
        for whole, own in zip(columns, others, strict=True):
            whole[rows] = own
    return index, columns[0], Queries.of(*columns[1:])


def _unions(
    items: sets.Sets, index: np.ndarray, offsets: np.ndarray
) -> UInt64[np.ndarray, "row word"]:
    """For each row, the union of the items `index[offsets[row] : offsets[row + 1]]`."""
    if items.shape[1] == 1:
        return np.bitwise_or.reduceat(items[:, 0][index], offsets[:-1])[:, None]
    unions = np.zeros((len(offsets) - 1, items.shape[1]), np.uint64)
    # Only the nonzero words of an item are visited, and a single category has just one.
    item, word = np.divmod(np.flatnonzero(items != 0), items.shape[1])
    counts = np.bincount(item, minlength=len(items))
    use, entry = sets.expand(counts, index)
    row = np.repeat(np.arange(len(unions)), np.diff(offsets))[use]
    np.bitwise_or.at(unions.ravel(), row * items.shape[1] + word[entry], items[item, word][entry])
    return unions


def _check_masks(name: str, values: ArrayLike, n: int) -> np.ndarray:
    try:
        masks = np.atleast_1d(values)
    except ValueError:
        raise InputError(f"{name} must be a flat list of integer bitmasks.") from None
    check_count(len(masks))
    if masks.ndim != 1 or (masks.size and masks.dtype.kind not in "iu"):
        raise InputError(f"{name} must be one integer bitmask per argument, not {masks.dtype}.")
    if masks.size and (masks.min() < 0 or int(masks.max()) >> n):
        row = np.argmax((masks < 0) | (masks > 2**n - 1))
        raise InputError(f"{name}[{row}] is {masks[row]}. Over {n} categories use 0 to {2**n - 1}.")
    return masks.astype(np.uint64)
