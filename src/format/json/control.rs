//! A message's kind, and the small kinds: pings, pongs and feedback.

use super::error::{Error, Fault, KeyFault, Malformed, at};
use super::payloads::from_base64_into;
use super::scan::{Scan, Scanner};
use super::sink::Sink;
use crate::delivery::{Ack, Feedback, Reset};
use crate::state::limits::MAX_PACKET_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    State,
    Ping,
    Pong,
    Feedback,
    Other,
}

/// The kind of a packet, read no further than its `t`. Bytes that are not a message are `Other`.
pub(crate) fn kind(packet: &[u8]) -> Kind {
    if packet.starts_with(br#"{"t":"state""#) {
        return Kind::State;
    }
    open(packet, MAX_PACKET_BYTES).and_then(find_kind).unwrap_or(Kind::Other)
}

pub(super) fn open(packet: &[u8], limit: usize) -> Result<Scanner<'_>, Error> {
    if packet.len() > limit {
        return Err(Error::TooLong { bytes: packet.len(), limit });
    }
    Ok(Scanner::new(packet)?)
}

pub(super) fn find_kind(scanner: Scanner) -> Result<Kind, Error> {
    find_tag(scanner, |tag| match tag {
        "state" => Kind::State,
        "ping" => Kind::Ping,
        "pong" => Kind::Pong,
        "sw-ack" | "sw-reset" => Kind::Feedback,
        _ => Kind::Other,
    })
}

/// Looks ahead for `t`, which says what the other keys mean but need not come first.
fn find_tag<T>(mut scanner: Scanner, classify: impl Fn(&str) -> T) -> Result<T, Error> {
    /// Ends the walk over the keys.
    struct Stop<T>(Result<T, Error>);

    impl<T> From<Malformed> for Stop<T> {
        fn from(malformed: Malformed) -> Self {
            Self(Err(malformed.into()))
        }
    }

    let walk = scanner.object(|scanner, key| {
        if key.name != b"t" {
            return Ok(scanner.skip().map(drop)?);
        }
        let tag = scanner.string()?.and_then(|text| text.unescaped(&mut String::new()).map(&classify));
        Err(Stop(at("t", tag).map_err(Error::from)))
    });
    walk.err().map_or(Err(KeyFault::missing("t").into()), |Stop(found)| found)
}

/// Reads an object that must have a number under each of `keys`.
pub(super) fn read_doubles<const N: usize>(
    scanner: &mut Scanner,
    keys: [&'static str; N],
) -> Result<[f64; N], Error> {
    let mut values = [None; N];
    scanner.object(|scanner, key| {
        match keys.iter().position(|wanted| wanted.as_bytes() == key.name) {
            Some(index) => values[index] = Some(at(keys[index], scanner.double()?)?),
            None => drop(scanner.skip()?),
        }
        Ok::<_, Error>(())
    })?;
    match values.iter().position(Option::is_none) {
        Some(index) => Err(KeyFault::missing(keys[index]).into()),
        None => Ok(values.map(Option::unwrap_or_default)),
    }
}

/// Reads an ack or a reset; `None` for any other kind. An ack takes over `spare` for its bitmap.
pub(crate) fn read_feedback(packet: &[u8], spare: &mut Vec<u8>) -> Result<Option<Feedback>, Error> {
    let mut scanner = open(packet, MAX_PACKET_BYTES)?;
    let is_reset = find_tag(scanner, |tag| matches!(tag, "sw-ack" | "sw-reset").then(|| tag == "sw-reset"))?;
    let Some(is_reset) = is_reset else { return Ok(None) };
    let mut stream = Err(Fault::Missing);
    let mut receiver = Err(Fault::Missing);
    let mut number = Err(Fault::Missing);
    let mut tag = Ok(0);
    let mut earlier = Ok(());
    spare.clear();
    scanner.object(|scanner, key| {
        match key.name {
            b"stream" => stream = scanner.integer(0..=u32::MAX)?,
            b"receiver" => receiver = scanner.integer(0..=u32::MAX)?,
            b"n" => number = scanner.integer(0..=u64::MAX)?,
            b"tag" => tag = scanner.integer(0..=7)?,
            b"earlier" => {
                earlier = scanner
                    .string()?
                    .and_then(|text| from_base64_into(text.unescaped(&mut String::new())?, spare));
            }
            _ => drop(scanner.skip()?),
        }
        Scan::Ok(())
    })?;
    scanner.end()?;
    let stream = at("stream", stream)?;
    let number = at("n", number)?;
    if is_reset {
        return Ok(Some(Feedback::Reset(Reset { stream, sequence: number })));
    }
    let receiver = at("receiver", receiver)?;
    let tag = at("tag", tag)?;
    at("earlier", earlier)?;
    let earlier = std::mem::take(spare);
    Ok(Some(Feedback::Ack(Ack { stream, receiver, tag, highest: number, earlier })))
}

/// Appends an ack or a reset.
pub(crate) fn write_feedback(out: &mut Vec<u8>, feedback: &Feedback) {
    match feedback {
        Feedback::Ack(ack) => {
            out.raw(r#"{"t":"sw-ack","stream":"#)
                .integer(ack.stream)
                .raw(r#","receiver":"#)
                .integer(ack.receiver);
            out.raw(r#","n":"#).integer(ack.highest);
            if ack.tag != 0 {
                out.raw(r#","tag":"#).integer(ack.tag);
            }
            if !ack.earlier.is_empty() {
                out.raw(r#","earlier":"#).base64(&ack.earlier);
            }
        }
        Feedback::Reset(reset) => {
            out.raw(r#"{"t":"sw-reset","stream":"#)
                .integer(reset.stream)
                .raw(r#","n":"#)
                .integer(reset.sequence);
        }
    }
    out.raw("}");
}

/// Appends a ping. The time must be finite.
pub(crate) fn write_ping(out: &mut Vec<u8>, t0: f64) {
    out.raw(r#"{"t":"ping","t0":"#).float(t0).raw("}");
}

/// Appends a pong. The times must be finite.
pub(crate) fn write_pong(out: &mut Vec<u8>, t0: f64, t1: f64, t2: f64) {
    out.raw(r#"{"t":"pong","t0":"#).float(t0).raw(r#","t1":"#).float(t1).raw(r#","t2":"#).float(t2).raw("}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn feedback_comes_back_and_is_told_from_other_kinds() {
        let ack = Ack { stream: u32::MAX, receiver: 1, tag: 7, highest: u64::MAX, earlier: vec![0, 255] };
        for feedback in [
            Feedback::Ack(ack),
            Feedback::Ack(Ack::default()),
            Feedback::Reset(Reset { stream: 2, sequence: 3 }),
        ] {
            let mut packet = Vec::new();
            write_feedback(&mut packet, &feedback);
            assert_eq!(
                (kind(&packet), read_feedback(&packet, &mut Vec::new())),
                (Kind::Feedback, Ok(Some(feedback)))
            );
        }
        let ping = br#"{"t0":1,"t":"ping"}"#;
        assert_eq!(
            (kind(ping), read_feedback(ping, &mut Vec::new()), kind(b"\x80")),
            (Kind::Ping, Ok(None), Kind::Other)
        );
    }
}
