"""The cases in which Lightning does not resume a loader exactly."""

import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any


def _calling_frame() -> FrameType | None:
    """Lightning's frame, if that has called the loader's method which asks."""
    frame = sys._getframe(3)
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return frame if package in ("lightning", "pytorch_lightning") else None


def check_saving(length: Callable[[], int | None]) -> None:
    if _calling_frame() and length() is None:
        warnings.warn(
            "Lightning takes one batch ahead from a loader that has no length, so "
            "resuming from this checkpoint skips that batch; give the sampler a length, "
            "as in Shuffle(num_samples=10**12)",
            stacklevel=3,
        )


def check_loading() -> None:
    """Lightning miscounts its epochs after two kinds of checkpoint, whatever the loader."""
    frame = _calling_frame()
    loop: Any = frame and frame.f_back and frame.f_back.f_locals.get("self")
    progress: Any = getattr(getattr(loop, "epoch_loop", None), "batch_progress", None)
    if not getattr(progress, "is_last_batch", False):
        return
    is_of_a_step = progress.total.completed < progress.total.processed
    if is_of_a_step and loop.max_steps == -1:
        warnings.warn(
            "this checkpoint is of an epoch's last batch, so Lightning will resume this "
            "run's later checkpoints from the start of their epoch; resume from that "
            "epoch's end instead, or give the Trainer any max_steps, such as 10**12",
            stacklevel=3,
        )
    elif not is_of_a_step and loop.max_steps != -1:
        warnings.warn(
            "with max_steps, Lightning may pass over an epoch after a checkpoint of an "
            "epoch's end; resume from one of every_n_train_steps, or drop max_steps",
            stacklevel=3,
        )
