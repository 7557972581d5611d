//! Runs a trace through a real sender and receiver.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use flate2::read::MultiGzDecoder;
use snapwire::json::{Item, Message, Reader};
use snapwire::{Config, Inspection, NetState, Profile, Receiver, Sender};

/// The items of each tick.
pub struct Trace(pub Vec<Vec<Item>>);

pub struct Run {
    pub profile: Profile,
    pub ack_delay_ms: u64,
    pub loss: f64,
    /// How often x, y and z are turned into each other.
    pub turns: usize,
}

impl Trace {
    pub fn read(path: &str) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {path}"))?;
        let text: Box<dyn Read> =
            if path.ends_with(".gz") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let (mut reader, mut ticks) = (Reader::new().with_max_bytes(usize::MAX), Vec::new());
        for (number, line) in (1..).zip(BufReader::new(text).lines()) {
            let line = line.with_context(|| format!("cannot read {path}"))?;
            if let Message::State(message) =
                reader.read(line.as_bytes()).with_context(|| format!("{path}:{number}"))?
            {
                ticks.push(message.items().to_vec());
            }
        }
        Ok(Self(ticks))
    }

    pub fn updates(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Calls `each` with every packet that arrives, and how it was made.
    pub fn replay(&self, run: &Run, mut each: impl FnMut(&[u8], &Inspection)) -> Result<()> {
        let config = Config::binary(run.profile).with_nonce(1);
        let (mut sender, mut receiver) = (Sender::new("host", &config)?, Receiver::new(&config)?);
        let peer = sender.add_peer()?;
        let (mut replies, mut packets) = (VecDeque::new(), 0.0);
        for items in &self.0 {
            let Some(now) = items.iter().map(|item| item.captured_at).max() else { continue };
            while let Some((due, reply)) =
                replies.pop_front_if(|(due, _): &mut (_, snapwire::Bytes)| *due <= now)
            {
                sender.receive(peer, due, &reply)?;
            }
            for item in items {
                let id = sender.find(&item.name).map_or_else(|| sender.spawn(&item.name), Ok)?;
                sender.set_state(id, item.captured_at, turned(item.state, run.turns))?;
            }
            while let Some((_, packet)) = sender.poll_transmit(now) {
                // Multiples of an irrational number spread the losses evenly.
                packets += std::f64::consts::SQRT_2;
                if packets % 1.0 >= run.loss {
                    each(&packet, &receiver.inspect(now, &packet)?.1);
                }
            }
            let due = now + Duration::from_millis(run.ack_delay_ms);
            replies.extend(std::iter::from_fn(|| receiver.poll_transmit(now)).map(|reply| (due, reply)));
        }
        Ok(())
    }
}

fn turned(mut state: NetState, turns: usize) -> NetState {
    let vectors: Vec<&mut [f32]> = match &mut state {
        NetState::Body3(body) => {
            vec![
                &mut body.position,
                &mut body.rotation[..3],
                &mut body.linear_velocity,
                &mut body.angular_velocity,
            ]
        }
        NetState::Mover3(mover) => {
            let always: [&mut [f32]; 4] = [
                &mut mover.position,
                &mut mover.rotation[..3],
                &mut mover.fall_velocity,
                &mut mover.air_velocity,
            ];
            always.into_iter().chain(mover.velocity.as_mut().map(|velocity| &mut velocity[..])).collect()
        }
        _ => Vec::new(),
    };
    vectors.into_iter().for_each(|vector| vector.rotate_left(turns));
    state
}
