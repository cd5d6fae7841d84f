"""Steps and options are declared once, and nothing that is given goes unread."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from shardlens import _native
from shardlens import transforms as T


def test_the_written_python_is_current():
    tool = runpy.run_path(
        str(Path(__file__).parents[2] / "tools/declarations/generate.py")
    )
    for path, source in tool["sources"]().items():
        assert path.read_text() == source, "run `make declarations`"


def test_an_attribute_that_would_do_nothing_is_refused(small):
    step = T.RandomHorizontalFlip()
    step.probability = 1
    with pytest.raises(sl.UsageError, match="probability would have no effect"):
        sl.Loader(small.dataset, transform=step)


def test_the_bindings_refuse_an_option_that_they_do_not_read(small, tmp_path):
    options = {
        "source": [str(small.source)],
        "out": str(tmp_path / "out"),
        "max_sides": 3,
    }
    with pytest.raises(sl.UsageError, match="max_sides would have no effect"):
        _native.pack(
            ("pack", options | dict.fromkeys(["skip_bad", "append", "dry_run"], False))
        )
    assert not (tmp_path / "out").exists()


def test_steps_that_the_first_release_pickled_still_load(small):
    stored = (Path(__file__).parents[1] / "golden/steps.pickle").read_bytes()
    steps = T.Compose(
        [
            T.RandomApply([T.RandomAffine(10), T.JPEG(50), T.GaussianBlur(3)]),
            T.RandomResizedCrop(8),
            T.RandAugment(),
            T.ColorJitter(0.3),
            T.Normalize(0.5, 0.5),
            T.RandomErasing(value="random"),
        ]
    )
    np.testing.assert_equal(
        *(
            list(sl.Loader(small.dataset, 6, transform=it))
            for it in (pickle.loads(stored), steps)
        )
    )
