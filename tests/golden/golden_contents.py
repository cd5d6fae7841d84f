"""A dataset's samples as JSON, in which arrays are hashes and categories are names."""

import hashlib
import math

import numpy as np

MISSING_INTEGER = -(2**63)

# An image is described in the mode that its key ends in, so that no stored bit is left out.
MODES = {"alpha": "RGBA", "grey-alpha": "LA", "deep": "I;16", "palette": "P"}


def mode_of(key):
    return MODES.get(key.rpartition("/")[2].partition(".")[0])


def describe_value(value):
    if isinstance(value, np.ndarray):
        digest = hashlib.sha256(value.tobytes()).hexdigest()[:12]
        return f"{value.dtype}{list(value.shape)} {digest}"
    return value.hex() if isinstance(value, bytes) else value


def describe_cell(kind, value, names):
    if kind == "category":
        return None if value < 0 else names[value]
    if kind == "set":
        is_missing = np.isnan(value).any()
        return None if is_missing else sorted(names[at] for at in np.flatnonzero(value))
    return None if value == MISSING_INTEGER or math.isnan(value) else value.item()


def describe_samples(dataset):
    samples = {}
    for index, key in enumerate(dataset.keys()):
        mode = mode_of(key)
        sample = (dataset.with_mode(mode) if mode else dataset)[index]
        samples[key] = {name: describe_value(sample[name]) for name in dataset.fields}
    for name, kind in dataset.columns.items():
        names = list(dataset.counts(name)) if kind in ("category", "set") else None
        for sample, value in zip(samples.values(), dataset.column(name), strict=True):
            sample[name] = describe_cell(kind, value, names)
    return samples


def describe_tables(dataset):
    named = [name for name, it in dataset.columns.items() if it in ("category", "set")]
    return {
        "fingerprint": dataset.fingerprint,
        "fields": dataset.fields,
        "columns": dataset.columns,
        "keys": dataset.keys(),
        "counts": {name: [*map(list, dataset.counts(name).items())] for name in named},
    }
