//! The priorities of notices, which follow those that the application gives its entities.

/// How urgent a notice is, beside a typical entity.
#[derive(Clone, Copy, Debug)]
pub enum Urgency {
    /// A notice to one peer. These are few and small, and settle who may send what.
    High,
    Normal,
    /// An old removal, which only a peer that is catching up still lacks.
    Low,
}

/// The priorities of the entities that are being sent.
#[derive(Debug, Default)]
pub struct Priorities {
    /// A float's bits are close to its logarithm, so their mean is close to the geometric mean. Unlike a sum
    /// of floats, it does not drift as entities come and go.
    sum_of_bits: u64,
    count: u64,
}

impl Priorities {
    pub const DEFAULT: f32 = 1.0;

    pub fn add(&mut self, priority: f32) {
        self.sum_of_bits += u64::from(priority.to_bits());
        self.count += 1;
    }

    pub fn remove(&mut self, priority: f32) {
        self.sum_of_bits -= u64::from(priority.to_bits());
        self.count -= 1;
    }

    pub fn for_notice(&self, urgency: Urgency) -> f32 {
        let typical = self
            .sum_of_bits
            .checked_div(self.count)
            .map_or(Self::DEFAULT, |bits| f32::from_bits(bits as u32));
        let factor = match urgency {
            Urgency::High => 16.0,
            Urgency::Normal => 1.0,
            Urgency::Low => 1.0 / 64.0,
        };
        (typical * factor).clamp(f32::MIN_POSITIVE, f32::MAX)
    }
}
