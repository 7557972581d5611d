//! The rate of a link that has shown congestion, in bytes a second: how it is cut, and how it rises again.

use std::time::Duration;

use super::loss::LossDetector;
use crate::state::Timestamp;

/// The share of the link's rate that a cut leaves.
const CUT: f64 = 0.85;
/// The share of a limit that the link is taken to carry when it shows congestion, and when it still does.
const OVERSHOOT: f64 = 0.9;
const LASTING_OVERSHOOT: f64 = 0.6;
/// What arrived is believed instead if it is under this share of the limit, as the link must have narrowed.
const COLLAPSE: f64 = 0.4;
const MIN_RATE: f64 = 500.0;
/// Random loss is measured over this many packets, or this long.
const CALIBRATION_PACKETS: u32 = 48;
const CALIBRATION_TIME: Duration = Duration::from_secs(1);
/// A limit ends once the link has carried all that there was to send for this long.
const CALM: Duration = Duration::from_secs(5);

/// A sign of congestion.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal {
    /// What arrived meanwhile.
    pub delivery_rate: f64,
    /// The last cut has not ended it.
    pub is_lasting: bool,
    /// Random loss has to be measured before the rate can make up for it.
    pub needs_calibration: bool,
}

/// For a while the rate is no more than what arrived, so that any loss is random.
#[derive(Clone, Copy, Debug)]
struct Calibration {
    delivery_rate: f64,
    packets: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub rate: f64,
    /// What the link carried before the last cut.
    pub capacity: f64,
    calibration: Option<Calibration>,
    cut_at: Timestamp,
    /// When something last had to wait, and for how many seconds the rate has been rising.
    held_at: Timestamp,
    rising_for: f64,
}

impl Limit {
    pub fn after(before: Option<Self>, signal: Signal, loss: &LossDetector, now: Timestamp) -> Self {
        let measured = loss.before_random_loss(signal.delivery_rate);
        // A measurement is too rough to keep streams level. Equal cuts do that, together with the way they rise.
        let capacity = match before.filter(|before| measured > COLLAPSE * before.rate) {
            Some(before) => before.rate * if signal.is_lasting { LASTING_OVERSHOOT } else { OVERSHOOT },
            None => measured,
        };
        let delivery_rate = capacity / loss.before_random_loss(1.0);
        let calibration = signal.needs_calibration.then_some(Calibration { delivery_rate, packets: 0 });
        let rate = (CUT * if signal.needs_calibration { delivery_rate } else { capacity }).max(MIN_RATE);
        Self { rate, capacity, calibration, cut_at: now, held_at: now, rising_for: 0.0 }
    }

    pub fn is_calibrating(&self) -> bool {
        self.calibration.is_some()
    }

    /// Counts a packet. After the last, the rate makes up for the loss that was found to be random.
    pub fn calibrate(&mut self, sent_at: Timestamp, loss: &LossDetector) {
        let is_done = |calibration: &mut Calibration| {
            calibration.packets += 1;
            calibration.packets >= CALIBRATION_PACKETS || sent_at.since(self.cut_at) > CALIBRATION_TIME
        };
        if let Some(calibration) = self.calibration.take_if(is_done) {
            self.restore(loss.before_random_loss(calibration.delivery_rate));
        }
    }

    /// The link turns out to carry this much.
    pub fn restore(&mut self, capacity: f64) {
        self.capacity = capacity;
        self.rate = self.rate.max(CUT * capacity);
    }

    /// Notes that there was more to send than the rate allows, and raises it if the link `seems_clear`.
    pub fn hold_back(&mut self, now: Timestamp, seems_clear: bool) {
        let seconds = now.since(std::mem::replace(&mut self.held_at, now)).as_secs_f64().min(0.1);
        if !seems_clear {
            self.rising_for /= 2.0;
        } else if !self.is_calibrating() {
            self.rising_for += seconds;
            // A slower stream gains more for its size, so streams that share a link even out. The longer
            // the link stays clear, the faster all gain, so that one that has widened is soon filled.
            let impatience = self.rising_for / 3.0;
            let gain = (50.0 / self.rate.sqrt()).min(0.8) + impatience * impatience * impatience;
            self.rate *= 1.0 + gain.min(1.5) * seconds;
        }
    }

    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        now.since(self.held_at) > CALM
    }

    pub fn estimate(&self) -> f64 {
        self.capacity.max(CUT * self.rate)
    }
}
