//! A sender's second peer. It shares coded updates with the first, but has other baselines.

use snapwire::{Config, Format, PeerId, Receiver, Sender, Timestamp};

pub struct Bystander {
    pub peer: PeerId,
    pub receiver: Receiver,
    ticks: u32,
}

impl Bystander {
    /// Nothing if the sender cannot serve that format.
    pub fn join(sender: &mut Sender, config: &Config, format: Format) -> Option<Self> {
        let peer = sender.add_peer_with_format(format).ok()?;
        Some(Self { peer, receiver: Receiver::new(config).unwrap(), ticks: 0 })
    }

    /// It loses nothing, but answers only in every third tick.
    pub fn answer(&mut self, sender: &mut Sender, now: Timestamp) {
        self.ticks += 1;
        while self.ticks.is_multiple_of(3)
            && let Some(packet) = self.receiver.poll_transmit(now)
        {
            sender.receive(self.peer, now, &packet).unwrap();
        }
    }
}
