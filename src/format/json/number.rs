//! Reads JSON numbers as the types that the format needs, each correctly rounded.

use std::ops::RangeInclusive;

use super::error::{Checked, Fault};
use super::item::TIME_RANGE;
use super::scan::{Scan, Scanner};
use crate::state::{Problem, Timestamp};

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    text: &'a str,
    /// All its digits as an integer, and how many follow the point, if it has no exponent and they fit.
    decimal: Option<(i64, usize)>,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub(super) fn number(&mut self) -> Scan<Number<'a>> {
        let start = self.at;
        let negative = self.byte() == b'-';
        self.at += usize::from(negative);
        let mut digits = 0;
        let whole = if self.byte() == b'0' {
            self.at += 1;
            1
        } else {
            self.digits(&mut digits)?
        };
        let mut places = 0;
        if self.byte() == b'.' {
            self.at += 1;
            places = self.digits(&mut digits)?;
        }
        let mut decimal = (whole + places <= 18).then(|| (if negative { -digits } else { digits }, places));
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits(&mut digits)?;
            decimal = None;
        }
        Ok(Number { text: &self.text[start..self.at], decimal })
    }

    /// Appends one or more digits to `value`, and counts them.
    #[inline(always)]
    fn digits(&mut self, value: &mut i64) -> Scan<usize> {
        let (start, mut at) = (self.at, self.at);
        while let Some(digit @ b'0'..=b'9') = self.text.as_bytes().get(at) {
            *value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            at += 1;
        }
        self.at = at;
        if at == start { self.fail("a digit") } else { Ok(at - start) }
    }

    #[inline]
    pub(super) fn at_number(&mut self) -> bool {
        matches!(self.peek(), b'-' | b'0'..=b'9')
    }

    pub(super) fn double(&mut self) -> Scan<Checked<f64>> {
        if !self.at_number() {
            return self.refuse("a number");
        }
        let value = self.number()?.to_f64();
        Ok(if value.is_finite() { Ok(value) } else { Err(Fault::Value(Problem::NotFinite)) })
    }

    /// Reads fractional milliseconds.
    #[inline]
    pub(super) fn time(&mut self) -> Scan<Checked<Timestamp>> {
        if !self.at_number() {
            return self.refuse("a number");
        }
        let number = self.number()?;
        let time = match number.decimal {
            // Far from the origin, a detour through `f64` could be a microsecond off.
            Some((digits, places @ ..=3)) => {
                Some(Timestamp::from_micros(digits.saturating_mul([1000, 100, 10, 1][places])))
            }
            _ => Timestamp::from_millis_f64(number.to_f64()),
        };
        Ok(time.filter(|time| time.fits_wire()).ok_or(Fault::Value(TIME_RANGE)))
    }

    /// Reads a whole number, however it is spelt: `1000`, `1000.0` or `1e3`.
    #[inline]
    pub(super) fn integer<T>(&mut self, range: RangeInclusive<T>) -> Scan<Checked<T>>
    where
        T: Copy + Into<i128> + TryFrom<i128>,
    {
        if !self.at_number() {
            return self.refuse("a whole number");
        }
        let Some(value) = self.number()?.to_integer() else {
            return Ok(Err(Fault::Expected("a whole number")));
        };
        let nearest = value.clamp((*range.start()).into(), (*range.end()).into());
        let value = T::try_from(value).ok().filter(|_| value == nearest);
        Ok(value.ok_or(Fault::Value(Problem::OutOfRange { limit: nearest as f64 })))
    }
}

impl Number<'_> {
    /// The nearest `f32`, which is infinite beyond its range.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        if let Some((digits, places)) = self.decimal
            && digits.unsigned_abs() < 1 << 53
            && let Some(power) = POWERS_OF_TEN.get(places)
        {
            // Both operands are exact, so the quotient is correctly rounded. Rounding it once more is
            // right unless it lies halfway between two `f32`.
            let quotient = digits as f64 / power;
            if quotient.to_bits() & 0x1FFF_FFFF != 0x1000_0000 {
                return (quotient as f32).copysign(if self.text.starts_with('-') { -1.0 } else { 1.0 });
            }
        }
        self.text.parse().unwrap_or(f32::NAN)
    }

    fn to_f64(self) -> f64 {
        self.text.parse().unwrap_or(f64::NAN)
    }

    #[inline]
    fn to_integer(self) -> Option<i128> {
        if let Some((digits, 0)) = self.decimal {
            return Some(digits.into());
        }
        let value = self.to_f64();
        self.text.parse().ok().or((value.trunc() == value).then_some(value as i128))
    }
}
