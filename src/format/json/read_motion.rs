//! Reads an item's `s`: a state of any kind, and the application's JSON in it.

use super::error::KeyFault;
use super::scan::{Scan, Scanner};
use crate::state::{KeySet, KeyValue, KeyValues, NetState, StateKey, StateKind};

/// Reads the value under the cursor, and leaves the application's JSON in `extra`.
///
/// For a body or a mover that is an object of the other keys, or nothing if there are none. Any other value
/// is the application's as a whole, and its state is empty.
pub(super) fn read_motion(scanner: &mut Scanner, extra: &mut String) -> Scan<Result<NetState, KeyFault>> {
    if scanner.peek() != b'{' {
        scanner.skip()?.clone_into(extra);
        return Ok(Ok(NetState::Empty));
    }
    let start = *scanner;
    let mut ours = KeySet::BODY.union(KeySet::MOVER);
    let mut kind = None;
    loop {
        let mut values = KeyValues::default();
        read_members(scanner, ours, &mut values, extra)?;
        kind = kind.or(values.present().kind());
        let Some(kind) = kind else {
            scanner.text[start.at..scanner.at].clone_into(extra);
            return Ok(Ok(NetState::Empty));
        };
        ours = if kind == StateKind::Body { KeySet::BODY } else { KeySet::MOVER };
        if ours.includes(values.present()) {
            return Ok(values.to_state(kind).map_err(KeyFault::from));
        }
        // A key of the other kind, such as a body's `v`, is the application's, so the object is read again.
        *scanner = start;
    }
}

/// Puts the values of our keys in `values`, and the other members in `extra`.
fn read_members(scanner: &mut Scanner, ours: KeySet, values: &mut KeyValues, extra: &mut String) -> Scan<()> {
    extra.clear();
    scanner.object(|scanner, key| {
        if let Some(key) = StateKey::from_name(key.name).filter(|key| ours.contains(*key)) {
            return read_value(scanner, values.insert(key));
        }
        scanner.skip()?;
        extra.push(if extra.is_empty() { '{' } else { ',' });
        extra.push_str(&scanner.text[key.start..scanner.at]);
        Ok(())
    })?;
    if !extra.is_empty() {
        extra.push('}');
    }
    Ok(())
}

/// Reads a vector, a quaternion, a number or a flag.
#[inline]
fn read_value(scanner: &mut Scanner, value: &mut KeyValue) -> Scan<()> {
    if scanner.peek() == b'{' {
        *value = KeyValue::default();
        return scanner.object(|scanner, key| {
            match *key.name {
                // The mask maps x, y, z, w to 0, 1, 2, 3.
                [letter @ b'w'..=b'z'] => value.set_axis(usize::from(letter & 3), scanner.float()?),
                _ => drop(scanner.skip()?),
            }
            Ok(())
        });
    }
    *value = if scanner.at_number() {
        scanner.float()?.map_or(KeyValue::UNUSABLE, KeyValue::number)
    } else {
        scanner.boolean()?.map_or(KeyValue::UNUSABLE, KeyValue::boolean)
    };
    Ok(())
}
