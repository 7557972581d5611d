//! Joins each owner's encoder to a decoder over a link with a fixed delay and seeded loss.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snapwire::{NetState, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Subject};
use super::journal::Journal;
use super::script::Tick;

/// How often the ends are polled while the trace is silent, as a game's loop would.
const IDLE_INTERVAL: Duration = Duration::from_micros(33_333);
/// The rest of a longer silence is passed over, or a jump in a trace's clock would take for ever.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// How long to wait for the last acknowledgement.
const LONGEST_SETTLING: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub struct Conditions {
    /// From sending a packet to hearing its acknowledgement. The packet arrives halfway.
    pub ack_delay: Duration,
    /// The share of packets lost, in each direction.
    pub loss_percent: f64,
    pub seed: u64,
}

impl Conditions {
    /// A nonce that makes runs with one seed the same.
    pub fn nonce(&self) -> u32 {
        fastrand::Rng::with_seed(self.seed).u32(..)
    }
}

pub struct Loopback<C: Codec> {
    pub codec: C,
    pub conditions: Conditions,
    /// The calls so far, for the caller to read and clear.
    pub journal: Journal,
    /// All that the encoders sent, lost or not.
    pub packets: u64,
    pub bytes: u64,
    links: Vec<Link<C>>,
    random: fastrand::Rng,
}

struct Link<C: Codec> {
    owner: String,
    encoder: C::Encoder,
    decoder: C::Decoder,
    now: Timestamp,
    /// Feedback on its way, with the time at which it arrives.
    feedback: VecDeque<(Timestamp, Vec<u8>)>,
}

impl<C: Codec> Loopback<C> {
    pub fn new(codec: C, conditions: Conditions) -> Self {
        let random = fastrand::Rng::with_seed(conditions.seed);
        Self {
            codec,
            conditions,
            journal: Journal::default(),
            packets: 0,
            bytes: 0,
            links: Vec::new(),
            random,
        }
    }

    /// Polls the tick's stream up to just before the tick. `each` sees what is decoded, with its stream.
    pub fn approach(&mut self, tick: &Tick, mut each: impl FnMut(usize, Subject, &NetState)) -> Result<()> {
        if let Some(owner) = &tick.opens {
            let (encoder, decoder) = (self.codec.encoder(owner)?, self.codec.decoder()?);
            self.links.push(Link {
                owner: owner.clone(),
                encoder,
                decoder,
                now: tick.now,
                feedback: VecDeque::new(),
            });
        }
        let mut now = self.links[usize::from(tick.stream)].now;
        let until = (tick.now - IDLE_INTERVAL / 2).min(now + LONGEST_IDLE);
        while now + IDLE_INTERVAL < until {
            now += IDLE_INTERVAL;
            self.step(tick.stream, now, None, &mut each)?;
        }
        Ok(())
    }

    /// Sends a tick that has been [approached](Self::approach).
    pub fn send(&mut self, tick: &Tick, each: impl FnMut(usize, Subject, &NetState)) -> Result<()> {
        self.step(tick.stream, tick.now, Some(tick), each)
    }

    /// Goes on until everything is acknowledged.
    pub fn settle(&mut self, mut each: impl FnMut(usize, Subject, &NetState)) -> Result<()> {
        for stream in 0..self.links.len() {
            let deadline = self.links[stream].now + LONGEST_SETTLING;
            while let link = &self.links[stream]
                && !link.encoder.is_settled()
            {
                ensure!(
                    link.now < deadline,
                    "owner {:?} is still not acknowledged {} s after the trace ends; lower --loss or --ack-delay",
                    link.owner,
                    LONGEST_SETTLING.as_secs()
                );
                self.step(stream as u16, link.now + IDLE_INTERVAL, None, &mut each)?;
            }
        }
        Ok(())
    }

    fn step(
        &mut self,
        stream: u16,
        now: Timestamp,
        tick: Option<&Tick>,
        mut each: impl FnMut(usize, Subject, &NetState),
    ) -> Result<()> {
        let Link { encoder, decoder, feedback, now: clock, .. } = &mut self.links[usize::from(stream)];
        let (journal, Conditions { ack_delay, loss_percent, .. }) = (&mut self.journal, self.conditions);
        let mut survives = || self.random.f64() * 100.0 >= loss_percent;
        *clock = now;

        while let Some((due, packet)) = feedback.pop_front_if(|(due, _)| *due <= now) {
            journal.encoder.receive(stream, due, &packet);
            encoder.receive(due, &packet).context("the sender refused an acknowledgement")?;
        }

        let (arrival, mut decoded) = (now + ack_delay / 2, Ok(()));
        journal.encoder.send(stream, now, tick.is_some());
        encoder.send(now, tick.unwrap_or(&Tick::default()), |packet| {
            self.packets += 1;
            self.bytes += packet.len() as u64;
            if decoded.is_ok() && survives() {
                journal.decoder.receive(stream, arrival, packet);
                decoded =
                    decoder.receive(arrival, packet, |subject, state| each(stream.into(), subject, state));
            }
        })?;
        decoded.context("the receiver refused a packet")?;

        journal.decoder.send(stream, arrival, false);
        decoder.send(arrival, |packet| {
            if survives() {
                feedback.push_back((now + ack_delay, packet.to_vec()));
            }
        });
        Ok(())
    }
}
