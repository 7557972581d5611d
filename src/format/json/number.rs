//! Reads JSON numbers as the types that the format needs. The standard library converts the digits.

use std::ops::RangeInclusive;

use super::error::{Checked, Fault};
use super::scan::{Scan, Scanner};
use crate::state::{Problem, Timestamp};

impl Scanner<'_> {
    /// Reads the nearest `f32`, which is infinite beyond its range. Any other value is passed over.
    #[inline(always)]
    pub(super) fn float(&mut self) -> Scan<Option<f32>> {
        if self.at_number() { Ok(self.number()?.parse().ok()) } else { self.skip().map(|_| None) }
    }

    pub(super) fn double(&mut self) -> Scan<Checked<f64>> {
        if !self.at_number() {
            return self.refuse("a number");
        }
        let value = self.number()?.parse().ok().filter(|value: &f64| value.is_finite());
        Ok(value.ok_or(Fault::Value(Problem::NotFinite)))
    }

    /// Reads fractional milliseconds.
    #[inline]
    pub(super) fn time(&mut self) -> Scan<Checked<Timestamp>> {
        if !self.at_number() {
            return self.refuse("a number");
        }
        let text = self.number()?;
        let time = exact_time(text).or_else(|| Timestamp::from_millis_f64(text.parse().ok()?));
        Ok(time.filter(|time| time.fits_wire()).ok_or(Fault::Value(Timestamp::OUT_OF_RANGE)))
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
        let Some(value) = whole_number(self.number()?) else {
            return Ok(Err(Fault::Expected("a whole number")));
        };
        let nearest = value.clamp((*range.start()).into(), (*range.end()).into());
        let value = T::try_from(value).ok().filter(|_| value == nearest);
        Ok(value.ok_or(Fault::Value(Problem::OutOfRange { limit: nearest as f64 })))
    }
}

/// Converts milliseconds with at most three decimals. Far from the origin, `f64` could be a microsecond off.
fn exact_time(text: &str) -> Option<Timestamp> {
    let point = text.bytes().position(|byte| byte == b'.');
    let (whole, decimals) = point.map_or((text, "0"), |point| (&text[..point], &text[point + 1..]));
    let scale = [100, 10, 1].get(decimals.len() - 1)?;
    let fraction = scale * decimals.parse::<i64>().ok()?;
    let whole = Timestamp::from_millis(whole.parse().ok()?).as_micros();
    Some(Timestamp::from_micros(whole.saturating_add(if text.starts_with('-') {
        -fraction
    } else {
        fraction
    })))
}

#[inline]
fn whole_number(text: &str) -> Option<i128> {
    text.parse().ok().or_else(|| {
        let value: f64 = text.parse().ok()?;
        (value.trunc() == value).then_some(value as i128)
    })
}
