"""Small images whose pixels say which sample they are."""

import io

import numpy as np
from PIL import Image


def pixels(number):
    return np.random.default_rng(number).integers(0, 256, (6, 8, 3), np.uint8)


def png(number):
    file = io.BytesIO()
    Image.fromarray(pixels(number)).save(file, "PNG")
    return file.getvalue()


def holds(dataset, numbers, field="image"):
    found = [dataset[index][field] for index in range(len(dataset))]
    return np.array_equal(found, [pixels(number) for number in numbers])


def keys(dataset):
    return [dataset[index]["key"] for index in range(len(dataset))]
