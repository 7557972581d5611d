//! Decides how many bytes a peer may be sent.
//!
//! A link starts *open*, with only a generous cap. Once it shows a queue it is *limited*: the rate is cut to
//! a little under what arrives, and rises until the queue shows again. A peer that is *silent* gets a trickle.
//! Rates are in bytes a second.

use std::time::Duration;

use super::delay::{DelayDetector, Progress, Queue};
use super::limit::{Limit, Signal};
use super::loss::{Load, LossDetector, Settled};
use super::pacer::Pacer;
use crate::delivery::sent_packets::{AckReport, SentPacket};
use crate::state::Timestamp;

/// What an open link is sent at once, and before an ack, until it has delivered more than that.
const OPEN_BURST: f64 = 512_000.0;
const OPEN_WINDOW: f64 = 4_000_000.0;
/// Half of how far ahead a receiver lets a packet be.
const MAX_PACKETS_IN_FLIGHT: usize = 16_384;
/// Fewer bytes in flight than this are no reason to limit a link, whatever the delay.
const LEAST_QUEUE: u64 = 1200;

/// A delay that this many cuts have not shortened is the link's own, or other traffic's.
const MAX_FUTILE_CUTS: u32 = 4;

/// A peer is silent once it has left packets unanswered for this long, and for two round trips.
const SILENCE: Duration = Duration::from_secs(1);
/// It is then sent as many bytes a second as this many small packets have.
const TRICKLE_PACKETS: f64 = 60.0;
/// For a peer whose acks all come too late to count, because the queue is that long.
const DRAINING_TRICKLE: f64 = 400.0;
/// For a peer that may be listening, although it has never answered.
const LISTENER_TRICKLE: f64 = 128_000.0;
/// Below this rate, the empty packets that ask for an ack would themselves fill the link.
const PROBED_RATE: f64 = 24_000.0;
/// Packets that are paced wait at least this long for each other, which bounds the work of choosing them.
const PACING_STEP: Duration = Duration::from_millis(4);

/// Whether a peer can be expected to acknowledge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listener {
    Acknowledging,
    /// It never has, and its format does not require it.
    MaybeForeign,
}

/// Cuts in a row after which the delay was the same as before.
#[derive(Clone, Copy, Debug)]
struct FutileCuts {
    count: u32,
    delay: f64,
    capacity: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Congestion {
    delay: DelayDetector,
    loss: LossDetector,
    pacer: Pacer,
    limit: Option<Limit>,
    futile_cuts: Option<FutileCuts>,
    /// Bytes: all that were sent, those up to the newest acknowledged packet, and those acknowledged.
    sent: u64,
    passed: u64,
    delivered: u64,
    /// What has lately arrived, and where the next measurement starts.
    delivery_rate: Option<f64>,
    mark: Option<Progress>,
    /// The first packet since the last ack.
    unanswered_since: Option<Timestamp>,
    last_trip: Duration,
    acked_at: Timestamp,
    /// The usual time between acks, in seconds.
    ack_spacing: f64,
    has_late_acks: bool,
    /// Packets sent before this say nothing of the link as it is now fed.
    judged_from: Timestamp,
    /// Whether the last allowance was the pacer's, and whether the window left none.
    is_paced: bool,
    is_window_full: bool,
}

impl Congestion {
    /// Counts a packet that will be acknowledged, and returns the bytes of all those so far.
    pub fn on_sent(&mut self, now: Timestamp, bytes: usize) -> u64 {
        self.unanswered_since.get_or_insert(now);
        if self.is_paced {
            self.pacer.spend(bytes);
        }
        self.sent += bytes as u64;
        self.sent
    }

    /// `is_timed` is false while the caller's clock stands still, when round trips cannot be trusted.
    pub fn on_ack<R>(&mut self, now: Timestamp, report: &AckReport<R>, is_timed: bool) {
        self.delivered += report.bytes;
        self.has_late_acks |= report.is_too_late;
        let Some(newest) = &report.newest else { return };
        let in_flight = self.bytes_in_flight();
        self.passed = newest.bytes_so_far;
        self.unanswered_since = (self.passed < self.sent).then_some(now);
        self.has_late_acks = false;
        self.last_trip = now.since(newest.sent_at);

        let spacing = now.since(std::mem::replace(&mut self.acked_at, now)).as_secs_f64();
        if spacing > 4.0 * self.ack_spacing + 0.1 && report.skips_packets {
            // An outage is not congestion.
            self.judged_from = self.judged_from.max(newest.sent_at);
            self.start_over();
        }
        self.ack_spacing += (spacing.min(0.5) - self.ack_spacing) / 8.0;
        let progress = Progress { at: now, delivered: self.delivered };
        self.measure_delivery(progress);

        if is_timed && newest.sent_at >= self.judged_from && !self.last_trip.is_zero() {
            self.delay.set_rate(self.limit.map(|limit| limit.rate));
            match self.delay.sample(self.last_trip.as_secs_f64(), progress) {
                // On an open link, a delay that has only stepped up is a longer route.
                Some(queue) if self.limit.is_some() || queue.is_growing && in_flight > LEAST_QUEUE => {
                    self.on_queue(now, queue);
                }
                None if !self.delay.sees_queue() => self.futile_cuts = None,
                _ => {}
            }
        }
    }

    fn measure_delivery(&mut self, progress: Progress) {
        let mark = *self.mark.get_or_insert(progress);
        if progress.at.since(mark.at) >= Duration::from_millis(100) {
            let rate = progress.rate_since(mark);
            self.delivery_rate = Some(self.delivery_rate.map_or(rate, |before| before.midpoint(rate)));
            self.mark = Some(progress);
        }
    }

    fn on_queue(&mut self, now: Timestamp, queue: Queue) {
        let is_lasting =
            self.futile_cuts.is_some_and(|cuts| cuts.count > 0 || queue.delay > 1.5 * cuts.delay);
        let is_futile = |cuts: &FutileCuts| (queue.delay - cuts.delay).abs() < self.delay.threshold() / 2.0;
        let capacity =
            self.limit.map_or(self.loss.before_random_loss(queue.delivery_rate), |limit| limit.capacity);
        let cuts = match self.futile_cuts.filter(is_futile) {
            Some(cuts) => FutileCuts { count: cuts.count + 1, ..cuts },
            None => FutileCuts { count: 0, delay: queue.delay, capacity },
        };
        self.futile_cuts = Some(cuts);
        if cuts.count == MAX_FUTILE_CUTS || cuts.count > 1 && self.bytes_in_flight() < LEAST_QUEUE {
            return self.accept_delay(now);
        }
        let needs_calibration = !self.loss.knows_random_loss();
        let rate =
            self.cut(now, Signal { delivery_rate: queue.delivery_rate, is_lasting, needs_calibration });
        // The queue feeds the link while it empties.
        self.pacer.pause(now, rate, queue.delay.min(1.0));
    }

    /// Takes the delay for the link's own, and undoes the cuts that were made for it.
    fn accept_delay(&mut self, now: Timestamp) {
        if let Some((limit, cuts)) = self.limit.as_mut().zip(self.futile_cuts.take()) {
            limit.restore(cuts.capacity);
        }
        self.delay.rebase(now);
    }

    /// Takes each packet once its fate is final, in the order of sending.
    pub fn on_settled<R>(&mut self, now: Timestamp, packet: &SentPacket<R>) {
        if packet.sent_at < self.judged_from || packet.bytes_so_far > self.passed {
            return;
        }
        let load = match &mut self.limit {
            Some(limit) if limit.is_calibrating() => {
                limit.calibrate(packet.sent_at, &self.loss);
                Load::Safe
            }
            Some(limit) if limit.rate < limit.capacity => Load::Likely,
            None if !self.delay.sees_queue() => Load::Unlimited,
            _ => Load::Probing,
        };
        let settled = Settled { sent_at: packet.sent_at, bytes: packet.bytes, is_lost: packet.is_lost() };
        if let Some(delivery_rate) = self.loss.settle(settled, load) {
            // Loss comes and goes, so it is never taken for a collapse of a link that has a limit.
            let delivery_rate = delivery_rate.max(self.limit.map_or(0.0, |limit| limit.rate / 2.0));
            self.cut(now, Signal { delivery_rate, is_lasting: false, needs_calibration: true });
        }
    }

    /// Returns the new rate.
    fn cut(&mut self, now: Timestamp, signal: Signal) -> f64 {
        let limit = Limit::after(self.limit, signal, &self.loss, now);
        if signal.needs_calibration {
            self.loss.doubt_random_loss(self.limit.is_none());
        }
        self.limit = Some(limit);
        self.judged_from = now;
        self.start_over();
        limit.rate
    }

    fn start_over(&mut self) {
        self.delay.start_over();
        self.loss.start_over();
    }

    /// Notes that a pass had more to send than it was allowed, which is when a limit rises.
    pub fn on_held_back(&mut self, now: Timestamp) {
        let is_answered = self.unanswered_since.is_none_or(|since| now.since(since) < self.patience() / 2);
        if let Some(limit) = &mut self.limit {
            limit.hold_back(now, is_answered && !self.is_window_full && !self.delay.sees_queue());
        }
    }

    /// The bytes that may be sent now.
    pub fn allowance(&mut self, now: Timestamp, pace: Pace) -> usize {
        self.limit.take_if(|limit| limit.has_lapsed(now));
        let frame = pace.frame.clamp(Duration::from_millis(20), Duration::from_millis(100));
        let in_flight = self.bytes_in_flight() as f64;
        if let Some(trickle) = self.trickle(now, pace) {
            self.pacer.refill(now, trickle, Duration::from_millis(100).max(pace.interval).min(SILENCE));
            self.is_paced = true;
            self.is_window_full = false;
            // A few large portions a second spare the work of choosing from all that is waiting.
            let allowance = self.pacer.allowance(pace.mtu);
            return if allowance > 0 { allowance.max((trickle / 4.0) as usize) } else { 0 };
        }
        let round_trip = self.delay.base().unwrap_or(0.1);
        let (burst, window) = match self.limit {
            Some(limit) => {
                self.pacer.refill(now, limit.rate, frame);
                let slack = self.delay.threshold() + 2.0 * self.ack_spacing.min(0.05) + frame.as_secs_f64();
                let window = limit.rate * (round_trip + slack) + 2.0 * pace.mtu as f64;
                (self.pacer.allowance(pace.mtu) as f64, window)
            }
            None => {
                let rate = 3.0 * self.loss.before_random_loss(self.delivery_rate.unwrap_or(0.0));
                let tick = pace.interval.clamp(frame, Duration::from_millis(250)).as_secs_f64();
                (OPEN_BURST.max(rate * tick), OPEN_WINDOW.max(rate * (round_trip + tick + 0.1)))
            }
        };
        let space = window.min((MAX_PACKETS_IN_FLIGHT * pace.mtu) as f64) - in_flight;
        self.is_paced = self.limit.is_some();
        self.is_window_full = space <= 0.0;
        if self.is_window_full { 0 } else { burst.min(space.max(pace.mtu as f64)) as usize }
    }

    /// Takes the place of [`Self::allowance`] for a peer that is sent all that there is.
    pub fn stand_aside(&mut self) {
        self.is_paced = false;
        self.is_window_full = false;
    }

    fn trickle(&self, now: Timestamp, pace: Pace) -> Option<f64> {
        let rate = match pace.listener {
            Listener::MaybeForeign => LISTENER_TRICKLE,
            Listener::Acknowledging if self.has_late_acks => DRAINING_TRICKLE,
            Listener::Acknowledging => {
                let usual = TRICKLE_PACKETS * pace.small_packet_bytes as f64;
                self.limit.map_or(usual, |limit| usual.min(limit.rate / 2.0))
            }
        };
        (self.is_silent(now) || pace.is_over_memory).then_some(rate)
    }

    fn patience(&self) -> Duration {
        SILENCE.max(2 * self.last_trip).min(4 * SILENCE)
    }

    pub fn is_silent(&self, now: Timestamp) -> bool {
        self.unanswered_since.is_some_and(|since| now.since(since) > self.patience())
    }

    /// When more may be sent, unless that takes an ack.
    pub fn ready_at(&self, now: Timestamp) -> Option<Timestamp> {
        let paid_at = if self.is_paced { self.pacer.ready_at() } else { now };
        (!self.is_window_full).then(|| paid_at.max(now + PACING_STEP))
    }

    /// Whether sending waits for an ack that is overdue, so that an empty packet should ask for one.
    pub fn needs_probe(&self) -> bool {
        self.is_window_full && self.limit.is_none_or(|limit| limit.rate > PROBED_RATE)
    }

    /// A new stream starts, and nothing that was sent will be acknowledged.
    pub fn on_restart(&mut self) {
        self.passed = self.sent;
    }

    /// The bytes sent after the newest acknowledged packet.
    pub fn bytes_in_flight(&self) -> u64 {
        self.sent - self.passed
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// An early sign of a queue, for traffic that should give way before the rest has to.
    pub fn suspects_queue(&self) -> bool {
        self.delay.suspects_queue()
    }

    /// The same for a peer whose acks go with its frames, so that the least delay can cost a whole frame.
    pub fn suspects_queue_despite_frames(&self) -> bool {
        self.delay.suspects_queue_beyond(Duration::from_millis(17))
    }

    /// The rate that a limited link is being fed at.
    pub fn limited_rate(&self) -> Option<f64> {
        self.limit.map(|limit| limit.rate)
    }

    /// What a limited link was last found to carry, or else what has lately arrived.
    pub fn estimated_rate(&self) -> Option<f64> {
        self.limit.map(|limit| limit.estimate()).or(self.delivery_rate)
    }
}

/// How a peer is being served.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The time between polls, and between those that send states.
    pub frame: Duration,
    pub interval: Duration,
    pub mtu: usize,
    pub small_packet_bytes: usize,
    pub listener: Listener,
    /// Its unacknowledged packets take more memory than a peer may.
    pub is_over_memory: bool,
}
