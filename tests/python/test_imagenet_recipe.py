import imagenet
import pytest
from replay import assert_equals_torchvision, step


@pytest.fixture(params=["encodings", "photos"])
def packed(request):
    return request.getfixturevalue(request.param)


def test_training_batches_equal_torchvision_given_their_draws(packed):
    loader = imagenet.train_loader(
        packed.path, batch_size=16, drop_last=False, record=True
    )
    steps = [step("RandomResizedCrop", size=224), step("RandomHorizontalFlip")]
    assert_equals_torchvision(loader, packed, steps)


def test_validation_batches_equal_torchvision(packed):
    loader = imagenet.validation_loader(packed.path, batch_size=16, record=True)
    steps = [step("Resize", size=256), step("CenterCrop", size=224)]
    assert_equals_torchvision(loader, packed, steps)
