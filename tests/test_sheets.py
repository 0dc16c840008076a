"""Spreadsheets, from their text to stretches of files."""

import pytest

from twinvox.data.importing.rows import read_rows
from twinvox.errors import InputError
from twinvox.io.sheet_times import decimal_mark, parse_time
from twinvox.io.spreadsheet import Sheet

CLEAN = [("a b.wav", "007", 1.5, 4), ("c.wav", "x", 60, 70)]


@pytest.fixture
def read(tmp_path):
    for name in ("a b.wav", "c.wav"):
        (tmp_path / name).touch()

    def stretches(text, **chosen):
        (tmp_path / "a.csv").write_bytes(text.encode())
        rows = read_rows(Sheet(tmp_path / "a.csv", chosen), None)
        return [(u.entry.removeprefix(f"{tmp_path}/"), u.speaker, u.start, u.end) for u in rows]

    return stretches


@pytest.mark.parametrize(
    "text",
    [
        "path,speaker,start,end\na b.wav,007,1.5,4\nc.wav,x,60,70\n",
        "\ufeffMay\r\n\r\nSpeaker ID;Note;PATH;Start (s);End (s)\r\n;;;\r\n007;x;a b.wav;1,5;4\r\nx;;c.wav;60;70",
        'file\tspeaker\tstart\tend\n"a b.wav"\t="007"\t0:01.5\t0:04\nc.wav\tx\t1:00\t0:01:10\n',
        'sep=,\n"Path", "Speaker", "Start", "End"\n"a b.wav", "007", "1,5", "4"\n"c.wav", "x", "60", "70"\n',
        "path,speaker,start,end\na b.wav,007,1.5,4\npath,speaker,start,end\nc.wav,x,60,70\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    ("titles", "first", "second"),
    [
        ("Start (sec),End (sec)", "1.5,4", "60,70"),
        ("start_time,stop_time", "1.5,4", "60,70"),
        ("Begin Time - ss.msec,End Time - ss.msec", "1.5,4", "60,70"),
        ("start,duration", "1.5,2.5", "60,10"),
        ("offset,duration", "1.5,2.5", "60,10"),
        ("onset,offset", "1.5,4", "60,70"),
        ("end,length", "4,2.5", "70,10"),
        ("startMs,end [ms]", "1500,4000", "60000,70000"),
        ("start (min),end (s)", "0.025,4", "1,70"),
        ("start (mm:ss),end (mm:ss)", "00:01.5,00:04", "01:00,01:10"),
    ],
)
def test_times_are_found_under_their_usual_titles_and_in_their_units(read, titles, first, second):
    assert read(f"path,speaker,{titles}\na b.wav,007,{first}\nc.wav,x,{second}\n") == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,speaker,start sample,end sample\nc.wav,x,0,16000\n", "line 2: 'start sample' may be the start"),
        ("path,speaker,from,to\nc.wav,x,0,5\n", "line 2: 'from' may be the start"),
        ("path,speaker,Anfang,Ende\nc.wav,x,0,5\nc.wav,x,5,9\n", "lines 2 and 3: both name all of 'c.wav'"),
        ("path,speaker,start,onset\nc.wav,x,0,5\n", "two columns could be the start"),
        ("path,speaker,start\nc.wav,x,1,5\n", "line 2: more cells"),
        ('path,speaker\nc.wav,x\nc.wav,"y\nc.wav,z\n', "line 3: a quote is not closed"),
        ("Datei,Sprecher\nc.wav,x\n", "its fullest row is 'Datei, Sprecher'.*--column"),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_columns_can_be_named_or_ruled_out(read):
    text = "Datei,Sprecher,Anfang,Ende,start\na b.wav,007,1.5,4,9\nc.wav,x,60,70,9\n"
    assert read(text, path="datei", speaker="Sprecher", start="Anfang", end="Ende") == CLEAN
    assert read("path,speaker,from,to\nc.wav,x,110,112\n", start="", end="") == [("c.wav", "x", 0, None)]


@pytest.mark.parametrize(
    ("first", "second"),
    [('"noisy', ""), ('"noisy', '"also noisy'), ('"noisy', 'a 5" speaker'), ('"two\nlines, quoted"', '"say ""a"""')],
)
@pytest.mark.parametrize("separator", ",\t")
def test_no_quote_in_a_note_loses_a_row(read, first, second, separator):
    rows = [["path", "speaker", "start", "end", "notes"], [*CLEAN[0], first], [*CLEAN[1], second]]
    assert read("".join(separator.join(map(str, row)) + "\n" for row in rows)) == CLEAN


def test_a_comma_is_read_as_the_other_cells_show_or_else_refused():
    with pytest.raises(ValueError, match="fraction or thousands"):
        parse_time("1,234", decimal_mark(["1,234"]))
    assert parse_time("1,234", decimal_mark(["1,234", "0,5"])) == 1.234
    assert parse_time("1,234", decimal_mark(["1,234", "0.5"])) == 1234
