//! Parsers for numeric flags. clap adds the flag's name to their errors.

use std::any::TypeId;
use std::ops::RangeInclusive;
use std::time::Duration;

/// An hour, in seconds.
pub const LONGEST_RUN: f64 = 3600.0;

/// Lets a numeric flag take a value such as `-1` or `-inf`, so that it is refused by that flag's name
/// rather than as an unknown flag.
pub fn accept_minus(flag: clap::Arg) -> clap::Arg {
    let numbers = [TypeId::of::<f64>(), TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<Duration>()];
    let numeric = numbers.iter().any(|number| flag.get_value_parser().type_id() == *number);
    flag.allow_hyphen_values(numeric)
}

pub fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("must be a number from {} to {}", range.start(), range.end()))
    }
}

pub fn bytes_from(least: u32) -> impl Fn(&str) -> Result<u32, String> + Clone {
    move |text| {
        let bytes = text.parse().ok().filter(|&bytes| bytes >= least);
        bytes.ok_or_else(|| format!("must be a whole number of bytes from {least} to {}", u32::MAX))
    }
}

pub fn run_length(text: &str) -> Result<f64, String> {
    within(0.01..=LONGEST_RUN)(text)
}

/// In hertz, up to one for every tick.
pub fn rate(text: &str) -> Result<f64, String> {
    within(0.1..=super::time::TICK_RATE.into())(text)
}

pub fn millis(text: &str) -> Result<Duration, String> {
    within(0.0..=60_000.0)(text).map(|millis| Duration::from_micros((millis * 1000.0).round() as u64))
}
