//! Every call that each end of a loopback received, so that either end can be run again alone.

use std::hint::black_box;
use std::ops::Range;

use anyhow::Result;
use snapwire::Timestamp;

use super::ends::{Decoder, Encoder, Subject};
use super::script::Tick;

#[derive(Default)]
pub struct Journal {
    pub(super) encoder: Calls,
    pub(super) decoder: Calls,
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<(u16, Timestamp, Call)>,
    packets: Vec<u8>,
}

enum Call {
    Receive(Range<usize>),
    /// With the news of the next tick, or with none.
    Send {
        has_tick: bool,
    },
}

impl Journal {
    pub fn clear(&mut self) {
        for end in [&mut self.encoder, &mut self.decoder] {
            end.calls.clear();
            end.packets.clear();
        }
    }

    /// The packets that reached the decoders, each with its stream and arrival time.
    pub fn arrivals(&self) -> impl Iterator<Item = (u16, Timestamp, &[u8])> {
        self.decoder.calls.iter().filter_map(|(stream, now, call)| match call {
            Call::Receive(range) => Some((*stream, *now, &self.decoder.packets[range.clone()])),
            Call::Send { .. } => None,
        })
    }

    /// Repeats the encoders' part, given the same ticks. Returns the bytes that they send.
    pub(super) fn encode(&self, encoders: &mut [impl Encoder], ticks: &[Tick]) -> Result<u64> {
        let (mut ticks, mut bytes) = (ticks.iter(), 0);
        let idle = Tick::default();
        for (stream, now, call) in &self.encoder.calls {
            let encoder = &mut encoders[usize::from(*stream)];
            match call {
                Call::Receive(range) => encoder.receive(*now, &self.encoder.packets[range.clone()])?,
                Call::Send { has_tick } => {
                    let tick = has_tick.then(|| ticks.next()).flatten().unwrap_or(&idle);
                    encoder.send(*now, tick, |packet| bytes += black_box(packet).len() as u64)?;
                }
            }
        }
        Ok(bytes)
    }

    /// Repeats the decoders' part. Returns how many states they yield.
    pub(super) fn decode(&self, decoders: &mut [impl Decoder]) -> Result<u64> {
        let mut states = 0;
        for (stream, now, call) in &self.decoder.calls {
            let decoder = &mut decoders[usize::from(*stream)];
            match call {
                Call::Receive(range) => {
                    decoder.receive(*now, &self.decoder.packets[range.clone()], |subject, state| {
                        if let Subject::Row { record: Some(record), .. } = subject {
                            black_box(record);
                        }
                        black_box(state);
                        states += 1;
                    })?
                }
                Call::Send { .. } => decoder.send(*now, |feedback| {
                    black_box(feedback);
                }),
            }
        }
        Ok(states)
    }
}

impl Calls {
    pub fn receive(&mut self, stream: u16, now: Timestamp, packet: &[u8]) {
        let start = self.packets.len();
        self.packets.extend_from_slice(packet);
        self.calls.push((stream, now, Call::Receive(start..self.packets.len())));
    }

    pub fn send(&mut self, stream: u16, now: Timestamp, has_tick: bool) {
        self.calls.push((stream, now, Call::Send { has_tick }));
    }
}
