"""Decimal digits to the nearest float and back, exactly as Python's `float` and `%` give them.

A power of ten is held as the sum of two floats, so a product is known to about 100 bits. The few
numbers that are too near a tie for that, or are out of the table's range, are left to Python.
"""

import math
from fractions import Fraction

import numpy as np

from widemargin.io.scanning.characters import (
    CAPITAL_E,
    MINUS,
    NINE,
    PLUS,
    POINT,
    SMALL_E,
    ZERO,
    Buffer,
)
from widemargin.io.scanning.running import step

#: The largest exponent in the table.
REACH = 100
#: Floats hold every whole number below the first, and every power of ten up to the second.
EXACT_BELOW, EXACT_POWER = 2**53, 22
#: A further digit could overflow 64 bits.
FULL = 10**17
#: More than the relative error of a product.
DOUBT = 2.0**-90
#: In place of a precision: the fewest digits that read back exactly.
SHORTEST = 0
#: In place of a number's digits, where Python has to find them.
UNKNOWN = -1

_POWERS = [Fraction(10) ** exponent for exponent in range(-REACH, REACH + 1)]
_HIGH = np.array([float(power) for power in _POWERS])
_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@step
def read_decimal(text: Buffer, at: int, mark: int) -> tuple[float, int, int, int]:
    """Read the number that starts here, whose decimal mark is a point or `mark`.

    Return its value or NaN, and where its whole part, its digits and the number end.
    """
    sign = -1.0 if text[at] == MINUS else 1.0
    first = at + _is_sign(text[at])
    digits, dropped, whole_end = _append_digits(text, first, 0, 0)
    at, exponent, is_empty = whole_end, 0, whole_end == first
    if text[at] == POINT or text[at] == mark:
        digits, dropped, at = _append_digits(text, at + 1, digits, dropped)
        exponent = whole_end + 1 - at
        is_empty &= exponent == 0
    digits_end = at
    if text[at] == SMALL_E or text[at] == CAPITAL_E:
        first = at + 1 + _is_sign(text[at + 1])
        size, _, at = _append_digits(text, first, 0, 0)
        exponent += -size if text[first - 1] == MINUS else size
        is_empty |= at == first
    value = math.nan if is_empty else _to_float(digits, exponent + dropped, dropped)
    return sign * value, whole_end, digits_end, at


@step
def _is_sign(byte: int) -> bool:
    return (byte == MINUS) | (byte == PLUS)


@step
def _append_digits(text: Buffer, at: int, digits: int, dropped: int) -> tuple[int, int, int]:
    at = max(at, 0)  # It tells the compiler that no index counts from the end.
    while ZERO <= text[at] <= NINE and digits < FULL:
        at, digits = at + 1, 10 * digits + (text[at] - ZERO)
    while ZERO <= text[at] <= NINE:
        at, dropped = at + 1, dropped + 1
    return digits, dropped, at


@step
def _to_float(digits: int, exponent: int, dropped: int) -> float:
    """digits × 10^exponent, or NaN. Dropped digits may add up to one unit."""
    if digits < EXACT_BELOW and abs(exponent) <= EXACT_POWER:
        return digits / _power(-exponent) if exponent < 0 else digits * _power(exponent)
    if abs(exponent) > REACH:
        return math.nan
    rounded, unit = float(digits), _power(exponent)
    high, low = _scale(rounded, exponent)
    low += (digits - int(rounded)) * unit
    least, most = low - DOUBT * high, low + DOUBT * high + min(dropped, 1) * unit
    return high + least if high + least == high + most else math.nan


@step
def _power(exponent: int) -> float:
    return float(_HIGH[REACH + exponent])


@step
def _scale(x: float, exponent: int) -> tuple[float, float]:
    """x × 10^exponent as a rounded product and its error, by Dekker's method."""
    high = x * _power(exponent)
    (a, b), (c, d) = _halves(x), _halves(_power(exponent))
    return high, a * c - high + a * d + b * c + b * d + x * float(_LOW[REACH + exponent])


@step
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to x, so that their products are exact."""
    spread = x * (2.0**27 + 1)
    top = spread - (spread - x)
    return top, x - top


def find_digits(values: Buffer, precision: int, digits: Buffer, exponents: Buffer) -> None:
    """Round the size of each value to `precision` digits, as digits × 10^exponent."""
    # Any 15 digits survive a float, so a shorter spelling is those with their zeros left off.
    fewest, most = (15, 17) if precision == SHORTEST else (precision, precision)
    for k in range(len(values)):
        x = abs(values[k])
        if x < min(_power(fewest), EXACT_BELOW) and x == int(x):
            digits[k], exponents[k] = int(x), 0
        else:
            digits[k], exponents[k] = _fewest_digits(x, fewest, most)


@step
def _fewest_digits(x: float, fewest: int, most: int) -> tuple[int, int]:
    digits, exponent = UNKNOWN, math.floor(math.log10(x)) + 2 - fewest
    for count in range(fewest, most + 1):
        exponent -= 1
        digits = _round(x, exponent, count)
        read = x if count == most or digits == UNKNOWN else _to_float(digits, exponent, 0)
        if read == x:
            break
        # Floats are twice as far apart above a power of two, so digits further off may still do.
        if math.isnan(read) or (count == most - 1 and math.frexp(x)[0] == 0.5):
            return UNKNOWN, 0
    return digits, exponent


@step
def _round(x: float, exponent: int, count: int) -> int:
    """The whole number that is nearest to x / 10^exponent, if that has `count` digits."""
    if abs(exponent) > REACH:
        return UNKNOWN
    high, low = _scale(x, -exponent)
    whole = int(high)
    rest = high - whole + low + 0.5
    carry = math.floor(rest)
    is_tie = abs(rest - carry - 0.5) > 0.5 - 1e-9
    # The logarithm of a number next to a power of ten may have been rounded across it.
    is_misplaced = high - _power(count - 1) + low < 0 or high > _power(count)
    return UNKNOWN if is_tie or is_misplaced else whole + carry


@step
def write_decimal(out: Buffer, at: int, digits: int, exponent: int, precision: int) -> int:
    """Write digits × 10^exponent as `%g` lays it out, and return where it ends."""
    while digits and digits % 10 == 0:
        digits, exponent = digits // 10, exponent + 1
    leading = exponent + count_digits(digits) - 1
    is_plain = -4 <= leading < (16 if precision == SHORTEST else precision)
    decimals = -exponent if is_plain else leading - exponent
    while decimals < 0:
        digits, decimals = 10 * digits, decimals + 1
    whole = max(leading, 0) + 1 if is_plain else 1
    stop = at + whole + (decimals and decimals + 1)
    digits = write_digits(out, stop - decimals, stop, digits)
    out[at + whole] = POINT  # With no decimals, what follows takes its place.
    write_digits(out, at, at + whole, digits)
    if is_plain:
        return stop
    out[stop], out[stop + 1] = SMALL_E, MINUS if leading < 0 else PLUS
    end = stop + 2 + max(count_digits(abs(leading)), 2)
    write_digits(out, stop + 2, end, abs(leading))
    return end


@step
def count_digits(number: int) -> int:
    count, limit = (1, 10) if number < 10**14 else (15, 10**15)
    while number >= limit and count < 19:  # No more fit in 64 bits.
        count, limit = count + 1, 10 * limit
    return count


@step
def write_digits(out: Buffer, start: int, stop: int, number: int) -> int:
    """Fill a span with the last digits of a number, and return the others."""
    for at in range(stop - 1, max(start, 0) - 1, -1):
        number = max(number, 0)  # It tells the compiler that division needs no sign.
        out[at] = ZERO + number % 10
        number //= 10
    return number
