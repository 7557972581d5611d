//! Hands each packet of a binary stream to the decoder of its version.

use super::binary::{Lead, Seal, read_reply, write_feedback, write_ping, write_versions};
use super::inspection::Inspection;
use super::interface::Decoder;
use super::packet_error::PacketError;
use super::receive_error::ReceiveError;
use super::target::{Outcome, Target};
use super::{v1, v2};
use crate::delivery::Feedback;
use crate::state::{Profile, Timestamp};

#[derive(Debug)]
pub(crate) struct BinaryDecoder {
    profile: Profile,
    /// Each is made when a packet first needs it, and dropped when a stream of the other version opens.
    v1: Option<Box<v1::Decoder>>,
    v2: Option<Box<v2::Decoder>>,
    /// The version of the stream that is being followed.
    version: Option<u8>,
    /// The nonce of a stream in an unknown version, whose sender is still to be told.
    unreadable: Option<u32>,
    padded: Vec<u8>,
}

/// What reads a packet.
enum Route<'a> {
    V1(&'a mut v1::Decoder),
    V2(&'a mut v2::Decoder),
    /// It has no states. The buffer is for its padding.
    Reply(Seal, &'a mut Vec<u8>),
}

impl BinaryDecoder {
    pub fn new(profile: Profile) -> Self {
        Self { profile, v1: None, v2: None, version: None, unreadable: None, padded: Vec::new() }
    }

    fn seal(&self) -> Seal {
        if self.version == Some(v2::VERSION) { Seal::Sealed } else { Seal::Open }
    }

    /// Like [`Decoder::read`], and notes where the bits went. It is no method of that trait, so that a program
    /// which never inspects is linked without this second copy of each decoder.
    pub fn inspect(
        &mut self,
        packet: &[u8],
        target: &mut Target,
        inspection: &mut Inspection,
    ) -> Result<Outcome, ReceiveError> {
        self.route(packet, target, |route, lead, target| match route {
            Route::V1(decoder) => decoder.inspect(packet, lead, target, inspection),
            Route::V2(decoder) => decoder.inspect(packet, lead, target, inspection),
            Route::Reply(seal, padded) => {
                inspection.add("clock", packet.len() * 8);
                read_reply(packet, seal, padded, target)
            }
        })
    }

    fn route(
        &mut self,
        packet: &[u8],
        target: &mut Target,
        read: impl FnOnce(Route, Lead, &mut Target) -> Result<Outcome, ReceiveError>,
    ) -> Result<Outcome, ReceiveError> {
        let lead = Lead::of(packet).ok_or(ReceiveError::WrongRecipient)?;
        let version = match lead {
            Lead::Opening => *packet.get(1).ok_or(PacketError::Truncated)?,
            Lead::LongV1 => v1::VERSION,
            Lead::LongV2 => v2::VERSION,
            // Without a stream, either version asks for one in the same way.
            Lead::Short => self.version.unwrap_or(v1::VERSION),
            _ => return read(Route::Reply(self.seal(), &mut self.padded), lead, target),
        };
        let outcome = match version {
            v1::VERSION => {
                let decoder = self.v1.get_or_insert_with(|| Box::new(v1::Decoder::new(self.profile)));
                read(Route::V1(decoder), lead, target)
            }
            v2::VERSION => {
                let decoder = self.v2.get_or_insert_with(|| Box::new(v2::Decoder::new(self.profile)));
                read(Route::V2(decoder), lead, target)
            }
            _ => {
                self.unreadable = packet[2..].first_chunk().map(|&nonce| u32::from_le_bytes(nonce));
                Err(PacketError::Version(version).into())
            }
        };
        if self.version != target.inbound.version() {
            self.version = target.inbound.version();
            self.v1.take_if(|_| version != v1::VERSION);
            self.v2.take_if(|_| version != v2::VERSION);
        }
        outcome
    }
}

impl Decoder for BinaryDecoder {
    fn read(&mut self, packet: &[u8], target: &mut Target) -> Result<Outcome, ReceiveError> {
        self.route(packet, target, |route, lead, target| match route {
            Route::V1(decoder) => decoder.read(packet, lead, target),
            Route::V2(decoder) => decoder.read(packet, lead, target),
            Route::Reply(seal, padded) => read_reply(packet, seal, padded, target),
        })
    }

    fn write_feedback(&self, feedback: &Feedback, out: &mut Vec<u8>) {
        write_feedback(out, self.seal(), feedback);
    }

    fn write_ping(&self, id: u8, _: Timestamp, out: &mut Vec<u8>) {
        write_ping(out, self.seal(), id);
    }

    fn owes_refusal(&self) -> bool {
        self.unreadable.is_some()
    }

    fn write_refusal(&mut self, out: &mut Vec<u8>) {
        self.unreadable.take().into_iter().for_each(|stream| write_versions(out, stream));
    }
}
