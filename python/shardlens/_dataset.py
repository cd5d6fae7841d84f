"""Random access to a packed dataset."""

import copy
import json
import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from . import _native
from ._annotations import Boxes, describe_boxes
from ._arguments import (
    Names,
    Path,
    Words,
    as_absolute,
    as_array,
    as_indices,
    as_list,
    as_path,
    pairs,
    words,
)
from ._conditions import describe_conditions
from ._declared import TableOptions
from ._hints import check_keywords, hint, with_hints
from ._preview import Preview
from ._remote import Place, Storage, is_url
from ._tables import Classes, Table, describe_table
from ._tickets import Ticket, Unread
from .errors import DataError, UsageError

Modes = str | Mapping[str, str]

_TRANSFORM = (
    "pass steps to Loader(dataset, transform=...), or run Python transforms in a "
    "torch dataset of your own that reads this one"
)
_KEYWORDS = {
    "cache_dir": "it is called cache",
    "max_cache_size": "it is called cache_size",
    "root": "it is called path",
    "split": "select with Dataset(path).where(split=...)",
    "storage_options": "it is called storage",
    "target_transform": 'change batch["label"] in the training loop',
    "train": 'select with Dataset(path).where(split="train")',
    "transform": _TRANSFORM,
    "transforms": _TRANSFORM,
}
_ATTRIBUTES = {
    "class_to_idx": "classes has the names in the order of their ids",
    "imgs": 'use keys() and column("label")',
    "labels": 'use column("label")',
    "names": "categories(column) has the names in the order of their ids",
    "samples": 'use keys() and column("label")',
    "targets": 'use column("label")',
    "transform": _TRANSFORM,
}


class Dataset:
    """A packed dataset, or a view. It is also a picklable, fork-safe dataset for torch.

    Args:
        path: The dataset's folder or URL, or a list of those and of datasets to read as
            one. The schemes are s3, gs, az, hf, http and https.
        verify: When a sample's bytes are held against their checksums: on their first
            read in this process, on every read, or never.
        io: "mmap", or "pread" where a map is unsafe. "auto" takes "pread" on network
            file systems.
        mode: See `with_mode`.
        cache: For a URL, a folder that keeps what was fetched. Processes can share it.
        cache_size: The most that it holds, such as "200GB". The default is half of the
            room on its disk.
        storage: For a URL, options such as `endpoint`, `profile` or `anonymous`.
    """

    @with_hints(_KEYWORDS)
    def __init__(
        self,
        path: "Path | Sequence[Path | Dataset]",
        *,
        verify: Literal["once", "always", "never"] = "once",
        io: Literal["auto", "mmap", "pread"] = "auto",
        mode: Modes | None = None,
        cache: Path | None = None,
        cache_size: int | str | None = None,
        storage: Storage | None = None,
    ) -> None:
        # How to make the native dataset again, which is what a pickle holds.
        self._recipe: tuple[Any, ...]
        if isinstance(path, Iterable) and not isinstance(path, str | bytes):
            listed = list(path)
            remote: dict[str, Any] = {
                "cache": cache,
                "cache_size": cache_size,
                "storage": storage,
            }
            if not any(map(is_url, listed)) and any(remote.values()):
                raise UsageError(
                    "the list has no URL, and so no use for storage or a cache; drop "
                    "them, or give them to the datasets in it"
                )
            parts = [
                it
                if isinstance(it, Dataset)
                else Dataset(it, verify=verify, io=io, **(remote if is_url(it) else {}))
                for it in listed
            ]
            self._recipe = (_concat, *parts)
        else:
            place = Place.of(path, str(verify), str(io), cache, cache_size, storage)
            self._recipe = (Place.open, place)
        self._native = self._make()
        if mode is not None:
            vars(self).update(vars(copy.copy(self).with_mode(mode)))

    def _make(self) -> _native.Dataset:
        make, *arguments = self._recipe
        native: _native.Dataset = make(*arguments)
        return native

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        """The sample's fields and columns, its `key` and its `index`."""
        return self._native.get(self._position(index))

    def __getitems__(self, indices: Sequence[SupportsIndex]) -> Sequence[Any]:
        """The samples of one batch, as torch's `DataLoader` asks for them."""
        if isinstance(indices, Ticket):
            return Unread(self, indices)
        return [self[index] for index in indices]

    def raw(self, index: SupportsIndex, field: str = "image") -> bytes | None:
        """A field's bytes, undecoded: for a JPEG, those of the original file."""
        return self._native.raw(self._position(index), str(field))

    @property
    def fingerprint(self) -> str:
        """A hash of every stored byte."""
        return self._native.fingerprint()

    @property
    def fields(self) -> dict[str, str]:
        """Each field's name and type."""
        return dict(self._native.fields())

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name and type."""
        return dict(self._native.columns())

    @property
    def classes(self) -> list[str]:
        """The names of the labels, by id."""
        return self._native.classes()

    @property
    def magnifications(self) -> dict[str, float]:
        """The name and the number of each magnification, by id."""
        return dict(self._native.magnifications())

    def categories(self, column: str) -> list[str]:
        """The names of a column's categories, by the id that batches hold."""
        return list(self.counts(column))

    def counts(self, column: str = "label") -> dict[str, int]:
        """Each category's number of samples, in the order of their ids."""
        return dict(self._native.counts(str(column)))

    def column(self, name: str) -> NDArray[Any]:
        """A whole column, as batches hold it."""
        return self._native.column(str(name))

    def sizes(self, field: str = "image") -> NDArray[Any]:
        """Each image's or slide's height and width, or -1. No pixel is read."""
        return self._native.sizes(str(field))

    def keys(self) -> list[str]:
        """Every sample's key. No payload is read."""
        return self._native.keys()

    def with_mode(self, mode: Modes) -> "Dataset":
        """The view that delivers its images, or the fields of a dict, in another mode.

        The modes are "RGB", "L", "RGBA", "LA", "P" for palette indices, and "I;16" and
        "RGB;16" for uint16.
        """
        view = self
        for field, name in (
            mode.items() if isinstance(mode, Mapping) else [(None, mode)]
        ):
            view = view._derive("with_mode", field, str(name))
        return view

    def where(self, **conditions: Any) -> "Dataset":
        """The view of the samples that meet every condition on their columns.

        A condition is a value, None for missing, a collection of those, a `range`, or a
        `slice(low, high)` of numbers that leaves out `high`.
        """
        view = self
        for method, column, arguments in describe_conditions(conditions, self.columns):
            view = view._derive(method, column, *arguments)
        return view

    def having(self, field: str) -> "Dataset":
        """The view of the samples that have a field."""
        return self._derive("having", str(field))

    def pivot(
        self, column: str, on: str, *, drop_incomplete: bool = False
    ) -> "Dataset":
        """A view with one sample for each value of `on`, and fields like `features_20x`.

        A group that lacks a partner is an error, unless `drop_incomplete` is set. Columns
        whose values differ within a group are left out, with a warning.
        """
        view = self._derive("pivot", column, on, drop_incomplete)
        if lost := sorted(self.columns.keys() - {*view.columns, column, "source"}):
            warnings.warn(
                f"pivot leaves out {lost}, which differ within one {on}", stacklevel=2
            )
        return view

    def join(
        self,
        other: "Dataset | Path",
        on: str = "key",
        *,
        prefix: str = "",
        drop_incomplete: bool = False,
    ) -> "Dataset":
        """A view of these samples with the fields and columns of their partners in `other`.

        `on` is "key", a column of both, or "OWN=OTHER". `prefix` starts the other's names.
        A sample without a partner is an error, unless `drop_incomplete` is set.
        """
        other = other if isinstance(other, Dataset) else Dataset(other)
        options = {"on": on, "prefix": prefix, "drop_incomplete": drop_incomplete}
        native, notes = self._native.join(other._native, ("join", options))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self._view(native, (_join, self, other, options))

    def save(
        self, out: Path, *, overwrite: bool = False, shard_size: int | None = None
    ) -> dict[str, Any]:
        """Writes the view as a dataset, without encoding anything again."""
        options = {
            "out": as_path(out),
            "overwrite": overwrite,
            "shard_size": shard_size,
        }
        report: dict[str, Any] = json.loads(
            _native.save(self._native, ("save", options))
        )
        return report

    def subset(self, indices: Iterable[SupportsIndex]) -> "Dataset":
        """The view of the samples at `indices`, in that order, or under a boolean mask."""
        array = as_array(indices)
        if array.dtype == bool:
            if array.shape != (len(self),):
                raise UsageError(f"a mask needs {len(self)} entries, not {array.shape}")
            array = np.flatnonzero(array)
        return self._derive("subset", as_indices(array))

    def split(
        self,
        fractions: Mapping[str, float],
        *,
        by: str | None = None,
        stratify: Names | None = None,
        seed: int = 0,
        save: Path | None = None,
    ) -> dict[str, "Dataset"]:
        """Views that divide the groups of `by`, or else the samples, in `fractions`.

        The result depends on the seed and the groups' names and labels alone. `save`
        writes it as a table for `with_columns`. `stratify` is a column, or several with
        the most important first.
        """
        how = {
            "fractions": pairs("fractions", fractions),
            "by": by,
            "stratify": _listed(stratify),
            "seed": seed,
        }
        return dict(zip(fractions, self._divide("split", how, save), strict=True))

    def kfold(
        self,
        folds: int,
        *,
        by: str | None = None,
        stratify: Names | None = None,
        seed: int = 0,
        save: Path | None = None,
    ) -> list[tuple["Dataset", "Dataset"]]:
        """A (train, validation) pair of views for each fold, divided as by `split`."""
        how = {"folds": folds, "by": by, "stratify": _listed(stratify), "seed": seed}
        views = self._divide("kfold", how, save)
        return list(zip(views[::2], views[1::2], strict=True))

    def with_columns(
        self,
        table: Table,
        on: str | None = None,
        *,
        replace: bool = False,
        classes: Classes | None = None,
        **how: Unpack[TableOptions],
    ) -> "Dataset":
        """A view with the columns of a table, which is read as `pack` reads one.

        The table is a path, a DataFrame, or a dict of sequences. Without `on`, a dict
        has a value for each sample in their order. `classes` fixes the ids of `label`,
        or as a dict those of any columns.

        A column that the dataset has is corrected where the table has a value. With
        `replace` it loses all its own values.
        """
        check_keywords(how, TableOptions.__annotations__, {})
        options = {"table": describe_table(table, on, how, classes), "replace": replace}
        return self._derive_warning("with_columns", ("with_columns", options))

    def patches(
        self,
        size: int,
        *,
        mag: Words | None = None,
        mpp: float | Iterable[float] | None = None,
        stride: int | None = None,
        tissue: float | None = None,
        coords: Path | None = None,
        context: Words | None = None,
        field: str | None = None,
    ) -> "Dataset":
        """The view of the square patches of whole slides. No pixel is read.

        A patch has the columns `slide`, `mag`, `x` and `y`, and those of its slide. `x`
        and `y` are its top left corner in pixels of level 0.

        Args:
            size: A patch's side in pixels.
            mag: One or more magnifications, such as "20x". By default each scan's own.
            mpp: One or more scales in micrometres a pixel, in place of `mag`.
            stride: The step between patches, in their own pixels. By default `size`.
            tissue: The least share of a patch that is tissue. By default 0.5.
            coords: A folder of CLAM's or TRIDENT's coordinate files, to take the patches
                from. Without `mag` and `mpp`, a patch covers what it did there.
            context: Magnifications of further fields, such as `image_5x`, which have the
                same size and centre.
            field: The field that is cut, where several hold slides.
        """
        options = {
            "size": size,
            "mag": words(_listed(mag)),
            "mpp": _listed(mpp),
            "stride": stride,
            "tissue": tissue,
            "coords": None if coords is None else as_absolute(coords),
            "context": words(_listed(context)),
            "field": field,
        }
        return self._derive_warning("patches", ("patches", options))

    def bags(self, by: str) -> "Dataset":
        """A view with one sample for each value of `by`, such as a patient.

        Each array holds the rows of all the group's samples, in their order. Columns
        whose values differ within a group are left out, with a warning.
        """
        return self._derive_warning("bags", str(by))

    def preview(
        self,
        path: Path | None = None,
        *,
        count: int = 24,
        seed: int = 0,
        masks: Names = (),
        boxes: Boxes | None = None,
        points: Names = (),
        patches: "Dataset | None" = None,
    ) -> Preview:
        """A contact sheet of random samples, saved if `path` is given.

        `masks`, `boxes` and `points` name fields, as in a `Loader`. Those that were packed from
        annotation files are drawn anyway.
        A whole slide shows the outline of its tissue, and those of its patches that the
        view `patches` has.
        """
        shown = {
            "masks": as_list(masks),
            "boxes": describe_boxes(boxes),
            "points": as_list(points),
        }
        options = ("preview", {"count": count, "seed": seed, **shown})
        drawn = None if patches is None else open_dataset(patches)
        preview = Preview(self._native.preview(options, drawn))
        if path is not None:
            preview.save(path)
        return preview

    def _derive_warning(self, method: str, *arguments: Any) -> "Dataset":
        native, notes = _call(self, method, *arguments)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return self._view(native, (_pick, 0, self, method, *arguments))

    def _divide(
        self, method: str, how: dict[str, Any], save: Path | None
    ) -> list["Dataset"]:
        natives = _call(self, method, (method, {**how, "save": save and as_path(save)}))
        if note := self._native.leak_warning((method, how)):
            warnings.warn(note, stacklevel=3)
        division = _Division(self, method, how)
        return [
            self._view(native, (_Division.part, division, position))
            for position, native in enumerate(natives)
        ]

    def _derive(self, method: str, *arguments: Any) -> "Dataset":
        native = _call(self, method, *arguments)
        return self._view(native, (_call, self, method, *arguments))

    def _view(self, native: _native.Dataset, recipe: tuple[Any, ...]) -> "Dataset":
        view = copy.copy(self)
        view._native, view._recipe = native, recipe
        return view

    def _position(self, index: SupportsIndex) -> int:
        if not hasattr(index, "__index__"):
            raise TypeError(
                f"a sample's index is an int, not {index!r}; subset() takes several "
                "samples, where() selects by value, and column() reads a column"
            )
        position, count = operator.index(index), len(self)
        if not -count <= position < count:
            raise IndexError(
                f"index {position} is out of range: the dataset has {count} samples"
            )
        return position % count

    def _hashes(self) -> tuple[str, str]:
        return self.fingerprint, self._native.identity()

    def __copy__(self) -> "Dataset":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self._hashes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._native = self._make()
        if self._hashes() != state["_native"]:
            raise DataError(
                f"{self._recipe[1:]} has been replaced since it was pickled; open it again"
            )

    if not TYPE_CHECKING:  # They would make every name a valid attribute.

        def __getattr__(self, name: str) -> object:
            way = hint(name, (), _ATTRIBUTES)
            raise AttributeError(
                f"{type(self).__name__} has no attribute {name!r}{way}"
            )

        def __setattr__(self, name: str, value: object) -> None:
            # A subclass may well run a transform of its own.
            if name == "transform" and type(self) is Dataset:
                raise AttributeError(f"a Dataset runs no transform; {_TRANSFORM}")
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        names = f"fields {list(self.fields)}, columns {list(self.columns)}"
        return f"<Dataset: {len(self)} samples, {names}>"


class _Division:
    """What the parts of one split share, so that unpickling them divides once."""

    def __init__(self, parent: Dataset, method: str, how: dict[str, Any]) -> None:
        self._arguments = parent, method, how
        self._parts: list[_native.Dataset] = []

    def part(self, position: int) -> _native.Dataset:
        parent, method, how = self._arguments
        self._parts = self._parts or _call(parent, method, (method, how))
        return self._parts[position]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Division, self._arguments

    def __repr__(self) -> str:
        return repr(self._arguments[0])


def open_dataset(dataset: Dataset | Path) -> _native.Dataset:
    return (dataset if isinstance(dataset, Dataset) else Dataset(dataset))._native


def _listed(values: Any) -> list[Any]:
    return [] if values is None else as_list(values)


def _concat(*parts: Dataset) -> _native.Dataset:
    return _native.Dataset.concat([part._native for part in parts])


def _join(own: Dataset, other: Dataset, options: dict[str, Any]) -> _native.Dataset:
    return own._native.join(other._native, ("join", options))[0]


def _call(parent: Dataset, method: str, *arguments: Any) -> Any:
    return getattr(parent._native, method)(*arguments)


def _pick(position: int, parent: Dataset, method: str, *arguments: Any) -> Any:
    return _call(parent, method, *arguments)[position]
