//! What a channel's records say. `schema/room-messages.md` specifies them.

use bytes::{Buf, BufMut, Bytes};

use crate::room::error::DeliveryFailure;
use crate::room::wire::{self, Identity};
use crate::state::Timestamp;
use crate::state::limits::MAX_MESSAGE_BYTES;
use crate::stream::PacketError;

const DIRECT: u8 = 0;
const VIA: u8 = 1;
const ALL: u8 = 2;
const ROUTE_MASK: u8 = 3;
const HAS_SUBJECT: u8 = 4;
const HAS_TIME: u8 = 8;
const SETTLED: u8 = 16;
const FAILED: u8 = 17;
/// Each has its place here as its number.
const FAILURES: [DeliveryFailure; 3] =
    [DeliveryFailure::Disconnected, DeliveryFailure::Unsupported, DeliveryFailure::NotReading];

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// From one end of the link to the other.
    Direct,
    /// To the relay, it names the recipient, and from the relay the sender. So a spoke has no way to name a sender.
    Via(String),
    /// From a spoke to the relay and every other spoke.
    All,
}

/// A message as it travels.
#[derive(Clone, Debug, PartialEq)]
pub struct Letter {
    pub route: Route,
    pub subject: Option<Identity>,
    /// The time of playback that it waits for, on the clock of the link's sending end.
    pub time: Option<Timestamp>,
    pub bytes: Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Letter(Letter),
    /// From the relay: so many of the spoke's reliable letters have arrived everywhere, or were reported as failed.
    Settled {
        count: u64,
    },
    /// From the relay: it has given up on one recipient of the spoke's letter with this number.
    Failed {
        number: u64,
        to: String,
        reason: DeliveryFailure,
    },
}

impl Letter {
    pub fn write(&self) -> Bytes {
        let route = match self.route {
            Route::Direct => DIRECT,
            Route::Via(_) => VIA,
            Route::All => ALL,
        };
        let mut out = vec![
            route | self.subject.as_ref().map_or(0, |_| HAS_SUBJECT) | self.time.map_or(0, |_| HAS_TIME),
        ];
        if let Route::Via(peer) = &self.route {
            put_name(&mut out, peer);
        }
        if let Some(Identity { name, birth }) = &self.subject {
            out.put_u32_le(*birth);
            put_name(&mut out, name);
        }
        self.time.into_iter().for_each(|time| out.put_i64_le(time.within_wire().as_micros()));
        [&out[..], &self.bytes].concat().into()
    }

    fn read(lead: u8, mut rest: Bytes) -> Result<Self, PacketError> {
        let route = match lead & ROUTE_MASK {
            DIRECT => Route::Direct,
            VIA => Route::Via(take_name(&mut rest, wire::is_peer_name)?),
            ALL => Route::All,
            _ => return Err(PacketError::Malformed("a message has an unknown route")),
        };
        let (mut subject, mut time) = (None, None);
        if lead & HAS_SUBJECT != 0 {
            let birth = u32::from_le_bytes(take(&mut rest)?);
            subject = Some(Identity { birth, name: take_name(&mut rest, wire::is_entity_name)? });
        }
        if lead & HAS_TIME != 0 {
            time = Some(Timestamp::from_micros(i64::from_le_bytes(take(&mut rest)?)));
        }
        if time.is_some_and(|time| !time.fits_wire()) {
            return Err(PacketError::Malformed("a message's time is out of range"));
        }
        if rest.len() > MAX_MESSAGE_BYTES {
            return Err(PacketError::Limit { what: "bytes in a message", limit: MAX_MESSAGE_BYTES });
        }
        Ok(Self { route, subject, time, bytes: rest })
    }
}

impl Record {
    pub fn write(&self) -> Bytes {
        match self {
            Self::Letter(letter) => letter.write(),
            Self::Settled { count } => [&[SETTLED][..], &count.to_le_bytes()].concat().into(),
            Self::Failed { number, to, reason } => {
                let code = FAILURES.iter().position(|known| known == reason).expect("each has a number");
                let mut out = vec![FAILED, code as u8];
                out.put_u64_le(*number);
                put_name(&mut out, to);
                out.into()
            }
        }
    }

    pub fn read(mut rest: Bytes) -> Result<Self, PacketError> {
        let receipt = match take(&mut rest)? {
            [lead @ ..SETTLED] => return Letter::read(lead, rest).map(Self::Letter),
            [SETTLED] => Self::Settled { count: u64::from_le_bytes(take(&mut rest)?) },
            [FAILED] => {
                let [code] = take(&mut rest)?;
                let unknown = PacketError::Malformed("a message has failed for an unknown reason");
                let reason = *FAILURES.get(usize::from(code)).ok_or(unknown)?;
                let number = u64::from_le_bytes(take(&mut rest)?);
                Self::Failed { number, to: take_name(&mut rest, wire::is_peer_name)?, reason }
            }
            _ => return Err(PacketError::Malformed("a message is of an unknown kind")),
        };
        rest.is_empty().then_some(receipt).ok_or(PacketError::Malformed("data follows a receipt"))
    }
}

fn put_name(out: &mut Vec<u8>, name: &str) {
    debug_assert!(name.len() <= u8::MAX.into());
    out.push(name.len() as u8);
    out.extend_from_slice(name.as_bytes());
}

fn take<const N: usize>(rest: &mut Bytes) -> Result<[u8; N], PacketError> {
    let bytes = *rest.first_chunk().ok_or(PacketError::Truncated)?;
    rest.advance(N);
    Ok(bytes)
}

fn take_name(rest: &mut Bytes, is_valid: fn(&str) -> bool) -> Result<String, PacketError> {
    let length = usize::from(take::<1>(rest)?[0]);
    let name = str::from_utf8(rest.get(..length).ok_or(PacketError::Truncated)?).ok();
    let name =
        name.filter(|name| is_valid(name)).ok_or(PacketError::Malformed("a message has a bad name"))?;
    let name = name.to_owned();
    rest.advance(length);
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delivery::MAX_RECORD_BYTES;

    #[test]
    fn the_longest_records_fit_a_channel_and_read_back() {
        let letter = Letter {
            route: Route::Via("p".repeat(64)),
            subject: Some(Identity { name: "e".repeat(200), birth: u32::MAX }),
            time: Some(Timestamp::from_micros(-5)),
            bytes: vec![3; MAX_MESSAGE_BYTES].into(),
        };
        let failed = FAILURES.map(|reason| Record::Failed { number: 9, to: "p".repeat(64), reason });
        for record in [Record::Letter(letter), Record::Settled { count: u64::MAX }].into_iter().chain(failed)
        {
            let written = record.write();
            assert!(written.len() <= MAX_RECORD_BYTES);
            assert_eq!(Record::read(written), Ok(record));
        }
    }
}
