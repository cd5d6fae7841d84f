"""Array files, written by the real libraries, pack to the values that those read."""

import io
import os
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.torch
import shardlens as sl
import torch

NUMBERS = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
BLOCK = np.random.default_rng(0).uniform(0, 100, (3, 4, 5)).astype("f4")
PLAIN = {
    **{code: (BLOCK * (BLOCK > 30)).astype(code) for code in NUMBERS},
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 7), "f4"),
    "long": np.arange(70_000, dtype="i4"),
}
ARRAYS = {
    **PLAIN,
    "fortran": np.asfortranarray(BLOCK),
    "big": BLOCK.astype(">f2"),
    "big_fortran": np.asfortranarray(BLOCK.astype(">i8")),
}
TENSORS = {
    **{name: torch.from_numpy(array) for name, array in PLAIN.items()},
    "bf16": torch.tensor(BLOCK).bfloat16(),
}
VIEWS = {
    "parameter": torch.nn.Parameter(torch.tensor(BLOCK)),
    "permuted": torch.tensor(BLOCK).permute(2, 0, 1),
    "sliced": torch.tensor(BLOCK)[1:, ::2, 1:4],
    "expanded": torch.tensor(BLOCK)[2, :, 3:4].expand(2, 4, 6),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


def pack(path):
    out = path.parent.with_name("packed")
    sl.pack(path.parent, out, pattern="{name}" + path.suffix)
    return sl.Dataset(out)


def assert_holds(path, fields):
    dataset = pack(path)
    for name, expected in fields.items():
        if isinstance(expected, torch.Tensor):
            is_bf16 = expected.dtype == torch.bfloat16
            expected = (expected.float() if is_bf16 else expected).detach().numpy()
        expected = expected.astype(expected.dtype.newbyteorder("<"))
        np.testing.assert_array_equal(dataset[0][name], expected, name, strict=True)
    return dataset


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def rewrite_member(path, ending, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, change(data) if name.endswith(ending) else data)


@pytest.mark.parametrize(
    ("name", "version"), [*((name, 1) for name in ARRAYS), ("f4", 2), ("f4", 3)]
)
def test_npy_gives_numpys_values(folder, name, version):
    (folder / "a.npy").write_bytes(npy(ARRAYS[name], (version, 0)))
    assert_holds(folder / "a.npy", {"array": ARRAYS[name]})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members_become_fields(folder, save):
    fields = {f"x{n}": array for n, array in enumerate(ARRAYS.values())}
    save(folder / "a.npz", **fields)
    assert_holds(folder / "a.npz", fields)


def test_safetensors_members_become_fields(folder):
    fields = {f"x{n}": tensor for n, tensor in enumerate(TENSORS.values())}
    safetensors.torch.save_file(fields, folder / "a.safetensors", {"note": "hello"})
    assert_holds(folder / "a.safetensors", fields)


@pytest.mark.parametrize("name", [*TENSORS, *VIEWS])
def test_pt_gives_torchs_values(folder, name):
    tensor = (TENSORS | VIEWS)[name]
    torch.save(tensor, folder / "a.pt")
    assert_holds(folder / "a.pt", {"array": tensor})


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("name", ["?", "scalar", "empty", "long", "big_fortran"])
def test_pt_may_hold_a_numpy_array(folder, name, protocol):
    torch.save(ARRAYS[name], folder / "a.pt", pickle_protocol=protocol)
    assert_holds(folder / "a.pt", {"array": ARRAYS[name]})


def test_pt_from_a_gpu_needs_none(folder):
    path = folder / "a.pt"
    torch.save(torch.tensor(BLOCK), path)
    devices = b"\3\0\0\0cpu", b"\6\0\0\0cuda:0"
    rewrite_member(path, "data.pkl", lambda data: data.replace(*devices))
    assert b"cuda:0" in path.read_bytes()
    assert_holds(path, {"array": BLOCK})


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": True},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True},
    ],
)
def test_hdf5_datasets_become_fields(folder, libver, options):
    fields = {f"x{n}": array for n, array in enumerate(ARRAYS.values())}
    fields["outer/inner/x"] = BLOCK
    with h5py.File(folder / "a.h5", "w", libver=libver) as file:
        for name, array in fields.items():
            file.create_dataset(name, data=array, **(options if array.ndim else {}))
    assert_holds(folder / "a.h5", fields)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("width", [6, None])
@pytest.mark.parametrize("rows", [0, 5, 5000])
def test_hdf5_may_be_grown_by_appending(folder, libver, width, rows):
    features = np.arange(rows * 6, dtype="f4").reshape(rows, 6)
    with h5py.File(folder / "a.h5", "w", libver=libver) as file:
        options = {"maxshape": (None, width), "chunks": (1, 6)}
        grown = file.create_dataset("features", (0, 6), "f4", **options)
        for start in range(0, rows, 512):
            grown.resize(min(start + 512, rows), axis=0)
            grown[start:] = features[start : start + 512]
    assert_holds(folder / "a.h5", {"features": features})


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_hdf5_attributes_of_one_value_become_columns(folder, libver):
    with h5py.File(folder / "a.h5", "w", libver=libver) as file:
        file.attrs.update(level=1, encoder="uni", stain=np.bytes_("he"))
        attributes = file.create_dataset("coords", data=BLOCK).attrs
        attributes.update(level=2, patch=[256], mpp=0.5, tissue=True, extent=[3, 4])
    dataset = pack(folder / "a.h5")
    for name, value in {"level": 1, "patch": 256, "mpp": 0.5, "tissue": 1}.items():
        assert dataset.column(name).tolist() == [value]
    assert {"encoder", "stain"} <= set(dataset.columns)
    assert "extent" not in dataset.columns


def raw(data):
    return lambda path: path.write_bytes(data)


def saved(value, **options):
    return lambda path: torch.save(value, path, **options)


def hdf5(fill, **options):
    def write(path):
        with h5py.File(path, "w", **options) as file:
            fill(file)

    return write


def cut(write):
    def write_less(path):
        write(path)
        path.write_bytes(path.read_bytes()[:-40])

    return write_less


def flipped_npz(path):
    np.savez(path, x=BLOCK)
    path.write_bytes(path.read_bytes().replace(BLOCK.tobytes()[:8], bytes(8)))


def short_storage(path):
    torch.save(torch.tensor(BLOCK), path)
    rewrite_member(path, "data/0", lambda data: data[:-4])


def unknown_filter(file):
    options = {"compression": 32015, "allow_unknown_filter": True}
    dataset = file.create_dataset("x", (4,), "f4", **options)
    dataset.id.write_direct_chunk((0,), bytes(16))


def room_to_widen(file):
    file.create_dataset("x", data=BLOCK[0, :3], chunks=(1, 5), maxshape=(3, 10))


def bfloat16(file):
    kind = h5py.h5t.IEEE_F32LE.copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_size(2)
    h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple((4,)))


def one_safetensor(tensor):
    return raw(safetensors.torch.save({"x": tensor}))


HUGE = npy(BLOCK).replace(b"(3, 4, 5), }" + b" " * 12, b"(3, 4, 5000000000000), }")
BAD = {
    "empty.npy": (raw(b""), "it is empty"),
    "page.npy": (raw(b"<html></html>"), "not an .npy file"),
    "short.npy": (cut(raw(npy(BLOCK))), "expected 240 bytes of data, found 200"),
    "huge.npy": (raw(HUGE), "exceeds the limit"),
    "object.npy": (raw(npy(np.array([{}]))), "never unpickled"),
    "complex.npy": (raw(npy(BLOCK.astype("c8"))), "c8.* is not supported"),
    "records.npy": (raw(npy(np.zeros(2, "f4,i4"))), "structured"),
    "strings.npy": (raw(npy(np.array(["a", "b"]))), "array of strings"),
    "none.npz": (np.savez, "holds no arrays"),
    "object.npz": (lambda path: np.savez(path, x=[{}]), '"x".*never unpickled'),
    "short.npz": (cut(lambda path: np.savez(path, x=BLOCK)), "zip archive"),
    "flipped.npz": (flipped_npz, "checksum"),
    "short.safetensors": (cut(one_safetensor(TENSORS["f4"])), "as safetensors"),
    "fp8.safetensors": (one_safetensor(torch.ones(2).to(torch.float8_e5m2)), "F8"),
    "list.pt": (saved([torch.ones(2)]), "holds a sequence.*save one dense tensor"),
    "model.pt": (saved(torch.nn.Linear(2, 2)), "Linear.*save one dense tensor"),
    "sparse.pt": (saved(torch.eye(2).to_sparse()), "save one dense tensor"),
    "negated.pt": (saved(torch.tensor([1j]).conj().imag), "save one dense tensor"),
    "object.pt": (saved(np.array([{}])), "never unpickled"),
    "old.pt": (saved(BLOCK, _use_new_zipfile_serialization=False), "save it again"),
    "short.pt": (short_storage, "do not fit its 59 stored elements"),
    "page.h5": (raw(b"<html></html>" * 100), "as HDF5"),
    "short.h5": (cut(hdf5(lambda file: file.update(x=BLOCK))), "cut short"),
    "complex.h5": (hdf5(lambda file: file.update(x=[1j])), '"x".*not supported'),
    "filter.h5": (hdf5(unknown_filter), "unsupported filter.*32015"),
    "bfloat16.h5": (hdf5(bfloat16), "non-standard numbers"),
    "roomy.h5": (hdf5(room_to_widen, libver="latest"), "without maxshape"),
    "loop.h5": (hdf5(lambda file: file.update(x=file["/"])), "groups loop"),
    "huge.h5": (hdf5(lambda f: f.create_dataset("x", 2**40, "f4")), "exceeds the"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(folder, name):
    write, cause = BAD[name]
    write(folder / name)
    with pytest.raises(sl.DataError, match=cause) as raised:
        pack(folder / name)
    assert name in str(raised.value)


def test_a_pickle_is_never_run(folder, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesFolder(), folder / "a.pt")
    with pytest.raises(sl.DataError, match="mkdir"):
        pack(folder / "a.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pattern", ["npy-features/*.npy", "clam-h5/*.h5"])
def test_published_files_give_their_libraries_values(tmp_path, pattern):
    corpus = os.environ.get("SHARDLENS_CORPUS")
    if not corpus:
        pytest.skip("SHARDLENS_CORPUS is not set")
    originals = sorted(Path(corpus, "datasets").glob(pattern))
    assert originals
    for original in originals:
        path = tmp_path / original.stem / "source" / f"a{original.suffix}"
        path.parent.mkdir(parents=True)
        shutil.copyfile(original, path)
        if path.suffix == ".npy":
            assert_holds(path, {"array": np.load(path)})
        else:
            with h5py.File(path) as file:
                assert_holds(path, {name: file[name][()] for name in file})
