import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curate.core.errors import CurateError
from curate.video.times import format_time, parse_spans, parse_time

TYPED = {
    90: [
        "90",
        " 90 ",
        "90s",
        "90 Seconds",
        "1:30",
        "01:30",
        "0:01:30",
        "1m30s",
        "1 min 30",
        "1.5m",
        "1,5 min",
    ],
    150: [
        "２：３０",
        "2分30秒",
        "2'30\"",
        "2′30″",
        "2’30”",
        "2 : 30",
        "2 minutes, 30 seconds",
        "2 min. and 30 sec.",
    ],
    0.5: [".5", "0,5", "500ms", "0:00.5", "00:00:00,500", "0,500"],
    5400: ["1h30", "1 h 30 min", "90:00", "1:30:00", "1小时30分钟", "1.5 hours"],
}


@pytest.mark.parametrize(("text", "seconds"), [(text, s) for s, texts in TYPED.items() for text in texts])
def test_time_as_typed(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize(
    "text",
    ["", "-5", "nan", "inf", "1:75", "1:75:00", "1:2:3:4", "5 5", "1s 2m", "10 am", "1.2.3", "1,200", "1/2"],
)
def test_what_is_not_clearly_a_time_is_refused(text):
    with pytest.raises(CurateError):
        parse_time(text)


@pytest.mark.parametrize(
    "text",
    ["10:00-20:00", "10:00 – 20:00", "10m to 20m", "10-20min", "600..1200", "10：00～20：00", "10分到20分"],
)
def test_stretch_as_typed(text):
    assert parse_spans(text) == [(600, 1200)]


def test_several_and_open_stretches():
    assert parse_spans("-2:00, 5:00-6:00; 40:00-end") == [(0, 120), (300, 360), (2400, math.inf)]
    assert parse_spans("1,5-2,5") == [(1.5, 2.5)]


@pytest.mark.parametrize("text", ["10:00", "-", "20-10", "1-2-3", "10-20:00"])
def test_what_is_not_clearly_a_stretch_is_refused(text):
    with pytest.raises(CurateError):
        parse_spans(text)


@given(st.integers(0, 1_000_000))
def test_printed_time_reads_back(tenths):
    assert parse_time(format_time(tenths / 10)) == pytest.approx(tenths / 10)


@given(st.text("0123456789:.,-hms '", max_size=12))
def test_any_text_is_a_time_or_a_message(text):
    try:
        assert 0 <= parse_time(text) < math.inf
    except CurateError as error:
        assert error.help
