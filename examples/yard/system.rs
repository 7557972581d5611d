//! The clock and the log.

use std::fmt::Display;
use std::time::{Duration, Instant};

use snapwire::Timestamp;

/// The time of each frame. They need not be in step with the ticks.
pub fn frames() -> impl Iterator<Item = Timestamp> {
    let start = Instant::now();
    std::iter::repeat_with(move || {
        std::thread::sleep(Duration::from_millis(5));
        start.elapsed().into()
    })
}

pub fn log(error: &impl Display) {
    eprintln!("{error}");
}
