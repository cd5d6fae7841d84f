"""A newcomer makes a mistake, and does what the message says. Then it works."""

import inspect
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from manual import ROOT
from pictures import write_picture
from PIL import Image
from shardlens import _native
from shardlens import transforms as T
from test_command import shardlens

CROP = T.CenterCrop(8)
PIXELS = np.zeros((20, 20, 3), "uint8")
PAIRS = "{id:int}_{field}.*"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("inputs")
    for n in range(3):
        size = 40 + n, 30
        for label in ("cat", "dog"):
            write_picture(root / f"photos/{label}/{n}.jpg", size, n)
        write_picture(root / f"scenes/{n}_image.jpg", size, n)
        write_picture(root / f"scenes/{n}_mask.png", size, n, "L")
    shutil.copytree(root / "scenes", root / "gappy")
    (root / "gappy/2_mask.png").unlink()
    shutil.copytree(root / "photos", root / "broken")
    write_picture(cut := root / "broken/cat/cut.jpg", (200, 200))
    cut.write_bytes(cut.read_bytes()[:-200])
    (root / "odd.csv").write_text("name,grade\ncat/0.jpg,1\ndog/0.jpg,2\n")
    rows = [f"cat/{n}.jpg,{n + 1}" for n in range(3)] + ["dog/0.jpg,unknown"]
    (root / "ages.csv").write_text("\n".join(["file,age", *rows]))
    (root / "list.csv").write_text("path,label\ncat/0.jpg,a\ndog/0.jpg,b\n")
    sl.pack(root / "photos", root / "photos.shards")
    sl.pack(root / "scenes", root / "scenes.shards", pattern=PAIRS)
    sl.pack(root / "gappy", root / "gappy.shards", pattern=PAIRS, optional="mask")
    with sl.Writer(root / "bags.shards") as writer:
        for n in range(3):
            writer.add(n, bag=np.ones((5 + n, 4), "f4"), case=f"p{n}")
    with sl.Writer(root / "boxes.shards") as writer:
        writer.add(0, image=Image.fromarray(PIXELS), boxes=np.array([[1.0, 2, 9, 9]]))
    return root


def load(dataset="photos", batch_size=2, state=None, epoch=None, **options):
    dataset = sl.Dataset(f"{dataset}.shards") if isinstance(dataset, str) else dataset
    loader = sl.Loader(dataset, batch_size, **options)
    if state:
        loader.load_state_dict(sl.Loader(dataset, 2, transform=CROP).state_dict())
    if epoch:
        loader.set_epoch(epoch)
    assert list(loader)


def pack(source="photos", out="out", **options):
    assert sl.pack(source, out, **options)["samples"]


def write(first=None, fields=None, columns=None, cast=None, classes=None, **sample):
    options = {"fields": fields, "columns": columns, "cast": cast, "classes": classes}
    with sl.Writer("out", overwrite=True, **options) as writer:
        for key, values in enumerate(filter(None, [first, sample])):
            writer.add(key, **values)


def join(other="bags.shards", own="bags.shards", rows=(0, 1, 2), **options):
    assert len(sl.Dataset(own).join(sl.Dataset(other).subset(rows), **options))


def merge(out="scenes.shards", **options):
    sl.merge(["photos.shards"], out, **options)


def pixels_as_arrays(fields=None, **options):
    write(fields=fields, image=PIXELS)
    load(sl.Dataset("out"), **options)


def open_folder(path="photos", is_packed=False):
    if is_packed:
        assert _native.command(["shardlens", "pack", path, "out"]) == 0
    sl.Dataset("out" if is_packed else path)


def having_masks(is_selected=False, **options):
    dataset = sl.Dataset("gappy.shards")
    load(dataset.having("mask") if is_selected else dataset, **options)


@dataclass
class Typed:
    """The remedy is keyword arguments, which are typed as the message writes them."""

    steps: object = None

    def changes(self, words):
        return eval(f"dict({words})", {"steps": self.steps})


def mistake(job, remedies, **arguments):
    """`remedies` has, for words of the message, the arguments that they change."""
    return [
        pytest.param(job, arguments, words, changes, id=f"{job.__name__}: {words}")
        for words, changes in remedies.items()
    ]


def shift(image):
    return image.rotate(0, translate=(1, 0))


BOTH = ("image", "mask")
CASES = [
    *mistake(
        load,
        {
            "CenterCrop": {"transform": CROP},
            "RandomResizedCrop": {"transform": T.RandomResizedCrop(8)},
            "Resize to a height and a width": {"transform": T.Resize((8, 9))},
            'collate={"image": "list"}': Typed(),
            '(or "pad")': {"collate": {"image": "pad"}},
        },
    ),
    *mistake(
        load,
        {
            "SampleRows": {"transform": T.SampleRows(4)},
            "fields=[...]": {"fields": []},
            'collate={"bag": "list"}': Typed(),
            '(or "pad")': {"collate": {"bag": "pad"}},
        },
        dataset="bags",
    ),
    *mistake(
        load,
        {
            "resize it first": {"transform": [T.Resize(64), T.RandomCrop(64)]},
            "set pad_if_needed": {"transform": T.RandomCrop(64, pad_if_needed=True)},
        },
        transform=T.RandomCrop(64),
    ),
    *mistake(
        load,
        {"must come last": {"transform": [CROP, T.ToTensor()]}},
        transform=[T.ToTensor(), CROP],
    ),
    *mistake(
        load,
        {
            "put Normalize": {"transform": [CROP, T.Normalize(0, 1), T.MixUp()]},
            "or ToTensor before it": {"transform": [CROP, T.ToTensor(), T.MixUp()]},
        },
        transform=[CROP, T.MixUp()],
    ),
    *mistake(
        load,
        {"remove that step": {"transform": CROP}},
        transform=[CROP, T.SampleRows(2)],
    ),
    *mistake(
        load,
        {
            "use the sampler Buckets": {"sampler": sl.Buckets([(8, 8)])},
            "give the step a size": {"transform": CROP},
        },
        transform=T.CenterCrop(T.BUCKET),
    ),
    *mistake(
        load,
        {"drop shuffle=True": {"shuffle": False}},
        transform=CROP,
        shuffle=True,
        sampler=sl.Balanced(),
    ),
    *mistake(
        load,
        {"did you mean 'label'": {"output": ("image", "label")}},
        transform=CROP,
        output=("image", "labels"),
    ),
    *mistake(load, {'"cpu"': {"device": "cpu"}}, transform=CROP, device="gpu"),
    *mistake(
        load,
        {"the rank must be below world_size": {"rank": 1}},
        transform=CROP,
        rank=2,
        world_size=2,
    ),
    *mistake(
        load,
        {
            "use the same one": {"seed": 0},
            "set_epoch": {"state": False, "epoch": 1},
        },
        transform=CROP,
        seed=1,
        state=True,
    ),
    *mistake(
        load,
        {'transform={("image", "mask"): steps}': Typed(CROP)},
        dataset="scenes",
        transform=CROP,
    ),
    *mistake(
        load,
        {'transform={("image", "mask"): steps}': Typed(T.RandomCrop(8))},
        dataset="scenes",
        transform=dict.fromkeys(BOTH, T.RandomCrop(8)),
        masks="mask",
    ),
    *mistake(
        load,
        {
            "Python(step, masks=True)": {
                "transform": {BOTH: [CROP, T.Python(shift, masks=True)]}
            },
            "masks=False": {"transform": {BOTH: [CROP, T.Python(shift, masks=False)]}},
            "use map_sample": {"transform": {BOTH: CROP}, "map_sample": dict},
        },
        dataset="scenes",
        transform={BOTH: [CROP, shift]},
        masks="mask",
    ),
    *mistake(
        load,
        {'boxes={"boxes": "xyxy"}': Typed()},
        dataset="boxes",
        transform=T.SanitizeBoundingBoxes(),
    ),
    *mistake(
        having_masks,
        {
            'dataset.having("mask")': {"is_selected": True},
            "fields=[...]": {"fields": ["image"], "collate": None},
        },
        transform={"image": CROP},
        collate={"mask": "list"},
    ),
    *mistake(
        pixels_as_arrays,
        {
            "remove that step": {"transform": None},
            'Writer(fields={NAME: "image"})': {"fields": {"image": "image"}},
        },
        transform=CROP,
    ),
    *mistake(open_folder, {"`shardlens pack SOURCE OUT`": {"is_packed": True}}),
    *mistake(
        pack,
        {
            "choose another folder": {"out": "other"},
            "append=True": Typed(),
            "overwrite=True": Typed(),
        },
        out="photos.shards",
    ),
    *mistake(
        pack,
        {"skip_bad=True": Typed(), "allow_truncated=True": Typed()},
        source="broken",
    ),
    *mistake(
        pack, {"--optional mask": {"optional": "mask"}}, source="gappy", pattern=PAIRS
    ),
    *mistake(
        pack,
        {'max_side={"FIELD": 512}': {"max_side": {"image": 512}}},
        source="scenes",
        pattern=PAIRS,
        max_side=512,
    ),
    *mistake(
        pack,
        {
            "leave the option out": {"max_side": None},
            "a dataset of their own": {"out": "other", "append": False},
        },
        out="photos.shards",
        append=True,
        max_side=8,
    ),
    *mistake(pack, {"add this one": {"classes": ["cat", "dog"]}}, classes=["cat"]),
    *mistake(
        pack,
        {"write the pattern for paths such as": {"pattern": "{label}/*.jpg"}},
        pattern="{label}/*.png",
    ),
    *mistake(pack, {"--root": {"root": "photos"}}, source="list.csv"),
    *mistake(
        pack, {"--on TABLE_COLUMN=DATASET_COLUMN": {"on": "name=key"}}, labels="odd.csv"
    ),
    *mistake(
        pack,
        {
            "--na unknown": {"na": ["unknown"]},
            "--type age=category": {"types": {"age": "category"}},
        },
        labels="ages.csv",
    ),
    *mistake(
        merge,
        {"folder, or replace it": {"out": "other"}, "overwrite=True": Typed()},
    ),
    *mistake(join, {'prefix="other_"': Typed()}),
    *mistake(join, {"drop_incomplete=True": Typed()}, rows=[0], prefix="other_"),
    *mistake(
        write,
        {
            "a PIL image": {"image": Image.fromarray(PIXELS)},
            "an array of pixels": {"image": PIXELS},
            "Path(name).read_bytes()": lambda: {
                "image": Path("photos/cat/0.jpg").read_bytes()
            },
        },
        fields={"image": "image"},
        image="photos/cat/0.jpg",
    ),
    *mistake(
        write,
        {"put the channels last": {"image": PIXELS}},
        fields={"image": "image"},
        image=PIXELS.transpose(2, 0, 1),
    ),
    *mistake(
        write,
        {"np.asarray(value)": {"x": np.asarray([1.0, 2.0])}},
        fields={"x": "array"},
        x=[1.0, 2.0],
    ),
    *mistake(
        write,
        {"cast=": {"cast": "f32"}},
        first={"x": np.ones(2, "f4")},
        x=np.ones(2, "f8"),
    ),
    *mistake(
        write,
        {"convert it to the type of the earlier ones": {"x": np.ones(2, "i8")}},
        first={"x": np.ones(2, "i8")},
        x=np.ones(2, "f8"),
    ),
    *mistake(
        write,
        {
            "give a value of that type": {"age": 2},
            "declare the column as float": {"columns": {"age": "float"}},
        },
        first={"age": 1},
        age=1.5,
    ),
    *mistake(
        write,
        {"give a name from that list": {"label": "b"}},
        classes=["a", "b"],
        label=1,
    ),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("job", "arguments", "words", "changes"), CASES)
def test_the_remedy_works(job, arguments, words, changes, work):
    with pytest.raises(sl.Error) as raised:
        job(**arguments)
    assert words in str(raised.value)
    if isinstance(changes, Typed):
        changes = changes.changes(words)
    job(**arguments | (changes() if callable(changes) else changes))


@pytest.fixture
def work(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))


def test_damage_names_the_repair_that_mends_it(work):
    (shard,) = Path("photos.shards").glob("*.shard")
    shard.unlink()
    with pytest.raises(sl.DamagedError, match="`shardlens repair --source`"):
        load(transform=CROP)
    shardlens("repair", "photos.shards", "--source", "photos")
    load(transform=CROP)


def test_pack_gives_its_warnings_and_verify_says_what_the_dataset_lacks(work):
    Path("broken/cat/0.txt").write_text("the only caption")
    with pytest.warns(sl.PackWarning) as given:
        report = sl.pack("broken", "out", skip_bad=True, max_side=8)
    assert [str(it.message) for it in given] == report["warnings"]
    assert given[0].filename == __file__
    printed = shardlens("verify", "out", "--source", "broken").stdout
    assert "LOSSY" in printed and "left out: 1 bad file" in printed


def test_a_label_that_is_a_tensor_is_warned_of(work):
    with pytest.warns(UserWarning, match=r"label.item\(\)"):
        write(label=np.array(1))
    write(label=np.array(1).item())
    assert list(sl.Dataset("out").columns) == ["label"]


NAMES = (ROOT / "src/wording/names.rs").read_text()
SOURCES = {path: path.read_text() for path in ROOT.glob("src/**/*.rs")}


def test_every_option_that_a_message_names_exists_in_the_command_and_in_python(capfd):
    for command in ("pack", "verify", "repair", "copy", "duplicates"):
        _native.command(["shardlens", command, "--help"])
    flags = set(re.findall(r"--[a-z-]+", capfd.readouterr().out))
    functions = sl.pack, sl.verify, sl.repair, sl.duplicates
    keywords = {name for it in functions for name in inspect.signature(it).parameters}
    keywords |= sl._packing.Source.__annotations__.keys()

    options = re.findall(r'"(--[a-z-]+)" or "(\w+)=', NAMES)
    assert ("--skip-bad", "skip_bad") in options
    assert [it for it in options if it[0] not in flags or it[1] not in keywords] == []


def test_every_method_that_a_message_names_exists_in_rust():
    methods = set(re.findall(r"([A-Z]\w+)::([a-z_]+)", NAMES))
    assert ("Pack", "skip_bad") in methods
    assert not [
        (owner, method)
        for owner, method in methods
        if not any(
            re.search(rf"(?ms)^impl {owner} {{(?:(?!^}}).)*pub fn {method}\b", text)
            for text in SOURCES.values()
        )
    ]


def test_no_message_of_the_library_spells_out_an_option_of_the_command_or_of_python():
    # The first says how to install again.
    exempt = "src/codec/jpeg/library.rs", "src/wording/"
    spelled = re.compile(r"--[a-z]{2}|\w=(True|False|\{\{|\[)|in Python|`shardlens ")
    assert not [
        f"{path}: {line.strip()}"
        for path, text in SOURCES.items()
        if not str(path.relative_to(ROOT)).startswith(exempt)
        for line in text.splitlines()
        if spelled.search(line.partition("//")[0])
    ]
