"""Label tables, joined when packing."""

import numpy as np
import pytest
import shardlens as sl
from archives import jpegs, write_files
from pictures import write_tree

CLEAN = "slide_id,label,age,score\ns1,tumor,61,0.5\ns2,normal,,1.25\n"
EXPECTED = {"label": ["tumor", "normal"], "age": [61, None], "score": [0.5, 1.25]}


def values(dataset, name):
    """A column as Python values, with None for missing ones."""
    column, kind = dataset.column(name).tolist(), dataset.columns[name]
    if kind == "integer":
        return [None if n == np.iinfo(np.int64).min else n for n in column]
    if kind == "float":
        return [None if np.isnan(n) else n for n in column]
    names = np.array(list(dataset.counts(name)))
    if kind == "category":
        return [None if n < 0 else names[n] for n in column]
    return [None if np.isnan(r).any() else set(names[np.equal(r, 1)]) for r in column]


@pytest.fixture
def join(tmp_path):
    """Packs arrays named by `slides`, or images at `keys`, with a table."""

    def pack(table, slides=("s1", "s2"), keys=None, **options):
        source, labels = tmp_path / "source", tmp_path / "table.csv"
        labels.write_bytes(table if isinstance(table, bytes) else table.encode())
        if keys:
            write_tree(source, keys)
        else:
            source.mkdir()
            for slide in slides:
                np.save(source / f"{slide}.npy", np.zeros((2, 3), np.float32))
            options["pattern"] = "{slide}.npy"
        report = sl.pack(source, tmp_path / "out", labels=labels, **options)
        return sl.Dataset(tmp_path / "out"), "\n".join(report["warnings"])

    return pack


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("slide_id,label", " Slide ID ,LABEL").replace(",", ", "),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("s1", "C:\\wsi\\s1.svs").replace("s2", "s2.ome.tif"),
        "Cohort A, March\n\n" + CLEAN,
        CLEAN + CLEAN,
        ",slide_id,label,age,score\n0,s1,tumor,61,0.5\n1,s2,normal,NA,1.25\n",
    ],
)
def test_a_spreadsheets_table_reads_like_a_clean_one(join, table):
    dataset, _ = join(table)
    added = set(dataset.columns) - {"slide"}
    assert {name: values(dataset, name) for name in added} == EXPECTED


@pytest.mark.parametrize(
    ("name", "cells", "stated", "kind", "expected"),
    [
        ("x", ["1", "-2"], None, "integer", [1, -2]),
        ("x", ["1e-3", "NaN"], None, "float", [0.001, None]),
        ("x", ["b|a|b", ""], None, "set", [{"a", "b"}, None]),
        ("x", ["007", "12"], None, "category", ["007", "12"]),
        ("x", ["007", "12.0"], "integer", "integer", [7, 12]),
        ("x", ["None", "NA"], None, "category", ["None", None]),
        ("x", ["EU", "NA"], "category", "category", ["EU", "NA"]),
        ("x", ["3", "NA"], "category", "category", ["3", None]),
        ("x", ['"1,5"', "2"], "float", "float", [1.5, 2]),
        ("case_id", ["1", "2"], None, "category", ["1", "2"]),
        ("label", ["1.0", "0.0"], None, "category", ["1", "0"]),
        ("label", ["1", "0.5"], None, "float", [1, 0.5]),
    ],
)
def test_types_are_inferred_or_stated(join, name, cells, stated, kind, expected):
    table = f"slide,{name}\ns1,{cells[0]}\ns2,{cells[1]}\n"
    dataset, _ = join(table, types={name: stated} if stated else {})
    assert (dataset.columns[name], values(dataset, name)) == (kind, expected)


def test_columns_are_renamed_and_gathered_into_sets(join):
    dataset, _ = join(
        "Case ID,wsi,A,B,C\n7,s1,1,1,0\n8,s2,0,0,0\n9,s3,,,\n",
        slides=["s1", "s2", "s3"],
        on="wsi=slide",
        rename={"Case ID": "group"},
        sets={"tags": ["B", "A", "C"]},
    )
    assert set(dataset.columns) == {"slide", "group", "tags"}
    assert values(dataset, "group") == ["7", "8", "9"]
    assert dataset.counts("tags") == {"a": 1, "b": 1, "c": 0}
    assert values(dataset, "tags") == [{"a", "b"}, set(), None]


def test_accents_match_however_they_are_encoded(join):
    table = "slide,x\n\xe9,\xe9\ns2,e\u0301\n"
    dataset, _ = join(table, slides=["e\u0301", "s2"])
    assert dataset.counts("x") == {"\xe9": 2}


def test_dots_inside_names_are_not_extensions(join):
    table = "slide_id,x\nTCGA-DX1.AB12.svs,1\nTCGA-DX1,2\n"
    dataset, _ = join(table, slides=["TCGA-DX1.AB12", "TCGA-DX1.CD34"])
    assert values(dataset, "x") == [1, None]


@pytest.mark.parametrize("name", ["cat/a.jpg", "a.jpg", "a", "/d/cat/a.jpg", "a.png"])
def test_ids_match_keys_after_the_exact_ones(join, name):
    table = f"file,x\n{name},1\ndog/a.jpg,2\n"
    dataset, _ = join(table, keys=["cat/a.jpg", "dog/a.jpg"])
    assert values(dataset, "x") == [1, 2]


def test_an_id_that_could_mean_two_samples_is_an_error(join):
    with pytest.raises(sl.DataError, match="line 2.*cat/a.jpg.*dog/a.jpg"):
        join("file,x\na.jpg,1\n", keys=["cat/a.jpg", "dog/a.jpg"])


def test_the_table_replaces_the_labels_of_the_folders(join):
    dataset, _ = join("file,label\na,cat\nb,cat\n", keys=["cat/a.jpg", "dog/b.jpg"])
    assert values(dataset, "label") == ["cat", "cat"]


def test_what_is_left_over_or_dropped_is_named(join):
    dataset, warnings = join("slide,region\ns1,NA\ns9,EU\n")
    assert values(dataset, "region") == [None, None]
    assert '1 row(s) have no sample: "s9" (line 3)' in warnings
    assert '1 sample(s) have no row, so the table gives them no values: "s2' in warnings
    assert '"NA" (line 2)' in warnings


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "needs a header"),
        ("slide,x\n", "no row follows"),
        ("slide,x\r\n\r\ns1,a\r\ns1,b\r\n", "line 3 and line 4.*disagree"),
        ("slide,x\nt1,a\n", "no row matches.*t1.*s1"),
        ("slide,x\ns1.svs,a\ns1.tif,b\n", "line 2.*line 3.*both mean"),
        (b"slide,x\ns1,caf\xe9\n", "line 2.*UTF-8"),
        ('slide,x\ns1,"a\ns2,b\n', "line 2.*quote"),
        ("slide,x\ns1,1,5\n", "line 2.*3 cell"),
        ("slide,x,y\ns1,1,2\ns2,1\n", "line 3.*2 cell"),
        ("slide,x,X\ns1,1,2\n", "twice"),
        ("slide;x\ns1;1,234\n", "line 2.*not a plain number"),
        ("slide;x\ns1;0,5\ns2;1,5\ns3;1.234\n", "line 4.*not a plain number"),
        ("slide;x\ns1;1.234\n", "line 2.*thousands"),
        ("slide,x\ns1,1\ns2,2\ns3,unknown\n", "line 4.*x=category"),
    ],
)
def test_a_bad_table_is_explained(join, table, message):
    with pytest.raises(sl.DataError, match=f"table.csv.*{message}"):
        join(table)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("wsi,x\ns1,1\n", {}, "--on.*wsi.*slide"),
        ("slide,slide_id\ns1,s2\n", {}, "slide=slide, slide_id=slide"),
        (CLEAN, {"on": "slide_id=case"}, "case.*slide"),
        (CLEAN, {"rename": {"years": "x"}}, "years.*age"),
        (CLEAN, {"rename": {"age": "label"}}, "two columns"),
    ],
)
def test_wrong_options_list_the_choices(join, table, options, message):
    with pytest.raises(sl.UsageError, match=f"table.csv.*{message}"):
        join(table, **options)


@pytest.mark.parametrize("slip", ["Dog", "dog.", "\uff44\uff4f\uff47", "cat|DOG"])
def test_names_that_look_like_slips_are_kept_apart_with_a_warning(join, slip):
    dataset, warnings = join(f"slide,label\ns1,dog\ns2,{slip}\n")
    name = slip.split("|")[-1]
    assert {"dog", name} <= set(dataset.counts("label"))
    assert f'"{name}" (line 3) and "dog" (line 2)' in warnings


@pytest.mark.parametrize("names", [("HER2-", "HER2"), ("C", "C++"), ("v1.5", "v15")])
def test_signs_and_inner_points_are_no_slips(join, names):
    _, warnings = join("slide,label\ns1,{}\ns2,{}\n".format(*names))
    assert not warnings


@pytest.mark.parametrize("extension", ["jfif", "jpe", "JPG"])
def test_ids_may_lack_any_extension_that_is_packed(tmp_path, extension):
    write_files(tmp_path / "in", jpegs([f"a.{extension}"]))
    (tmp_path / "table.csv").write_text("file,x\na,1\n")
    sl.pack(tmp_path / "in", tmp_path / "out", labels=tmp_path / "table.csv")
    assert values(sl.Dataset(tmp_path / "out"), "x") == [1]


def test_a_label_table_may_be_json_lines(tmp_path):
    write_tree(tmp_path / "in", ["a.jpg", "b.jpg"])
    table = tmp_path / "table.jsonl"
    table.write_text('{"id": "b", "tags": ["x", "y"]}\n{"id": "a", "tags": []}\n')
    sl.pack(tmp_path / "in", tmp_path / "out", labels=table)
    assert values(sl.Dataset(tmp_path / "out"), "tags") == [set(), {"x", "y"}]


def test_a_header_with_many_empty_cells_costs_nothing_for_each_row(join):
    # Padding every row to this width would take 80 GB.
    rows = "s1,a\n" * 100_000
    dataset, _ = join("slide,x" + "," * 100_000 + "\n" + rows, slides=["s1"])
    assert values(dataset, "x") == ["a"]


def test_rows_of_an_unpacked_table_must_agree(small, tmp_path):
    folder = tmp_path / "unpacked"
    sl.unpack(small.path, folder)
    (table,) = folder.glob("*.csv")
    header, first, *rest = table.read_text().splitlines()
    changed = ",".join("dog" if cell == "cat" else cell for cell in first.split(","))
    table.write_text("\n".join([header, first, changed, *rest]))
    with pytest.raises(sl.DataError, match='line 2 and line 3.*disagree on "label"'):
        sl.pack(folder, tmp_path / "out", labels=table)


def test_a_bad_cell_is_not_blamed_on_the_choice_of_join(join):
    with pytest.raises(sl.DataError, match='table.csv: line 3: "12%"'):
        join("file,label,x\na,cat,1\nb,dog,12%\n", keys=["cat/a.jpg", "dog/b.jpg"])
