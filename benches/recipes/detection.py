"""DETR's and Detectron2's multi-scale training from 640×480: a flip and a resize, to float32."""

import json
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benches import floats, mosaics
from benches.recipe import THREADS, BenchmarkError, Contender, Contest, Pass, Recipe

BATCH_SIZE = 8
SIZE = WIDTH, HEIGHT = 640, 480
SIDES, MAX_SIDE = list(range(480, 801, 32)), 1333
KEYS = [f"{n}.jpg" for n in range(1600)]
# As many as an image of COCO has on average.
BOXES = 7
EPOCHS = 3
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ANNOTATIONS = "annotations.json"


def lay_out(pictures: list[Path], folder: Path) -> str:
    generator = random.Random(0)
    document = {
        "images": [
            {"id": n, "file_name": key, "width": WIDTH, "height": HEIGHT}
            for n, key in enumerate(KEYS)
        ],
        "annotations": [
            {
                "image_id": n // BOXES,
                "category_id": 1,
                "bbox": [generator.uniform(9, 230) for _ in range(4)],
            }
            for n in range(BOXES * len(KEYS))
        ],
        "categories": [{"id": 1, "name": "thing"}],
    }
    (folder / ANNOTATIONS).write_text(json.dumps(document))
    return f"{mosaics.repeat(pictures, SIZE, folder / 'files', KEYS)}, with {BOXES} boxes each"


def count(images: Any, boxes: Any) -> int:
    if any(len(own) != BOXES for own in boxes) or any(
        it.shape[1] not in SIDES and it.shape[1] + 1 not in SIDES for it in images
    ):
        raise BenchmarkError("an image has another size, or has lost boxes")
    return sum(floats.count(image[None], (3, *image.shape[1:])) for image in images)


def steps(module: Any) -> list[Any]:
    return [module.RandomHorizontalFlip(), module.RandomShortestSize(SIDES, MAX_SIDE)]


def shardlens_loader(folder: Path) -> Pass:
    import shardlens as sl
    from shardlens import transforms as T

    sl.pack(
        folder / "files",
        folder / "files.shards",
        annotations=folder / ANNOTATIONS,
        overwrite=True,
    )
    loader = sl.Loader(
        sl.Dataset(folder / "files.shards"),
        BATCH_SIZE,
        shuffle=True,
        transform=[*steps(T), T.SanitizeBoundingBoxes(), T.Normalize(MEAN, DEVIATION)],
        boxes={"boxes": "xyxy"},
        collate={"image": "list"},
        num_threads=THREADS,
    )
    return lambda: sum(
        count(it["image"], it["boxes"]) for _ in range(EPOCHS) for it in loader
    )


@dataclass
class Files:
    root: Path
    boxes: Any
    transform: Any
    with_pillow: bool

    def __len__(self) -> int:
        return len(KEYS)

    def __getitem__(self, index: int) -> Any:
        import torch
        from PIL import Image
        from torchvision import io, tv_tensors

        path = self.root / KEYS[index]
        image = (
            Image.open(path)
            if self.with_pillow
            else tv_tensors.Image(io.decode_image(path, mode="RGB"))
        )
        boxes = tv_tensors.BoundingBoxes(
            self.boxes[index], format="XYXY", canvas_size=SIZE[::-1]
        )
        image, target = self.transform(
            image, {"boxes": boxes, "labels": torch.ones(BOXES, dtype=torch.int64)}
        )
        # Small arrays are quicker to pickle than tensors are to share.
        return image, target["boxes"].numpy(), target["labels"].numpy()


def transposed(samples: list[Any]) -> Any:
    return tuple(zip(*samples, strict=True))


def torch_loader(with_pillow: bool, folder: Path) -> Pass:
    import torch
    from torch.utils.data import DataLoader
    from torchvision.ops import box_convert
    from torchvision.transforms import v2

    stored = [
        it["bbox"]
        for it in json.loads((folder / ANNOTATIONS).read_text())["annotations"]
    ]
    boxes = box_convert(torch.tensor(stored), "xywh", "xyxy").view(-1, BOXES, 4)
    last = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, DEVIATION, inplace=True),
        v2.ToPureTensor(),
    ]
    transform = v2.Compose([*steps(v2), v2.SanitizeBoundingBoxes(), *last])
    dataset: Any = Files(folder / "files", boxes, transform, with_pillow)
    loader = DataLoader(
        dataset,
        BATCH_SIZE,
        shuffle=True,
        collate_fn=transposed,
        num_workers=THREADS,
        persistent_workers=True,
    )
    return lambda: sum(count(images, boxes) for images, boxes, _ in loader)


CONTENDERS = (
    Contender(
        "shardlens",
        "shardlens",
        shardlens_loader,
        "files.shards",
        ("shardlens",),
        samples=EPOCHS * len(KEYS),
        is_new=True,
    ),
    Contender(
        "v2",
        "torch DataLoader, torchvision v2 on tensors",
        partial(torch_loader, False),
        "files",
        ("torch", "torchvision"),
        target=2,
    ),
    Contender(
        "pillow",
        "torch DataLoader, torchvision v2 on Pillow",
        partial(torch_loader, True),
        "files",
        ("torch", "torchvision", "pillow"),
        target=2,
    ),
)
RECIPE = Recipe(lay_out, (Contest("Detection", len(KEYS), CONTENDERS),))
