"""The options of `pack`.

Do not edit: `make declarations` writes this file from tools/cli/src/pack_options.rs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ._arguments import (
    Names,
    Path,
    Words,
    as_path,
    as_paths,
    by_field,
    dtype_name,
    each_pair,
    listed_pairs,
    pairs,
    texts,
    words,
)


class ReadingOptions(TypedDict, total=False):
    # How paths become samples, as in '{mag}/*/{id:int}_{field}.npy' [default: recognised]
    pattern: Words | None
    # A field and the paths of its files, as in 'mask=masks/{id}.png'. Fields are joined by the
    # placeholders that they share, and each file of the first is a sample
    fields: Mapping[str, Names] | None
    # Read the source as this layout, such as class-folders [default: recognised]
    layout: str | None
    # Boxes, labels and keypoints: COCO's JSON, YOLO's YAML, or a folder of YOLO's or VOC's files
    # [default: those in the source]
    annotations: Path | Iterable[Path] | None
    # Make columns of these values in each sample's JSON; a.b is b within a
    json_columns: Words | None
    # Allow samples to lack this field's file
    optional: Words | None
    # Which set has MNIST's file names: mnist, fashion-mnist or kmnist [default: numbered classes]
    name: str | None
    # One of EMNIST's sets: byclass, bymerge, balanced, letters, digits or mnist [default: all]
    subset: str | None
    # Turn EMNIST's images, which are published transposed
    upright: bool
    # Where the paths of a list start [default: beside the list]
    root: Path | None


class StorageOptions(TypedDict, total=False):
    # Replace a dataset at OUT, once the new one is complete
    overwrite: bool
    # The size at which a shard ends [default: 536870912]
    shard_size: int | None
    # How images are stored without loss: auto (JPEG as it is, others as tiles) or raw
    codec: str | Mapping[str, str] | None
    # LOSSY: shrink images whose longer side exceeds N; a shrunk JPEG is stored at quality 95
    max_side: int | Mapping[str, int] | None
    # LOSSY: encode images as JPEG at this quality, 1 to 100, unless they have alpha or 16 bits
    jpeg_quality: int | Mapping[str, int] | None
    # Keep what decodes of a JPEG or PNG file that is cut short
    allow_truncated: bool
    # Turn images upright by their EXIF tag; a turned JPEG is stored as lossless tiles
    apply_exif: bool
    # Rewrite progressive JPEG files as baseline ones, which load faster and have the same pixels
    baseline_jpeg: bool
    # Convert floating-point arrays: f16, bf16, f32 or f64
    cast: object
    # Make any other shape of this field a bad file
    shape: Mapping[str, Sequence[int]] | None
    # Drop the first axis of this array field where it is 1, as in (1, patches, channels)
    squeeze: Words | None
    # Store this array field with byte shuffling and zstd
    compress: Words | None
    # Also store this grid pooled to SIDE x SIDE, which loaders then read
    pool: Mapping[str, int] | None
    # Store pooled grids alone, and lose the full ones
    pool_only: bool
    # This pooled field is (h*h, channels), not (channels, h*h)
    token_first: Words | None
    # The magnifications, in the order of their ids
    mags: Iterable[str | float] | None
    # The labels, in the order of their ids
    classes: Iterable[object] | None


class TableOptions(TypedDict, total=False):
    # Rename a column of the table
    rename: Mapping[str, Names] | None
    # State a column's type: category, set, integer or float
    types: Mapping[str, str] | None
    # Make one multi-label column of several 0/1 columns
    sets: Mapping[str, Sequence[str]] | None
    # Add only these columns
    columns: Words | None
    # Read this word as a missing value too
    na: Words | None
    # What stands between the labels of a multi-label cell [default: |]
    set_separator: str | None
    # The names of the columns of a table without a header; an empty name leaves one out
    column_names: Iterable[str | float] | None
    # What stands between the cells, such as ' ' or '\t' [default: recognised]
    delimiter: str | None
    # The sheet of an .xlsx file [default: the first]
    sheet: str | None


# How the options that can be written in several ways reach the library.
PLAIN: dict[str, Callable[[str, Any], Any]] = {
    "pattern": lambda name, value: words(value),
    "fields": lambda name, value: each_pair(name, value),
    "annotations": lambda name, value: as_paths(value),
    "json_columns": lambda name, value: words(value),
    "optional": lambda name, value: words(value),
    "root": lambda name, value: as_path(value),
    "codec": lambda name, value: by_field(value),
    "max_side": lambda name, value: by_field(value),
    "jpeg_quality": lambda name, value: by_field(value),
    "cast": lambda name, value: dtype_name(value),
    "shape": lambda name, value: listed_pairs(name, value),
    "squeeze": lambda name, value: words(value),
    "compress": lambda name, value: words(value),
    "pool": lambda name, value: pairs(name, value),
    "token_first": lambda name, value: words(value),
    "mags": lambda name, value: texts(value),
    "classes": lambda name, value: texts(value),
    "rename": lambda name, value: each_pair(name, value),
    "types": lambda name, value: pairs(name, value),
    "sets": lambda name, value: pairs(name, value),
    "columns": lambda name, value: words(value),
    "na": lambda name, value: words(value),
    "column_names": lambda name, value: texts(value),
}
