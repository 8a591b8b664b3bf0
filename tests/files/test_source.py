import datetime
import gzip
import os
import re
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import frame, problems, types

from knncli.cells.conversion import Wanted, read_batches, read_table
from knncli.cells.table import CellType, ColumnType
from knncli.errors import DataError, UsageError
from knncli.files.opening import open_source
from knncli.settings import InputOptions

X = {"x": ColumnType(CellType.NUMBER)}
LATE_TEXT = "n,x\n" + "1,1.50\n" * 60 + "".join(f"1,w{n}\n" for n in range(60))


def piped(content):
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    return os.fdopen(reading, "rb")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    content = "x,city\n1,Zürich\n".encode(encoding)
    with pytest.raises(DataError, match=f'encoding="{encoding}"'):
        read(content)
    assert frame(read(content, encoding=encoding)).loc[1, "city"] == "Zürich"


def test_a_late_undecodable_byte_is_placed(read, small_chunks):
    with pytest.raises(DataError, match="line 102: the text is not UTF-8"):
        read(b"x,y\n" + b"1,a\n" * 100 + b"1,\xfc\n")


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";;"},
        {"delimiter": '"'},
        {"decimal": "x"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"skip_rows": -1},
        {"date_format": "dd/mm/yyyy"},
        {"date_format": "%d/%d"},
    ],
)
def test_a_bad_option_is_a_usage_error(options):
    with pytest.raises(UsageError):
        InputOptions.checked(options)


def test_a_tab_can_be_spelled_out():
    spelled = {InputOptions.checked({"delimiter": tab}) for tab in ("tab", "\\t", "\t")}
    assert spelled == {InputOptions("\t")}


def test_a_path_that_cannot_be_read_is_a_data_error(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(DataError, match="cannot read"), open_source(path, InputOptions()):
            pass


def test_gzip_is_read_and_a_cut_off_archive_is_refused(read, small_chunks):
    packed = gzip.compress(LATE_TEXT.encode())
    assert len(frame(read(packed, name="a.csv.gz"))) == 120
    with pytest.raises(DataError, match="cannot read"):
        read(packed[:-20], name="a.csv.gz")


def test_a_column_that_turns_to_text_late_keeps_its_early_cells_as_written(read, small_chunks):
    assert frame(read(LATE_TEXT))["x"].tolist()[59:61] == ["1.50", "w0"]


def test_a_late_cell_settles_the_decimal_mark_of_a_whole_training_column(read, small_chunks):
    assert frame(read("n\tx\n" + "1\t1.234\n" * 60 + "1\t2,5\n")).loc[1, "x"] == 1234


def test_standard_input_can_be_read_twice_over(monkeypatch, small_chunks):
    with piped(LATE_TEXT.encode()) as pipe:
        monkeypatch.setattr("sys.stdin", type("Stdin", (), {"buffer": pipe}))
        with open_source("-", InputOptions()) as source:
            assert source.fraction_read() is None
            table = read_table(source, Wanted({"x": None}))
    assert frame(table)["x"].tolist()[59:61] == ["1.50", "w0"]
    assert table["x"].place(0) == "standard input, line 2"


def test_queries_stream_from_a_pipe_with_running_row_numbers(small_chunks):
    text = "x,y\n" + "".join(f"{n}.5,a\n" for n in range(100))
    with (
        piped(text.encode()) as pipe,
        open_source(f"/dev/fd/{pipe.fileno()}", InputOptions()) as source,
    ):
        tables = list(read_batches(source, Wanted(X)))
    found = pd.concat(frame(table) for table in tables)
    assert len(tables) > 3
    assert found["x"].to_dict() == {n + 1: n + 0.5 for n in range(100)}
    assert tables[-1]["x"].place(len(tables[-1]) - 1).endswith("line 101")


@pytest.mark.parametrize("cell", ["oops", '"2,5"'])
def test_a_type_that_breaks_in_a_late_query_is_caught(stream, small_chunks, cell):
    last = stream("y,x\n" + "a,1.5\n" * 100 + f"a,{cell}\n", X)[-1]
    assert 'line 102, column "x"' in problems(last)["x"]


@pytest.mark.parametrize(
    ("early", "late", "training"),
    [("1.234", "2,5", "0.5"), ("1,234", "2.5", "0,5"), ("1/2/2026", "1/13/2026", "13/1/2026")],
)
def test_a_later_batch_cannot_change_a_spelling(read, stream, small_chunks, early, late, training):
    known = types(read(f"x|y\n{training}|a\n"))
    last = stream("x|y\n" + f"{early}|a\n" * 60 + f"{late}|a\n", known)[-1]
    assert re.search(r"line 62.*how this column is being read", problems(last)["x"])


def test_queries_settle_their_own_spelling_and_fall_back_on_the_training_file(read, stream):
    known = types(read("x;day\n0,5;13/01/2026\n"))
    (own,) = stream("x,day\n1.5,01/13/2026\n", known)
    (inherited,) = stream("x|day\n1,234|01/02/2026\n", known)
    assert frame(own).loc[1].tolist() == [1.5, pd.Timestamp("2026-01-13")]
    assert frame(inherited).loc[1].tolist() == [1.234, pd.Timestamp("2026-02-01")]


def test_a_header_without_queries_gives_one_empty_table_of_the_right_types(stream):
    known = {kind.value: ColumnType(kind) for kind in CellType if kind is not CellType.LIST}
    (table,) = stream(",".join(known), known, written=["date"])
    assert [dtype.kind for dtype in frame(table).dtypes] == ["f", "M", "m", "O"]
    assert len(table["date"].written) == 0


def test_written_columns_are_trimmed_text(stream, small_chunks):
    tables = stream("y,x\n" + "a, 1.50\n" * 30 + "a,NA\na,\na,?\n", X, written=["x"], na=("?",))
    written = pd.concat(table["x"].cells for table in tables)
    assert written.dtype == "str"
    assert written.fillna("missing").tolist() == ["1.50"] * 30 + ["NA", "missing", "missing"]


def test_parquet_gives_the_same_table_as_csv(read, tmp_path):
    columns = {
        "a.b": [1, None],
        "price": [Decimal("1.250"), Decimal("2.000")],
        "ok": [True, None],
        "day": [datetime.date(2026, 1, 5), None],
        "at": [datetime.datetime(2026, 1, 5, 8, tzinfo=datetime.UTC), None],
        "time": [datetime.time(22, 20), None],
        "city": pa.array([" Oslo", "NA"]).dictionary_encode(),
    }
    path = str(tmp_path / "a.parquet")
    pq.write_table(pa.table(columns), path)
    with open_source(path, InputOptions()) as source:
        table = read_table(source, Wanted(dict.fromkeys(source.columns), ["a.b"]))
        assert source.fraction_read() == 1
    text = ",".join(columns) + "\n1,1.25,true,2026-01-05,2026-01-05 08:00,22:20,Oslo\n,2,,,,,NA\n"
    pd.testing.assert_frame_equal(
        frame(table).astype({"time": "m8[us]"}), frame(read(text)), check_dtype=False
    )
    assert table["a.b"].written[0] == "1"
    assert table["a.b"].place(1).endswith("a.parquet, row 2")


def test_parquet_that_is_damaged_or_nested_is_refused(read, tmp_path):
    with pytest.raises(DataError, match="as Parquet"):
        read("x,y\n1,2\n3,4\n", name="a.parquet")
    pq.write_table(pa.table({"x": [[1]]}), tmp_path / "b.parquet")
    assert (
        "`exclude`" in problems(read((tmp_path / "b.parquet").read_bytes(), name="a.parquet"))["x"]
    )


def test_options_and_formats_are_imported_without_pandas():
    code = (
        "import sys; import knncli.files.formats, knncli.files.destinations, knncli.settings;"
        "sys.exit(bool({'pandas', 'pyarrow', 'numpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_cells_with_line_breaks_are_split_in_bulk_and_keep_their_lines(
    read, monkeypatch, ending, chunk
):
    monkeypatch.setattr("knncli.files.csv.lines.CHUNK_BYTES", chunk)
    monkeypatch.delattr("knncli.files.csv.delimited.DelimitedReader._split_by_row")
    notes = [f'say ""hi"",{ending * (n % 3)}{n}' for n in range(50)]
    table = read(ending.join(["x,note", *(f'{n}.5,"{note}"' for n, note in enumerate(notes))]))
    assert list(table["note"].values) == [note.replace('""', '"') for note in notes]
    assert table["x"].place(49).endswith(f"line {2 + sum(1 + n % 3 for n in range(49))}")


@pytest.mark.parametrize("ending", ["\n\n", "\r\r\n"])
def test_so_are_rows_with_blank_lines_between_them(read, monkeypatch, notes, ending):
    monkeypatch.delattr("knncli.files.csv.delimited.DelimitedReader._split_by_row")
    table = read(ending.join(["x,y", *(f"{n}.5,a" for n in range(50))]))
    assert list(table["x"].values) == [n + 0.5 for n in range(50)]
    assert table["x"].place(49).endswith("line 101")
    assert "skipped 50 empty rows" in notes.text
