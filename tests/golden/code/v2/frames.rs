//! Takes apart the frames of messages and their acks, and puts their records together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::bits::{Walk, pack};
use crate::values::hex;

/// The bitmap of an ack, as hex, whichever form it has.
pub fn bitmap(walk: &mut Walk) -> String {
    if !walk.flag("bitmap: a list of gaps") {
        return hex(&walk.bytes("bitmap"));
    }
    let mut bits = vec![true; 8 * (walk.number("bitmap: bytes less one", 2) as usize + 1)];
    let mut next = 0;
    while walk.flag("bitmap: a gap follows") {
        next += walk.number("bitmap: set bits before the gap", 3) as usize + 1;
        bits[next - 1] = false;
    }
    hex(&pack(&bits))
}

pub fn ack(walk: &mut Walk) -> Value {
    json!({"highest": walk.count("highest frame", 7), "bitmap": bitmap(walk)})
}

/// The frames of one direction.
#[derive(Default)]
pub struct Frames {
    seen: BTreeSet<u64>,
    /// By whether they are reliable, and by number.
    unfinished: BTreeMap<(bool, u64), Vec<Option<u8>>>,
    next_reliable: u64,
    /// The records that are whole and in turn, each with whether it is reliable. The caller takes them.
    pub records: Vec<(bool, Vec<u8>)>,
}

impl Frames {
    pub fn read(&mut self, walk: &mut Walk) -> Value {
        let frame = walk.count("frame number", 7);
        let (is_new, mut last, mut pieces) = (self.seen.insert(frame), 0, Vec::new());
        while walk.flag("a piece follows") {
            let (is_reliable, is_whole) = (walk.flag("reliable"), walk.flag("whole"));
            let number = (is_reliable || !is_whole).then(|| {
                last = if walk.flag("next record") { last + 1 } else { walk.count("record number", 7) };
                last
            });
            let place = (!is_whole).then(|| [walk.count("record length", 12), walk.count("offset", 12)]);
            let bytes = walk.bytes("piece");
            let [length, offset] = place.map_or([bytes.len(), 0], |place| place.map(|it| it as usize));
            pieces.push(json!([is_reliable, number, length, offset, bytes.len()]));
            match number {
                _ if !is_new => {}
                None => self.records.push((false, bytes)),
                Some(number) if is_reliable && number < self.next_reliable => {}
                Some(number) => {
                    let record = self.unfinished.entry((is_reliable, number)).or_insert(vec![None; length]);
                    record[offset..].iter_mut().zip(bytes).for_each(|(to, byte)| *to = Some(byte));
                    while self.finish(is_reliable, if is_reliable { self.next_reliable } else { number }) {
                        self.next_reliable += u64::from(is_reliable);
                    }
                }
            }
        }
        json!({"number": frame, "pieces": pieces})
    }

    /// Hands a record over if all of it is here, and returns whether it was.
    fn finish(&mut self, is_reliable: bool, number: u64) -> bool {
        let record = self.unfinished.get(&(is_reliable, number));
        let Some(bytes) = record.and_then(|record| record.iter().copied().collect()) else { return false };
        self.unfinished.remove(&(is_reliable, number));
        self.records.push((is_reliable, bytes));
        true
    }
}
