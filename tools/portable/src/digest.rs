//! One line of the transcript.

use std::fmt::{Debug, Write};
use std::hash::{DefaultHasher, Hasher};

/// What was sent and decoded on one tick.
#[derive(Default)]
pub struct Digest {
    bytes: usize,
    packets: DefaultHasher,
    decoded: DefaultHasher,
}

impl Digest {
    pub fn sent(&mut self, packet: &[u8]) {
        self.bytes += packet.len();
        self.packets.write(packet);
    }

    /// No two floats have the same debug text.
    pub fn decoded(&mut self, value: impl Debug) {
        self.decoded.write(format!("{value:?}").as_bytes());
    }

    pub fn write_line(self, case: &str, tick: u32, text: &mut String) {
        let (bytes, packets, decoded) = (self.bytes, self.packets.finish(), self.decoded.finish());
        writeln!(text, "{case} tick {tick}: {bytes} bytes, packets {packets:016x}, decoded {decoded:016x}")
            .unwrap();
    }
}
