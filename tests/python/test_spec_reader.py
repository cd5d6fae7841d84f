"""format-spec.md says enough to read a dataset."""

import numpy as np
import pytest
import shardlens as sl
import spec_reader as spec
from pictures import write_picture
from PIL import Image


def codecs(reader, field=0):
    return {form[0] for form in reader.catalogue.lists(f"field.{field}.forms")}


@pytest.mark.parametrize(
    "codec, stored",
    [(None, {spec.JPEG, spec.SEEKABLE, spec.PACKED}), ("raw", {spec.RAW})],
)
def test_images_are_read_from_the_spec_alone(tmp_path, codec, stored):
    source, out = tmp_path / "source", tmp_path / "out"
    write_picture(source / "RGB/plain.jpg", progressive=True)
    write_picture(source / "RGB/seekable.jpg", (640, 480))
    write_picture(source / "L/grey.jpg", mode="L")
    ramp = np.add.outer(np.arange(150), 3 * np.arange(270))
    colours = Image.fromarray(
        np.dstack([ramp * k for k in (1, 2, 3, 5)]).astype(np.uint8)
    )
    pictures = {mode: colours.convert(mode) for mode in ("RGB", "RGBA", "L", "LA")}
    pictures["P"] = pictures["RGB"].convert("P")
    pictures["I;16"] = Image.fromarray((ramp * 61).astype(np.uint16))
    for mode, picture in pictures.items():
        (source / mode).mkdir(exist_ok=True)
        picture.save(source / mode / "ramp.png")
    # Ramps stay with zstd. Noise of every strength is bit-packed, with either predictor.
    noise = np.random.default_rng(0).normal(size=(150, 270, 3))
    for name, base in {"above": np.arange(270) * 97, "gradient": ramp**2 // 16}.items():
        pixels = base[..., None] + noise * np.geomspace(0.1, 99, 270)[:, None]
        picture = Image.fromarray(pixels.astype(np.int64).astype(np.uint8))
        picture.save(source / f"RGB/{name}.png")
    sl.pack(source, out, codec=codec, shard_size=2000)

    reader, dataset = spec.Reader(out), sl.Dataset(out)
    assert codecs(reader) == stored
    assert reader.fingerprint == dataset.fingerprint
    assert reader.names["label"] == dataset.classes
    assert [sample["key"] for sample in reader.samples] == dataset.keys()
    for index, sample in enumerate(reader.samples):
        mode, pixels = sample["label"], sample["image"]
        expected = dataset.with_mode(mode)[index]
        assert mode == dataset.classes[expected["label"]]
        pixels = pixels[..., -1:] if mode == "P" else pixels
        np.testing.assert_array_equal(
            pixels, np.atleast_3d(expected["image"]), strict=True
        )


def write_mixture(out, count):
    generator, samples = np.random.default_rng(0), []
    with sl.Writer(
        out, fields={"note": "text"}, compress="packed", shard_size=90_000
    ) as writer:
        for number in range(count):
            sample = {
                "plain": generator.random((number + 1, 3)).astype(np.float16),
                "packed": generator.integers(0, 9, (number, 2000)).astype(np.int32),
                "note": "é" * number,
                "blob": generator.bytes(7 * number),
                "label": "cab"[number % 3],
                "tags": ["x", "y", "z"][: (number + 1) % 4],
                "id": 5 - number**9,
                "score": number / -7,
            }
            if number % 5 == 4:
                del sample["plain"], sample["score"]
            writer.add(f"sample-{number}", **sample)
            samples.append({"key": f"sample-{number}", **sample})
    return samples


def test_arrays_text_and_columns_are_read_from_the_spec_alone(tmp_path):
    written = write_mixture(tmp_path, 40)
    reader, dataset = spec.Reader(tmp_path), sl.Dataset(tmp_path)
    fields = list(dataset.fields)
    assert codecs(reader, fields.index("plain")) == {spec.RAW}
    assert spec.SHUFFLED in codecs(reader, fields.index("packed"))
    np.testing.assert_equal(reader.samples, written)
    for index, sample in enumerate(reader.samples):
        expected = dataset[index]
        assert reader.names["label"][expected["label"]] == sample["label"]
        for name in sample.keys() - {"label", "tags"}:
            np.testing.assert_equal(sample[name], expected[name])


def test_the_checksums_of_the_spec_cover_every_byte(tmp_path):
    with sl.Writer(tmp_path) as writer:
        for number in range(2):
            writer.add(number, values=np.arange(3, dtype=np.uint8), label="a")
    assert len(spec.Reader(tmp_path).samples) == 2
    for file in tmp_path.iterdir():
        file.chmod(0o644)
        with file.open("r+b", buffering=0) as stream:
            for offset, byte in enumerate(file.read_bytes()):
                stream.seek(offset)
                stream.write(bytes([byte ^ 1]))
                with pytest.raises(ValueError, match="wrong"):
                    spec.Reader(tmp_path)
                stream.seek(offset)
                stream.write(bytes([byte]))
