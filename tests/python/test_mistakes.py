"""What new users get wrong. Each message names the cause and the remedy."""

import copy
import multiprocessing
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import shardlens as sl
from pictures import write_picture
from shardlens import transforms as T
from test_command import shardlens
from test_threads import workers

PATIENCE = 60


def loader(dataset, **options):
    return sl.Loader(dataset, 2, **options)


def contents(batches):
    return [(batch["key"], batch["image"].tobytes()) for batch in batches]


@pytest.mark.parametrize(
    "path, error, message",
    [
        ("absent", FileNotFoundError, "absent.*check the path"),
        ("source", sl.DataError, "source is not a dataset.*pack it first"),
        ("source/cat/0.jpg", sl.DataError, "but a file; give the folder"),
        (
            "packed/manifest.json",
            sl.DataError,
            "of its files; give the folder .*packed$",
        ),
        ("pack*", FileNotFoundError, r"\* was not expanded"),
        (None, sl.UsageError, "None is not a path"),
        ([7], sl.UsageError, "7 is not a path"),
    ],
)
def test_a_wrong_path(small, monkeypatch, path, error, message):
    monkeypatch.chdir(small.path.parent)
    with pytest.raises(error, match=message):
        sl.Dataset(path)


def test_a_tilde_is_the_home_folder_in_python(small, monkeypatch):
    home = small.path.parent
    monkeypatch.setenv("HOME", str(home))
    sl.pack("~/source", "~/again")
    assert sl.verify("~/again", source="~/source")["ok"]
    sl.merge(["~/again"], "~/merged")
    sl.unpack("~/merged", "~/files")
    assert sl.Dataset("~/merged").keys() == small.dataset.keys()
    assert (home / "files/cat/0.jpg").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("pack source", "<OUT> is missing"),
        ("pack packed source", "comes after the source"),
        ("pack source ~/out", "write out a local path"),
        ("pack source s3://bucket/out", "only in local folders"),
        ("info ~/packed", "~ was not expanded"),
        ("verify packed --max-side 8", "give --source too"),
        ("repair packed --pattern {label}/*", "give --source too"),
        ("stats packed --where label=cats", 'Did you mean "cat"?'),
    ],
)
def test_a_wrong_command_exits_2_and_makes_nothing(
    small, monkeypatch, arguments, message
):
    monkeypatch.chdir(small.path.parent)
    assert message in shardlens(*arguments.split(), status=2).stderr
    assert sorted(os.listdir()) == ["packed", "source"]


def test_a_failed_pack_still_counts_what_it_ignored_and_converted(small, tmp_path):
    (small.source / ".DS_Store").touch()
    (small.source / "cat/cut.jpg").write_bytes(b"no picture")
    write_picture(small.source / "dog/print.jpg", mode="CMYK")
    with pytest.raises(sl.BadFilesError) as failed:
        sl.pack(small.source, tmp_path / "out")
    report = sl.pack(small.source, tmp_path / "other", skip_bad=True)
    assert pickle.loads(pickle.dumps(failed.value)).files == report["left_out"]
    assert report["ignored"] and report["converted"]
    for reason, count in (report["ignored"] | report["converted"]).items():
        assert f": {count} {reason}\n" in str(failed.value)


def test_a_second_writer_is_refused(tmp_path):
    with (
        sl.Writer(tmp_path / "out"),
        pytest.raises(sl.LockedError, match="wait for it"),
    ):
        sl.Writer(tmp_path / "out")


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda ds: ds.where(lable="cat"), 'no column "lable".*Did you mean "label"'),
        (lambda ds: ds.where(label="Cats"), 'no label "Cats".*Did you mean "cat"'),
        (lambda ds: ds.where(label="zebra"), 'choose from "cat", "dog"$'),
        (lambda ds: ds.split([0.8, 0.2]), "fractions cannot be.*give a dict"),
        (lambda ds: ds.column(0), 'no column "0"'),
        (lambda ds: loader(ds, sampler=[[0, 1], [2]]), "of a batch sampler"),
        (lambda ds: loader(ds, masks={"image": -1}), "0 to 65535 for each name"),
        (lambda ds: sl.Dataset("packed", verify=False), '"always", "never"$'),
        (lambda ds: ds.subset(5), "flat list of integers, not 5"),
        (lambda ds: ds.kfold(2.0), "folds cannot be 2.0; give an int"),
        (lambda ds: sl.Loader("packed"), r"not a str; open one with Dataset\(path\)"),
        (
            lambda ds: sl.Loader(ds, -1),
            "batch_size cannot be -1; give an int that is not",
        ),
        (lambda ds: loader(ds, fields=["img"]), 'Did you mean "image"'),
        (lambda ds: loader(ds, fields=["image", "label"]), "it is a column"),
        (lambda ds: loader(ds, shuffle=sl.Balanced()), "or sampler="),
        (lambda ds: loader(ds, sampler="balanced"), "such as Balanced"),
        (lambda ds: loader(ds, sampler=sl.Balanced), "such as Balanced"),
        (lambda ds: loader(ds, sampler=sl.Weighted({"cat": 2})), "use Balanced"),
        (lambda ds: loader(ds, collate={"image": T.Pad(2)}), r"shardlens\.Pad"),
        (lambda ds: loader(ds).indices(-1, 2), "0 or more"),
        (lambda ds: T.Resize(8)(ds[0]["image"]), r"pass it to Loader\(transform"),
    ],
)
def test_a_wrong_argument(small, mistake, message):
    with pytest.raises(sl.UsageError, match=message):
        mistake(small.dataset)


@pytest.mark.parametrize(
    "steps, message",
    [
        (T.RandomHorizontalFlip, r"is a class.*RandomHorizontalFlip\(\.\.\.\)"),
        ([None], "None is not a step"),
        (T.RandomCrop(448), "cat/0.jpg.*448 high.*20 high.*resize it first"),
        (T.RandomCrop(-4), "RandomCrop: size cannot be.*int that is not negative"),
        (T.Resize(0.5), "Resize: size cannot be.*an int"),
        (T.RandomResizedCrop(8, 8), "scale cannot be 8; give 2 values"),
        (T.Resize(8, "bilenear"), 'Did you mean "bilinear"'),
        (T.Normalize([0.5, 0.5], 0.5), r"one for each channel \(3\), not 2"),
        ([T.Normalize(0.5, 0.5), T.Resize(8)], "Normalize must come last"),
    ],
)
def test_a_wrong_step(small, steps, message):
    with pytest.raises(sl.UsageError, match=message):
        loader(small.dataset, transform=steps)


def test_a_mean_in_levels_is_warned_of():
    with pytest.warns(UserWarning, match="divide both by 255"):
        T.Normalize(127.5, 127.5)


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda ds: loader(ds, num_workers=4), "use num_threads"),
        (lambda ds: loader(ds, pin_memory=True), 'device="cuda" pins'),
        (lambda ds: loader(ds, collate_fn=list), "collate="),
        (lambda ds: loader(ds, persistent_workers=True), "drop it"),
        (lambda ds: loader(ds, transforms=[]), "did you mean 'transform'"),
        (lambda ds: sl.Dataset("packed", transform=[]), r"Loader\(dataset, transform"),
        (lambda ds: sl.Dataset("packed", split="val"), r"where\(split="),
        (lambda ds: sl.pack("source", "out", max_size=8), "did you mean 'max_side'"),
        (lambda ds: sl.verify("packed", threads=8), "num_threads"),
        (lambda ds: sl.Writer("out", pattern="*"), "'pattern'; choose from"),
        (lambda ds: ds[1:3], r"subset\(\)"),
        (lambda ds: ds["label"], r"column\(\)"),
    ],
)
def test_a_habit_from_elsewhere(small, mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(small.dataset)


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda ds: T.RandomResizeCrop, "did you mean 'RandomResizedCrop'"),
        (lambda ds: T.InterpolationMode, 'interpolation="bicubic"'),
        (lambda ds: T.RandomPhotometricDistort, "nearest native step is ColorJitter"),
        (lambda ds: ds.targets, r'column\("label"\)'),
        (lambda ds: setattr(ds, "transform", []), "runs no transform"),
        (lambda ds: setattr(loader(ds), "batch_size", 8), "batch_size|can't set"),
    ],
)
def test_a_wrong_attribute(small, mistake, message):
    with pytest.raises(AttributeError, match=message):
        mistake(small.dataset)


def test_a_subclass_of_dataset_may_keep_a_transform(small):
    class Flipped(sl.Dataset):
        def __getitem__(self, index):
            return self.transform(super().__getitem__(index)["image"])

    flipped = Flipped(small.path)
    flipped.transform = np.fliplr
    np.testing.assert_array_equal(flipped[0], small.dataset[0]["image"][:, ::-1])


def test_a_batch_never_unpacks_into_a_pair(small):
    for fields in (None, [], "image"):
        with pytest.raises(ValueError, match="too many values.*output="):
            _images, _labels = next(iter(loader(small.dataset, fields=fields)))


def test_a_loader_within_torchs_says_that_it_replaces_it(small):
    from torch.utils.data import DataLoader

    with pytest.raises(TypeError, match="do not wrap it"):
        next(iter(DataLoader(loader(small.dataset), batch_size=2)))


def test_a_writer_says_how_to_give_a_picture(tmp_path):
    with sl.Writer(tmp_path / "out") as writer:
        with pytest.raises(sl.UsageError, match=r"Writer\(fields="):
            writer.add("a", image=[[0, 0], [0, 0]])
        with pytest.raises(sl.UsageError, match="starts with its key"):
            writer.add({"label": "cat"})


@pytest.mark.parametrize(
    "state", [None, "checkpoint.pt", {}, {"model": np.zeros(2), 3: 4}, {"epoch": -1}]
)
def test_a_wrong_state(small, state):
    with pytest.raises(sl.UsageError, match=r"not a loader's state.*state_dict\(\)"):
        loader(small.dataset).load_state_dict(state)


def augmenting(dataset):
    return loader(dataset, shuffle=True, transform=T.RandomCrop(8))


@pytest.mark.parametrize("history", ["new", "left early", "finished", "set", "loaded"])
def test_a_copy_of_a_loader_goes_on_as_the_loader_would(small, history):
    original = augmenting(small.dataset)
    if history in ("left early", "loaded"):
        next(iter(original))
    if history == "loaded":
        original.load_state_dict(original.state_dict())
    if history == "finished":
        list(original)
    if history == "set":
        original.set_epoch(5)
    twin = copy.deepcopy(original)
    assert contents(twin) == contents(original) != []


def test_a_loader_reaches_a_spawned_process(small):
    original = augmenting(small.dataset)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert contents(pool.submit(list, original).result(PATIENCE)) == contents(
            original
        )


def in_a_fork(job):
    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    child.join(PATIENCE)
    status = child.exitcode
    child.kill()
    assert status == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_iterator_goes_on_in_a_forked_child_and_in_its_parent(skewed):
    expected = contents(augmenting(skewed.dataset))
    batches = iter(augmenting(skewed.dataset))
    next(batches)

    def finish():
        assert contents(batches) == expected[1:]

    in_a_fork(finish)
    finish()


def start(*arguments, stdout=None):
    command = [sys.executable, "-m", "shardlens", *map(str, arguments)]
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_a_reader_that_has_left_is_no_failure(skewed):
    reader, writer = os.pipe()
    os.close(reader)
    with start("ls", skewed.path, stdout=writer) as child:
        os.close(writer)
        assert (child.communicate(timeout=PATIENCE)[1], child.returncode) == ("", 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_ends_the_command_without_a_traceback(skewed):
    with start("bench", skewed.path, "--seconds", 600) as child:
        try:
            deadline = time.monotonic() + PATIENCE
            while not workers(child.pid) and time.monotonic() < deadline:
                time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            _, errors = child.communicate(timeout=PATIENCE)
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT and "Traceback" not in errors


def test_only_what_is_meant_to_be_public_looks_so():
    modules = {it.name for it in pkgutil.iter_modules(sl.__path__)}
    public = {name for name in modules if not name.startswith("_")}
    assert public == {"errors", "ray", "transforms"}
    for module in sl, T:
        names = {name for name in vars(module) if not name.startswith("_")}
        assert names - public <= set(module.__all__) <= set(vars(module))


def test_an_epoch_that_drop_last_empties_is_warned_of(small):
    with pytest.warns(UserWarning, match="lower batch_size"):
        assert list(sl.Loader(small.dataset, 7, drop_last=True)) == []


def test_a_subclass_that_the_loader_would_bypass_is_refused(small):
    class Darkened(sl.Dataset):
        def __getitem__(self, index):
            return super().__getitem__(index)["image"] // 2

    with pytest.raises(sl.UsageError, match="Darkened has its own __getitem__"):
        sl.Loader(Darkened(small.path))


def test_files_from_a_shell_glob_are_warned_of(small, tmp_path):
    report = sl.pack(sorted(small.source.glob("*/*.jpg")), tmp_path / "out")
    assert any("6 files were given one by one" in it for it in report["warnings"])


def write_tokens(path, **storage):
    with sl.Writer(path, **storage) as writer:
        for count in (4, 16):
            writer.add(count, grid=np.ones((count, 64), np.float32))
    return sl.Dataset(path)


@pytest.mark.parametrize("pool_only", [False, True])
def test_pooling_in_the_wrong_layout_is_refused(tmp_path, pool_only):
    storage = {"pool": {"grid": 2}, "pool_only": pool_only}
    with pytest.raises(sl.DataError, match="16 channels.*of 4.*--token-first"):
        write_tokens(tmp_path / "wrong", **storage)
    assert len(write_tokens(tmp_path / "right", token_first="grid", **storage)) == 2


def test_a_grid_in_the_wrong_layout_is_refused(tmp_path):
    dataset = write_tokens(tmp_path)
    with pytest.raises(sl.UsageError, match="4 and with 16 channels.*token_first"):
        sl.Loader(dataset, transform=T.Grid(), collate={"grid": "list"})


def test_steps_for_a_field_that_is_not_read_say_so(small):
    with pytest.raises(sl.UsageError, match="add it to fields"):
        sl.Loader(small.dataset, fields=[], transform={"image": T.CenterCrop(4)})
