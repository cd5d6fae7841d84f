"""CLIP's pairs: open_clip's own transform on the images, and its tokeniser on the captions.

The dataset has the fields `image` and `text`, as `shardlens pack` makes of images with a
.txt file beside each. `options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import open_clip
import shardlens as sl


def clip_loader(path: str | Path, **options: Any) -> sl.Loader:
    """Gives (images, tokens): N x 3 x 224 x 224 floats, and N x 77 ids."""
    tokenizer = open_clip.SimpleTokenizer()

    def tokenize(batch: dict[str, Any]) -> dict[str, Any]:
        return {**batch, "tokens": tokenizer(batch["text"])}

    options = {"batch_size": 128, "shuffle": True, "device": "cpu", **options}
    return sl.Loader(
        sl.Dataset(path),
        # Every step of it is native, so only the tokeniser runs in Python.
        transform=open_clip.image_transform(224, is_train=True),
        map_batch=tokenize,
        output=("image", "tokens"),
        **options,
    )
