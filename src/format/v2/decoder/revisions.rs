//! The parameters that a stream's recent packets were coded with.

use crate::format::bits::BitReader;
use crate::format::packet_error::PacketError;
use crate::format::quantise::Quantiser;
use crate::format::v2::motion::Model;
use crate::format::v2::parameters::Parameters;

/// Only a packet that comes late needs any but the newest.
const KEPT: usize = 4;

#[derive(Debug, Default)]
struct Revision {
    /// The first packet that brought it.
    since: u64,
    parameters: Parameters,
}

#[derive(Debug, Default)]
pub(super) struct Revisions {
    /// The newest first. Those beyond `count` only keep their memory.
    kept: [Revision; KEPT],
    count: usize,
    /// Those of the packet being read, if it has its own.
    read: Parameters,
    pub model: Model,
    /// What the model was made from, unless that is one of `kept`, which is then named by its first packet.
    modelled: Option<u64>,
}

impl Revisions {
    /// Makes `model` that of the parameters which follow.
    pub fn read(&mut self, reader: &mut BitReader, quantiser: &Quantiser) -> Result<(), PacketError> {
        self.read.read(reader)?;
        match self.kept[..self.count].iter().find(|known| known.parameters == self.read) {
            Some(known) => _ = self.recall(known.since, quantiser),
            None => {
                self.modelled = None;
                self.model.adopt(quantiser, &self.read);
            }
        }
        Ok(())
    }

    /// Makes `model` that of the newest parameters that came in this packet or an earlier one, if there are any.
    #[inline]
    pub fn recall(&mut self, sequence: u64, quantiser: &Quantiser) -> bool {
        let Some(known) = self.kept[..self.count].iter().find(|known| known.since <= sequence) else {
            return false;
        };
        if self.modelled.replace(known.since) != Some(known.since) {
            self.model.adopt(quantiser, &known.parameters);
        }
        true
    }

    /// Keeps the parameters that were last read, which came in this packet.
    pub fn keep(&mut self, sequence: u64) {
        if let Some(known) = self.kept[..self.count].iter_mut().find(|known| known.parameters == self.read) {
            known.since = known.since.min(sequence);
            return;
        }
        let place = self.kept[..self.count].partition_point(|known| known.since > sequence);
        if place < KEPT {
            self.kept[place..].rotate_right(1);
            self.kept[place].since = sequence;
            std::mem::swap(&mut self.kept[place].parameters, &mut self.read);
            (self.count, self.modelled) = (KEPT.min(self.count + 1), Some(sequence));
        }
    }

    pub fn clear(&mut self) {
        (self.count, self.modelled) = (0, None);
    }
}
