"""The pretrained model of the training tests."""

import pytest
import timm
from huggingface_hub import hf_hub_download

NAME = "resnet18.a1_in1k"


def download():
    """Fetches the weights apart from loading them, so that nothing else can skip."""
    repository = timm.get_pretrained_cfg(NAME).hf_hub_id
    try:
        hf_hub_download(repository, "model.safetensors")
    except OSError as error:
        pytest.skip(f"{repository} could not be downloaded: {error}")
