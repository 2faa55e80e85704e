import numpy as np
import pytest

from tiler.ir.errors import InputError
from tiler.ir.sizes import parse_flag, parse_size


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (32768, 32768),
        (np.int32(7), 7),
        (4096.0, 4096),
        (np.float64(128), 128),
        ("32768", 32768),
        ("32_768", 32768),
        ("32k", 32768),
        ("32K", 32768),
        ("32 k", 32768),
        ("1m", 1048576),
        ("1M", 1048576),
        ("2G", 2147483648),
        ("1.5k", 1536),
        ("1.125k", 1152),
        ("4096.0", 4096),
        ("32.00", 32),
        ("4096.000", 4096),
        (" 64\t", 64),
        ("+8", 8),
        ("\uff13\uff12k", 32768),  # full-width digits, from a Chinese input method
        ("0", 0),
        ("-1.5k", -1536),
        ("9007199254740993.0", 9007199254740993),  # a float would round this one
    ],
)
def test_size(value, expected):
    size = parse_size(value, "--seq")
    assert size == expected
    assert type(size) is int


@pytest.mark.parametrize(
    "value",
    [
        *("", "k", "abc", "1.5", "1.1k", "1__0", "_1", "--1", "nan", "1.05E+06", "1,2", "²"),
        *(True, np.True_, None, 1.5, float("nan"), float("inf"), [1]),
    ],
)
def test_not_a_size(value):
    with pytest.raises(InputError, match=r"^--seq: .* is not a whole number\. Write it like 32768"):
        parse_size(value, "--seq")


@pytest.mark.parametrize(
    ("value", "fix"),
    [("4,096", 4096), ("1.024", 1024), ("32.000", 32000), ("1 048 576", 1048576), (1.024, 1024)],
)
def test_thousands_separator_is_never_guessed(value, fix):
    with pytest.raises(InputError, match=rf"^a\.csv:2: .* is ambiguous.* such as {fix}\.$"):
        parse_size(value, "a.csv:2")


@pytest.mark.parametrize(
    "value",
    ["9" * 5000, "0." + "1" * 5000, "9" * 12 + "G", 10**5000],
    ids=["digits", "fraction", "unit", "int"],
)
def test_too_long(value):
    with pytest.raises(InputError, match=r"^--m: the number is too long\. Use at most 18 digits"):
        parse_size(value, "--m")


@pytest.mark.parametrize(
    "value", [True, np.True_, 1, 1.0, "1", "1.0", "TRUE", " Yes ", "y", "T", "on"]
)
def test_true(value):
    assert parse_flag(value, "causal") is True


@pytest.mark.parametrize(
    "value", [False, np.False_, 0, 0.0, "0", "0.0", "False", "NO", "n", "f", "Off"]
)
def test_false(value):
    assert parse_flag(value, "causal") is False


@pytest.mark.parametrize("value", ["", "maybe", 2, 0.5, None])
def test_not_a_flag(value):
    with pytest.raises(InputError, match=r"^causal: .* Write true or false\.$"):
        parse_flag(value, "causal")
