import gzip
import math

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from periopipe.errors import UserError
from periopipe.tables import LINE, numbers, read_table, stream_table

REQUIRED = ["path", "subject"]
CLEAN = "path,subject,eye_x\na.jpg,007,1.5\nb.jpg,NA,\n"
EXPECTED = {"path": ["a.jpg", "b.jpg"], "subject": ["007", "NA"], "eye_x": ["1.5", ""]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table [1].csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n", "\n  \n")),
        "\ufeff" + CLEAN,
        "Août\n".encode("cp1252") + CLEAN.encode(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Eyes, "second batch; 2024, by, subject\n\n' + CLEAN,
        CLEAN.replace("path,subject,eye_x", " Path , SUBJECT,Eye X"),
        CLEAN.replace("eye_x", "eyeX"),
        CLEAN.replace("eye_x", "eye_x,"),
        CLEAN.replace("b.jpg", "path,subject,eye_x\nb.jpg"),
        CLEAN.replace("007", '"007"'),
        ",path,subject,eye_x\n0,a.jpg,007,1.5\n1,b.jpg,NA,\n",
    ],
)
def test_every_way_of_saving_gives_the_same_text(saved, content):
    assert read_table(saved(content), REQUIRED).to_dict("list") == EXPECTED


def test_compressed_text(saved):
    assert read_table(saved(gzip.compress(CLEAN.encode()), "t.csv.gz"), REQUIRED).to_dict("list") == EXPECTED


def test_the_index_is_the_line(saved):
    table = read_table(saved("Title\n\npath,subject\n \na,1\n\n \n \nb,2\n,\nc,3\n"), REQUIRED)
    assert list(table.index) == [5, 9, 11]


def test_an_accent_has_one_form_in_a_label_but_a_path_keeps_its_own(saved):
    table = read_table(saved("path,subject\nJose\u0301,Jose\u0301\nb,Jos\u00e9\n"), REQUIRED)
    assert table.to_dict("list") == {"path": ["Jose\u0301", "b"], "subject": ["Jos\u00e9"] * 2}


def test_a_cell_may_span_lines(saved):
    assert list(read_table(saved('path,subject,note\na,1,"so\nlong"\nb,2,\n'), REQUIRED)["path"]) == [
        "a",
        "b",
    ]


def test_a_spreadsheet_with_a_cover_a_title_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Eyes"],
        [],
        ["Path", "Subject", "x"],
        ["a", "007", 1.5],
        [],
        ["b", 7, 2],
        ["c", None, None],
    ):
        sheet.append(row)
    sheet.merge_cells("B6:B7")
    book.save(path := tmp_path / "t.XLSX")
    table = read_table(str(path), REQUIRED)
    assert table.to_dict("list") == {"path": [*"abc"], "subject": ["007", "7", "7"], "x": ["1.5", "2", ""]}
    assert list(table.index) == [4, 6, 7]

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(UserError, match="Data and Data Copy"):
        read_table(str(path), REQUIRED)


def test_parquet(tmp_path):
    columns = {"Path": ["a", "b"], "subject": pd.Categorical([7, 8]), "x": [0.1 + 0.2, math.nan]}
    pd.DataFrame(columns, index=[5, 3]).to_parquet(path := str(tmp_path / "t.parquet"))
    text = {"path": ["a", "b"], "subject": ["7", "8"], "x": ["0.30000000000000004", ""]}
    assert read_table(path, REQUIRED).to_dict("list") == text
    [batch] = stream_table(path, ["x"], optional=["path"], numeric=["x"])
    assert batch.schema.names == ["path", "x", LINE]
    np.testing.assert_array_equal(numbers(batch["x"]), columns["x"])


def test_a_letter_may_straddle_two_blocks(saved):
    for title in ("", "\n"):
        path = saved("path,subject\n" + title + f"{'é' * 1000},1\n" * 2200)
        assert read_table(path, REQUIRED)["path"].tolist() == ["é" * 1000] * 2200


def test_a_long_file_comes_in_batches_with_its_lines(saved):
    row, count = "x" * 200 + ",{}\n \n", 30_000
    path = saved("name,value\n" + "".join(row.format(2 * n + 2) for n in range(count)))
    batches = list(stream_table(path, ["score"], aliases={"value": "score"}))
    assert len(batches) > 1
    assert sum(map(len, batches)) == count
    for batch in batches:
        np.testing.assert_array_equal(numbers(batch["score"]), batch[LINE])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("path,subject\n", "no rows"),
        ("path,subject", "no rows"),
        ("path;person\na;1\n", "no column called 'subject'.*path, person"),
        ("path,subject,Subject\na,1,2\n", "two columns that mean 'subject'"),
        ("path,subject,x\na,1,2\nb,1,2,5\n", "line 3: 4 cells"),
        ("path,subject,x\na,1,2,5\n", "line 2: column 4 holds '5' but has no name"),
        ('path,subject\na,1\nb,"2\nc,3\n', "line 3: a quote is not closed"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("NA", "José").encode("cp1252"), "not UTF-8"),
        ("path,subject\na,1\nJosé,1,2\n".encode("cp1252"), "not UTF-8"),
        ("path,subject\na,é".encode()[:-1], "not UTF-8"),
        ("Title\n\npath,subject\na,1\n \nb,1,2\n", "line 6: 3 cells"),
        ("file,person\nsubject1/a,subject1\n", "likeliest row reads: file, person"),
    ],
)
def test_a_mistake_is_named(saved, content, message):
    with pytest.raises(UserError, match=message):
        read_table(saved(content), REQUIRED)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(UserError, match="cannot be read"):
        read_table(saved(CLEAN, name), REQUIRED)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "-2e-3", "+4", "", "NA"], [1.234, -0.002, 4, math.nan, math.nan]),
        (["1,234", "0,125", "3"], [1.234, 0.125, 3]),
        (["1,5E-03", "\N{MINUS SIGN}2,5"], [0.0015, -2.5]),
        (["1,234.5", "2,000", "7.125"], [1234.5, 2000, 7.125]),
        (["1.234,5", "2.000", "7,125"], [1234.5, 2000, 7.125]),
        (["1\u00a0234,5"], [1234.5]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(numbers(pa.array(cells)), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "'1,234' may have a decimal comma or"),
        (["1,5", "2.5"], "'2.5' has a decimal point, but"),
        (["1,5", "2.500"], "'2.500' may have a decimal point or"),
        (["1,5", "1,2,3"], "'1,2,3' is not a number"),
        (["1", "12 px"], "'12 px' is not a number"),
    ],
)
def test_a_doubtful_number_is_refused(cells, message):
    with pytest.raises(UserError, match=f"t.csv, line 9, column 'x': {message}"):
        numbers(pd.Series(cells, [8, 9], name="x"), "t.csv")


def test_two_colons_in_a_local_name_are_no_chain_of_urls(tmp_path):
    (path := tmp_path / "a::b.csv").write_text(CLEAN)
    assert read_table(str(path), REQUIRED).to_dict("list") == EXPECTED
