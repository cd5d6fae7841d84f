"""Tables in every form, and the options that say how they are read."""

import datetime
import json
import pickle
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
import shardlens as sl
import torch
from changing import command
from pictures import write_tree
from test_labels import values

FRAME = pd.DataFrame(
    {
        "Image ID": ["b", "a", "c"],
        "label": ["Stage II", "Stage I", None],
        "days": pd.array([1624, None, 3], "Int64"),
        "score": [0.1, 1e-7, np.nan],
        "findings": ["x|y", "y", None],
    }
)
EXPECTED = {
    "label": ["Stage I", "Stage II", None],
    "days": [None, 1624, 3],
    "score": [1e-7, 0.1, None],
    "findings": [{"y"}, {"x", "y"}, None],
}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    root = write_tree(
        tmp_path_factory.mktemp("tables") / "in", ["a.jpg", "b.jpg", "c.jpg"]
    )
    sl.pack(root, root.with_name("packed"))
    return root


@pytest.fixture
def join(images, tmp_path):
    """The columns that a table, or the text of one, gives, and the warnings."""

    def join(table, **options):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table)
            table = tmp_path / "table.csv"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            view = sl.Dataset(images.with_name("packed")).with_columns(table, **options)
        view = pickle.loads(pickle.dumps(view))
        return {it: values(view, it) for it in view.columns}, " ".join(
            str(it.message) for it in caught
        )

    return join


@pytest.mark.parametrize(
    "form", ["csv", "xlsx", "parquet", "pandas", "indexed", "polars", "arrow"]
)
def test_every_form_of_a_table_gives_the_same_columns(join, images, tmp_path, form):
    path = tmp_path / f"table.{form}"
    write = {"csv": FRAME.to_csv, "xlsx": FRAME.to_excel, "parquet": FRAME.to_parquet}
    frames = {
        "pandas": FRAME,
        "indexed": FRAME.set_index("Image ID"),
        "polars": polars.from_pandas(FRAME),
        "arrow": polars.from_pandas(FRAME).to_arrow(),
    }
    if form in write:
        write[form](path)
    assert join(frames.get(form, path)) == (EXPECTED, "")
    sl.pack(images, tmp_path / "out", labels=frames.get(form, path))
    assert {it: values(sl.Dataset(tmp_path / "out"), it) for it in EXPECTED} == EXPECTED


def test_a_dict_goes_by_position_unless_it_is_joined(join):
    table = {
        "Loss": torch.tensor([0.5, 2, 1]),
        "hard": np.array([True, False, True]),
        "tags": [[], ["a"], None],
    }
    assert join(table) == (
        {"Loss": [0.5, 2, 1], "hard": [1, 0, 1], "tags": [set(), {"a"}, None]},
        "",
    )
    assert join({"key": ["c", "b", "a"], "age": [1, 2, 3]}, on="key")[0] == {
        "age": [3, 2, 1]
    }
    for table, words in [
        ({"x": [1, 2]}, "2 values for 3 samples"),
        ({"x": [1, 2, 3], "y": [1]}, '"y" has 1 values'),
        ({"x": "abc"}, "give a sequence"),
        ({"x": np.zeros((3, 2))}, "holds"),
        ([1, 2, 3], "cannot be a list"),
    ]:
        with pytest.raises(sl.UsageError, match=words):
            join(table)


def test_classes_fix_the_ids_of_names_and_name_ids(small):
    dataset = small.dataset
    for column in (list("zzaazz"), [0, 0, 1, 1, 0, 0]):
        view = dataset.with_columns(
            {"label": column}, classes=["z", "a", "unused"], replace=True
        )
        assert view.classes == ["z", "a", "unused"]
        assert view.column("label").tolist() == [0, 0, 1, 1, 0, 0]
    for options, words in [
        ({"classes": ["z", "a"]}, "must start with the dataset's own"),
        ({"classes": ["z"], "replace": True}, '"a" is not among'),
        ({"classes": {"lable": ["z"]}}, 'Did you mean "label"'),
    ]:
        with pytest.raises(sl.UsageError, match=words):
            dataset.with_columns({"label": list("zzaazz")}, **options)


def test_only_the_chosen_columns_are_read(join):
    table = "id,age,weight\na,1,2\nb,2,3\nc,3,4 kg\n"
    assert join(table, columns="Age") == ({"age": [1, 2, 3]}, "")
    with pytest.raises(sl.DataError, match="--na '4 kg'"):
        join(table)


def test_the_gdcs_dashes_are_missing(join):
    table = (
        "id\tlabel\tdays_to_death\na\tStage I\t'--\nb\t'--\t'--\nc\tStage II\t1624\n"
    )
    assert join(table)[0] == {
        "label": ["Stage I", None, "Stage II"],
        "days_to_death": [None, None, 1624],
    }


@pytest.mark.parametrize(
    ("column", "cells", "remedy", "expected"),
    [
        (
            "days",
            ["Not Reported", "not reported", "1624"],
            {"na": "not reported"},
            [None, None, 1624],
        ),
        ("age", ["07", "12", "30"], {"types": {"age": "integer"}}, [7, 12, 30]),
        ("label", ["1", "2", "10"], {"types": {"label": "integer"}}, [1, 2, 10]),
        (
            "class_id",
            ["3", "5", "3"],
            {"types": {"class_id": "category"}},
            ["3", "5", "3"],
        ),
    ],
)
def test_numbers_never_become_other_ids_without_a_warning(
    join, column, cells, remedy, expected
):
    table = f"id,{column}\n" + "".join(
        f"{id},{cell}\n" for id, cell in zip("abc", cells, strict=True)
    )
    assert f'the numbers in "{column}"' in join(table)[1]
    assert join(table, **remedy) == ({column: expected}, "")


def test_a_number_may_stand_for_missing(join):
    assert join("id,x\na,-999.0\nb,0.5\nc,-999\n", na=-999)[0] == {
        "x": [None, 0.5, None]
    }


def test_the_members_of_a_set_are_split_where_the_user_says(join):
    table = "image,labels,stage\na,rust,Stage I\nb,scab,Stage I\nc,rust scab,Stage I\n"
    assert "--set-separator ' '" in join(table, types={"labels": "set"})[1]
    sets = [{"rust"}, {"scab"}, {"rust", "scab"}]
    stated = join(table, types={"labels": "set"}, set_separator=" ")
    assert stated == ({"labels": sets, "stage": ["Stage I"] * 3}, "")
    columns, warning = join(table, set_separator=" ")
    assert columns["labels"] == sets and '["labels", "stage"] were split' in warning


@pytest.mark.parametrize(
    "header",
    [
        "# made by a script, on Monday, by hand\n# id,note\n\nid,label",
        "#Identifier,Class\n#STRING,STRING\nid,label",
        "# id,label",
        ",label",
    ],
)
def test_the_header_is_found_below_comments_and_with_nameless_ids(join, header):
    assert join(f"{header}\na,x\nb,y\nc,x\n")[0] == {"label": ["x", "y", "x"]}


@pytest.mark.parametrize("text", ["a.jpg,x\nb.jpg,y\nc.jpg,x\n", "a x\nb  y\nc x\n"])
def test_a_table_without_a_header_names_that_cause(join, text):
    with pytest.raises(sl.DataError, match="no header.*--column-names key,label"):
        join(text)
    assert join(text, column_names=["key", "label"])[0] == {"label": ["x", "y", "x"]}


def test_a_delimiter_is_obeyed_and_an_empty_name_drops_its_column(join):
    options = {"delimiter": ":", "column_names": ["id", "", "label"]}
    assert join("a:1:x,1\nb:2:y,1\nc:3:x,1\n", **options)[0] == {
        "label": ["x,1", "y,1", "x,1"]
    }
    with pytest.raises(sl.UsageError, match="--delimiter is for CSV"):
        join(FRAME, delimiter=";")


def test_row_numbers_that_may_be_ids_are_named(join):
    with pytest.raises(sl.UsageError, match="first column has no name"):
        join(",label\n0,x\n1,y\n")


def test_a_list_of_paths_and_labels_with_spaces(images, tmp_path):
    (path := tmp_path / "list.txt").write_text("a.jpg 0\nb.jpg 1\nc.jpg 1\n")
    arguments = ["pack", path, tmp_path / "out", "--root", images]
    assert "--column-names path,label" in command(*arguments).stderr
    assert command(*arguments, "--column-names", "path,label").returncode == 0
    assert sl.Dataset(tmp_path / "out").column("label").tolist() == [0, 1, 1]


@pytest.mark.parametrize("ending", ["xlsx", "parquet"])
def test_a_list_may_be_a_workbook_or_parquet(images, tmp_path, ending):
    frame, path = (
        pd.DataFrame({"path": ["c.jpg", "a.jpg"], "age": [3, 1]}),
        tmp_path / f"list.{ending}",
    )
    (frame.to_excel if ending == "xlsx" else frame.to_parquet)(path)
    sl.pack(path, tmp_path / "out", root=images)
    assert sl.Dataset(tmp_path / "out").column("age").tolist() == [3, 1]


def test_a_list_of_captions_stays_json(tmp_path):
    root, captions = write_tree(tmp_path / "in", ["a.jpg"]), ["a dog", "a dog", "é"]
    row = {
        "file_name": "a.jpg",
        "text": captions,
        "captions": captions,
        "meta": {"w": 3},
    }
    (root / "metadata.jsonl").write_text(json.dumps(row))
    sl.pack(root, tmp_path / "out", json_columns="meta.w")
    sample = sl.Dataset(tmp_path / "out")[0]
    assert json.loads(sample["text"]) == json.loads(sample["captions"]) == captions
    assert sample["meta_w"] == 3


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_people_make_it(join, tmp_path):
    rows = [
        ["Cohort"],
        [],
        [None, "id", "seen", "ok", "n"],
        [None, "a", datetime.date(2020, 1, 31), True, 2.0],
    ]
    rows += [[None, "b", None, False, "#N/A"], [None, "c"]]
    path = workbook(
        tmp_path / "t.xlsx", data=rows, other=[["id", "x"], *[[it, 1] for it in "abc"]]
    )
    columns, warning = join(path)
    assert columns == {
        "seen": ["2020-01-31", None, None],
        "ok": ["TRUE", "FALSE", None],
        "n": [2, None, None],
    }
    assert "--sheet other" in warning
    assert join(path, sheet="Other") == ({"x": [1, 1, 1]}, "")
    with pytest.raises(sl.UsageError, match='no sheet "x"'):
        join(path, sheet="x")


def test_a_sheet_of_notes_before_the_table_is_passed_over(join, tmp_path):
    rows = [["id", "x"], *[[it, 1] for it in "abc"]]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"], ["By site"]], data=rows)
    assert join(path) == ({"x": [1, 1, 1]}, "")


def test_workbooks_that_cannot_be_read_are_refused(join, tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["id", "x"], ["a", "=1+1"]])
    with pytest.raises(sl.DataError, match="line 2: a formula has no stored result"):
        join(path)
    with (
        zipfile.ZipFile(path) as book,
        zipfile.ZipFile(far := tmp_path / "far.xlsx", "w") as copy,
    ):
        rows = "".join(
            f'<row r="{n}"><c r="A{n}"><v>1</v></c><c r="XFD{n}"><v>1</v></c></row>'
            for n in range(1, 20_000)
        )
        for name in book.namelist():
            is_sheet = name.endswith("sheet2.xml")
            copy.writestr(
                name,
                f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
                if is_sheet
                else book.read(name),
            )
    with pytest.raises(sl.DataError, match="512 MiB"):
        join(far)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(sl.DataError, match=r"t\.xlsx: it cannot be read as \.xlsx"):
        join(path)
    with pytest.raises(sl.DataError, match=r"save it as \.xlsx"):
        join(path.rename(path.with_suffix(".xls")))


def test_the_options_of_a_table_are_recorded(images, tmp_path):
    (table := tmp_path / "t.txt").write_text("a:?\nb:1\nc:2\n")
    options = ["--column-names", "id,x", "--delimiter", ":", "--na", "?"]
    assert (
        command(
            "pack", images, tmp_path / "out", "--labels", table, *options
        ).returncode
        == 0
    )
    assert values(sl.Dataset(tmp_path / "out"), "x") == [None, 1, 2]
    assert sl.verify(tmp_path / "out", source=images, labels=table)["problems"] == []
