//! Runs a trace through a real sender and receiver.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result};
use snapwire::json::{Item, Message, Reader};
use snapwire::{Config, Inspection, Profile, Receiver, Sender};

/// The items of each tick.
pub struct Trace(pub Vec<Vec<Item>>);

pub struct Run {
    pub profile: Profile,
    pub ack_delay_ms: u64,
}

impl Trace {
    pub fn read(path: &str) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {path}"))?;
        let (mut reader, mut ticks) = (Reader::new().with_max_bytes(usize::MAX), Vec::new());
        for (number, line) in (1..).zip(BufReader::new(file).lines()) {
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

    /// Calls `each` with how every packet was made. None is lost or held back, so their sizes change no baseline.
    pub fn replay(&self, run: &Run, mut each: impl FnMut(&Inspection)) -> Result<()> {
        let config = Config::binary_v2(run.profile).with_nonce(1).with_congestion_control(false);
        let (mut sender, mut receiver) = (Sender::new("host", &config)?, Receiver::new(&config)?);
        let peer = sender.add_peer()?;
        let mut replies = VecDeque::new();
        for items in &self.0 {
            let Some(now) = items.iter().map(|item| item.captured_at).max() else { continue };
            while let Some((due, reply)) =
                replies.pop_front_if(|(due, _): &mut (_, snapwire::Bytes)| *due <= now)
            {
                sender.receive(peer, due, &reply)?;
            }
            for item in items {
                let id = sender.find(&item.name).map_or_else(|| sender.spawn(&item.name), Ok)?;
                sender.set_state(id, item.captured_at, item.state)?;
            }
            while let Some((_, packet)) = sender.poll_transmit(now) {
                each(&receiver.inspect(now, &packet)?.1);
            }
            let due = now + Duration::from_millis(run.ack_delay_ms);
            replies.extend(std::iter::from_fn(|| receiver.poll_transmit(now)).map(|reply| (due, reply)));
        }
        Ok(())
    }
}
