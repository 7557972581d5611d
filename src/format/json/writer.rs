//! Writes state messages.

use super::item::{Item, ItemRef, StreamHeader};
use super::sink::{Length, Sink};
use super::write_item::{Style, write_item};
use crate::state::{Attributes, InputTrail, NetState, Profile, StateError, Timestamp};

const OPENING: &str = r#"{"t":"state","items":["#;
/// Each of these closes the array before it and opens its own.
const BARE: &str = r#"],"bare":["#;
const GONE: &str = r#"],"gone":["#;

/// The longest that an `f32` is written: `-0.0000012345678`.
const FLOAT_BYTES: usize = 16;
/// The longest `s`, which is a 3D mover's. A body's is shorter even with `kin` and `locks`.
const MOTION_BYTES: usize = 16 * FLOAT_BYTES
    + r#","s":{"p":{"x":,"y":,"z":},"r":{"x":,"y":,"z":,"w":},"fv":{"x":,"y":,"z":}"#.len()
    + r#","ahv":{"x":,"y":,"z":},"crouch":false,"v":{"x":,"y":,"z":}}"#.len();

/// Appends one state message to `out`, with `number` as its `n`.
///
/// Numbers get the shortest digits that read back the same, after rounding to a profile if one is given.
/// If any value cannot be written, the error names it and `out` is left as it was. Items without motion
/// are read back after the others.
pub fn write_state(
    out: &mut Vec<u8>,
    items: &[Item],
    number: Option<u64>,
    rounding: Option<&Profile>,
) -> Result<(), StateError> {
    write_message(out, items, number, Style { rounding, plain_data: false })
}

/// Like [`write_state`], but an item with [`NetState::Empty`] has its JSON data as its `s`, which is how
/// gg-web-engine sends an entity without a body, such as a door.
///
/// Data that a reader would take for a body or a mover is written as by [`write_state`], and so are bytes.
/// A peer of the first release refuses an item whose `s` is not a body or a mover.
///
/// ```
/// use snapwire::json::{Item, write_state_with_plain_data};
/// use snapwire::{Attributes, NetState, Payload, Timestamp};
///
/// let mut door = Item::new("door", 1, Timestamp::ZERO, NetState::Empty, Attributes::new("host"));
/// door.attributes.data = Some(Payload::from_json_text(r#"{"open":true}"#)?);
/// let mut packet = Vec::new();
/// write_state_with_plain_data(&mut packet, &[door], None, None)?;
/// assert!(packet.ends_with(br#""s":{"open":true}}]}"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_state_with_plain_data(
    out: &mut Vec<u8>,
    items: &[Item],
    number: Option<u64>,
    rounding: Option<&Profile>,
) -> Result<(), StateError> {
    write_message(out, items, number, Style { rounding, plain_data: true })
}

fn write_message(
    out: &mut Vec<u8>,
    items: &[Item],
    number: Option<u64>,
    style: Style,
) -> Result<(), StateError> {
    items.iter().try_for_each(Item::check)?;
    out.raw(OPENING);
    for bare in [false, true] {
        let mut separator = if bare { BARE } else { "" };
        for item in items.iter().map(Item::borrowed).filter(|item| style.is_bare(item) == bare) {
            write_item(out.raw(separator), &item, style);
            separator = ",";
        }
    }
    out.raw("]");
    if let Some(number) = number {
        out.raw(r#","n":"#).integer(number);
    }
    out.raw("}");
    Ok(())
}

/// Fills one state message up to a limit, then the next in the same buffers.
#[derive(Debug, Default)]
pub(crate) struct PacketWriter {
    /// The message up to the last of its `items`.
    packet: Vec<u8>,
    bare: Vec<u8>,
    gone: Vec<u8>,
    closing: Vec<u8>,
    limit: usize,
    rounding: Option<Profile>,
}

impl PacketWriter {
    pub fn begin(&mut self, header: &StreamHeader, number: u64, limit: usize, rounding: Option<&Profile>) {
        for buffer in [&mut self.packet, &mut self.bare, &mut self.gone, &mut self.closing] {
            buffer.clear();
        }
        self.packet.raw(OPENING);
        write_closing(&mut self.closing, header, header.sender.as_deref(), number);
        self.limit = limit;
        self.rounding = rounding.copied();
    }

    /// Adds an item whose values have been checked. If it doesn't fit, nothing is written.
    pub fn push(&mut self, item: &ItemRef) -> bool {
        let bytes_left = self.bytes_left();
        let (list, separator) = match item.state {
            NetState::Empty if self.bare.is_empty() => (&mut self.bare, BARE),
            NetState::Empty => (&mut self.bare, ","),
            _ if self.packet.len() == OPENING.len() => (&mut self.packet, ""),
            _ => (&mut self.packet, ","),
        };
        let style = Style { rounding: self.rounding.as_ref(), plain_data: false };
        append_within(list, bytes_left, |list| write_item(list.raw(separator), item, style))
    }

    /// Adds the name of an entity that is gone. If it doesn't fit, nothing is written.
    pub fn push_removal(&mut self, id: &str) -> bool {
        let bytes_left = self.bytes_left();
        let separator = if self.gone.is_empty() { GONE } else { "," };
        append_within(&mut self.gone, bytes_left, |list| {
            list.raw(separator).string(id);
        })
    }

    /// The length of the message if it were finished now.
    pub fn len(&self) -> usize {
        self.packet.len() + self.bare.len() + self.gone.len() + self.closing.len()
    }

    pub fn finish(&mut self) -> &[u8] {
        for part in [&mut self.bare, &mut self.gone, &mut self.closing] {
            self.packet.append(part);
        }
        &self.packet
    }

    fn bytes_left(&self) -> usize {
        self.limit.saturating_sub(self.len())
    }
}

/// An upper bound on a message with only this item, whatever its state, times and counters.
pub(crate) fn largest_packet(sender: &str, id: &str, attributes: &Attributes, inputs: &InputTrail) -> usize {
    let time = Timestamp::from_micros(1 - Timestamp::WIRE_LIMIT);
    // Without motion, data takes its longer form.
    let state = &NetState::Empty;
    let item = ItemRef {
        id,
        sequence: u64::MAX,
        captured_at: time,
        state,
        attributes,
        incarnation: u8::MAX,
        inputs,
    };
    let header = StreamHeader { nonce: u32::MAX, opening: true, is_out_of_range: false, time, sender: None };
    let mut length = Length::default();
    write_item(length.raw(OPENING), &item, Style::default());
    write_closing(&mut length, &header, Some(sender), u64::MAX);
    let longest_count = r#","ic":65535"#.len();
    length.0 + MOTION_BYTES + longest_count
}

fn write_closing(out: &mut impl Sink, header: &StreamHeader, sender: Option<&str>, number: u64) {
    out.raw(r#"],"n":"#).integer(number);
    out.raw(r#","sw":{"id":"#).integer(header.nonce).raw(r#","ts":"#).time(header.time);
    if header.is_out_of_range {
        out.raw(r#","far":true"#);
    }
    if header.opening {
        out.raw(r#","open":true"#);
    }
    if let Some(sender) = sender {
        out.raw(r#","from":"#).string(sender);
    }
    out.raw("}}");
}

fn append_within(list: &mut Vec<u8>, bytes_left: usize, write: impl FnOnce(&mut Vec<u8>)) -> bool {
    let before = list.len();
    write(list);
    let fits = list.len() - before <= bytes_left;
    if !fits {
        list.truncate(before);
    }
    fits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::json::reader::{Message, Reader};
    use crate::state::{D3, MoverNetState, Payload};

    fn header() -> StreamHeader {
        let time = Timestamp::from_micros(1 - Timestamp::WIRE_LIMIT);
        StreamHeader {
            nonce: u32::MAX,
            opening: true,
            is_out_of_range: false,
            time,
            sender: Some("h\"ost".into()),
        }
    }

    /// An item with every counter and number at its widest.
    fn widest() -> Item {
        let wide = -1.0000001e-6;
        let mut mover = MoverNetState::<D3>::new([wide; 3], [wide, wide, wide, 1.0]);
        (mover.fall_velocity, mover.air_velocity, mover.velocity) = ([wide; 3], [wide; 3], Some([wide; 3]));
        let mut item = Item::new("a\nb", u64::MAX, header().time, mover, Attributes::new("host"));
        let bytes = Payload::from_bytes(vec![1, 2]).ok();
        (item.attributes.data, item.attributes.room) = (bytes.clone(), Payload::from_json(&[1]).ok());
        (item.incarnation, item.inputs) =
            (u8::MAX, InputTrail { count: u16::MAX, earlier: vec![None, bytes] });
        item
    }

    #[test]
    fn no_float_is_longer_than_the_bound_assumes() {
        let floats = (0..=u32::MAX).step_by(20_011).map(f32::from_bits).filter(|value| value.is_finite());
        assert_eq!(floats.map(|value| Length::default().float(value).0).max(), Some(FLOAT_BYTES));
    }

    #[test]
    fn the_largest_packet_is_a_tight_bound() {
        let (item, mut writer) = (widest(), PacketWriter::default());
        let bound = largest_packet("h\"ost", &item.name, &item.attributes, &item.inputs);
        writer.begin(&header(), u64::MAX, bound, None);
        assert!(writer.push(&item.borrowed()));
        assert!(bound - writer.len() < 3 * FLOAT_BYTES, "{bound} for {}", writer.len());
    }

    #[test]
    fn a_packet_holds_exactly_what_fitted_at_every_limit() {
        let items = [widest(), widest(), Item { state: NetState::Empty, ..widest() }];
        let (mut writer, mut reader) = (PacketWriter::default(), Reader::new());
        for limit in 130..1800 {
            writer.begin(&header(), 9, limit, None);
            let removals = ["x", "y"].into_iter().filter(|name| writer.push_removal(name)).count();
            let fitted: Vec<_> = items.iter().filter(|item| writer.push(&item.borrowed())).cloned().collect();
            let length = writer.len();
            let packet = writer.finish();
            assert!(packet.len() == length && length <= limit);
            let Ok(Message::State(message)) = reader.read(packet) else { panic!("at limit {limit}") };
            assert_eq!((message.items(), message.removed().len()), (&fitted[..], removals));
            assert_eq!((&message.stream, message.number()), (&Some(header()), Some(9)));
            assert!(limit < 1799 || fitted == items);
        }
    }
}
