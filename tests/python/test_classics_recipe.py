import classics
import shardlens as sl
import torch
from classic_files import write_cifar10
from PIL import Image
from replay import replay, step
from torchvision.transforms import functional as F


def test_cifar_batches_equal_torchvision_given_their_draws(tmp_path):
    sl.pack(write_cifar10(tmp_path / "source"), tmp_path / "packed")
    loader = classics.cifar_loader(tmp_path / "packed", record=True, device="cpu")
    (batch,) = loader
    assert batch["key"] != sorted(batch["key"])
    assert sorted(batch["key"]) == [
        f"data_batch_{file}/{row}" for file in range(1, 6) for row in range(3)
    ]

    steps = [step("RandomCrop", size=32, padding=4), step("RandomHorizontalFlip")]
    for row, index in enumerate(batch["index"]):
        picture = Image.fromarray(loader.dataset[index]["image"])
        pixels = torch.tensor(replay(picture, steps, batch["draws"][row]["image"]))
        expected = F.normalize(pixels / 255, classics.MEAN, classics.STD)
        assert torch.equal(batch["image"][row], expected)
