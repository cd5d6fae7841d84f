"""CSV and JSON Lines lists of paths, given as the source."""

import json
import shutil

import pytest
import shardlens as sl
from archives import write_files
from numbered import holds, keys, png
from shardlens import _native
from test_labels import values

CLEAN = "path,label,score\nimg/2.png,dog,0.5\nimg/0.png,cat,1.25\n"


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "in/img").mkdir(parents=True)
    for number in range(4):
        (tmp_path / f"in/img/{number}.png").write_bytes(png(number))

    def pack(text, name="in/list.csv", **options):
        (tmp_path / name).write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        sl.pack(tmp_path / name, tmp_path / "out", **options)
        return sl.Dataset(tmp_path / "out")

    return pack


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "./img/2.png,dog,0.50\n",
        CLEAN.replace("/", "\\").replace("\n", "\r\n").encode("utf-16"),
        "Pets;;\n\nPath;Label;Score\nimg/2.png;dog;0,5\nimg/0.png;cat;1,25\n",
    ],
)
def test_samples_follow_the_list_however_it_was_saved(pack, text):
    dataset = pack(text)
    assert holds(dataset, [2, 0]) and keys(dataset) == ["img/2.png", "img/0.png"]
    assert values(dataset, "label") == ["dog", "cat"]
    assert values(dataset, "score") == [0.5, 1.25]


def test_a_list_may_have_only_paths_and_they_may_be_absolute(pack, tmp_path):
    assert keys(pack(f"file\n{tmp_path}/in/img/3.png\n")) == ["img/3.png"]


def test_the_command_takes_a_root_and_the_options_of_a_table(pack, tmp_path):
    table, out = tmp_path / "list.csv", tmp_path / "out"
    table.write_text("file,mask_path,a,b,n\n0.png,1.png,1,1,5\n2.png,3.png,0,1,6\n")
    options = ["--set", "tags=a,b", "--rename", "n=age", "--type", "age=float"]
    arguments = ["pack", table, out, "--root", tmp_path / "in/img", *options]
    assert _native.command(["shardlens", *map(str, arguments)]) == 0
    dataset = sl.Dataset(out)
    assert holds(dataset, [0, 2]) and holds(dataset, [1, 3], "mask")
    assert values(dataset, "tags") == [{"a", "b"}, {"b"}]
    assert dataset.columns["age"] == "float"


@pytest.mark.parametrize("zipped", [False, True])
def test_hugging_face_metadata_is_found_in_each_split(tmp_path, zipped):
    source = tmp_path / "in"
    for number, (split, tags) in enumerate([("test", []), ("train", ["a", "b"])]):
        (source / split).mkdir(parents=True)
        (source / split / "x.png").write_bytes(png(number))
        row = {"file_name": "x.png", "tags": tags, "text": "a | b", "box": [1, 2.5]}
        (source / split / "metadata.jsonl").write_text(json.dumps(row) + "\n")
    sl.pack(
        shutil.make_archive(source, "zip", source) if zipped else source,
        tmp_path / "out",
    )
    dataset = sl.Dataset(tmp_path / "out")
    assert holds(dataset, [0, 1]) and values(dataset, "split") == ["test", "train"]
    assert values(dataset, "tags") == [set(), {"a", "b"}]
    assert (dataset[0]["text"], json.loads(dataset[0]["box"])) == ("a | b", [1, 2.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "img/8.png,a,1\nimg/9.png,a,1\n", r"(?s)8\.png.*line 4.*9\.png"),
        (CLEAN + "img/2.png,cat,0.5\n", 'line 2 and .*line 4.*disagree on "label"'),
        (CLEAN.split("\n", 1)[1], "add a first line that names the columns"),
        ("id,label\n1,cat\n", "--labels"),
        ("path,mask\nimg/0.png,img/1.png\nimg/2.png,\n", "line 3.*--optional mask"),
        ('{"path": "img/0.png"}\n{"path": \n', "line 2.*JSON object"),
    ],
)
def test_a_faulty_list_is_refused_with_its_line(pack, text, message):
    with pytest.raises(sl.DataError, match=message):
        pack(text)


def test_the_options_of_a_list_need_one(pack, tmp_path):
    for options in ({"rename": {"a": "b"}}, {"root": tmp_path}):
        with pytest.raises(sl.UsageError):
            sl.pack(tmp_path / "in", tmp_path / "out", **options)


def test_names_that_look_like_slips_are_compared_across_lists(pack, tmp_path):
    lists = [tmp_path / "in/train.csv", tmp_path / "in/val.jsonl"]
    lists[0].write_text("path,label\nimg/0.png,dog\nimg/1.png,dog.\n")
    lists[1].write_text('{"path": "img/2.png", "label": " dog"}')
    (warning,) = sl.pack(lists, tmp_path / "out")["warnings"]
    assert warning.startswith('2 name(s) in "label"')
    assert "train.csv: line 3" in warning and "val.jsonl: line 1" in warning


def test_a_json_array_is_explained_as_json(pack):
    with pytest.raises(sl.DataError, match="line 1.*one object on each line"):
        pack('[\n{"path": "img/0.png"}\n]', "in/list.jsonl")


@pytest.mark.parametrize(
    ("header", "encoding"), [("file_name", "utf-16"), ("\nFile Name", "utf-8-sig")]
)
def test_metadata_from_a_spreadsheet_is_found(tmp_path, header, encoding):
    table = f"{header},label\n0.png,cat\n".encode(encoding)
    write_files(tmp_path / "in", {"0.png": png(0), "metadata.csv": table})
    sl.pack(tmp_path / "in", tmp_path / "out")
    assert values(sl.Dataset(tmp_path / "out"), "label") == ["cat"]


@pytest.mark.parametrize("column", ["file_name", "id"])
def test_metadata_that_is_not_read_is_named(pack, tmp_path, column):
    source, table = tmp_path / "in/img", tmp_path / "in/img/metadata.csv"
    table.write_text(f"{column},label\n0.png,cat\n")
    (warning,) = sl.pack(source, tmp_path / "out")["warnings"]
    assert "metadata.csv" in warning and "--labels" in warning
    report = sl.pack(source, tmp_path / "joined", labels=table)
    assert "--labels" not in "".join(report["warnings"])
