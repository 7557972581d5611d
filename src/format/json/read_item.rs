//! Reads one item into a slot that is used again.

use super::error::{Checked, Fault, ItemError, KeyFault, at};
use super::item::Item;
use super::payloads::Payloads;
use super::read_motion::read_motion;
use super::scan::{Scan, Scanner};
use crate::state::limits::MAX_EPOCH;
use crate::state::{AxisLocks, Dim, InputTrail, NetState, Payload, RigidBodyNetState};

/// The keys that an item must have. One in `bare` needs no `s`.
const REQUIRED: [&str; 6] = ["id", "owner", "epoch", "seq", "ts", "s"];

/// The buffers that outlive an item.
#[derive(Debug, Default)]
pub(super) struct ItemReader {
    payloads: Payloads,
    spare_names: Vec<String>,
    /// The application's JSON in `s`.
    extra: String,
}

/// What is known of an item before its last key is read.
#[derive(Default)]
struct Progress {
    found: [bool; REQUIRED.len()],
    first_fault: Option<KeyFault>,
    named: bool,
    kinematic: bool,
    locks: u8,
}

impl ItemReader {
    /// Overwrites `item` with the value under the cursor.
    pub fn read(
        &mut self,
        scanner: &mut Scanner,
        item: &mut Item,
        has_motion: bool,
    ) -> Scan<Result<(), ItemError>> {
        self.reset(item);
        let mut progress = Progress::default();
        let is_object = scanner.peek() == b'{';
        let offset = scanner.at;
        if is_object {
            scanner.object(|scanner, key| self.read_member(scanner, key.name, item, &mut progress))?;
        } else {
            progress.note(
                if has_motion { "items" } else { "bare" },
                scanner.refuse::<()>("an array of objects")?,
            );
        }
        Ok(self.finish(item, &mut progress, has_motion).map_err(|KeyFault { key, fault }| ItemError {
            entity: progress.named.then(|| item.name.clone()),
            key,
            fault,
            offset,
        }))
    }

    fn reset(&mut self, item: &mut Item) {
        let attributes = &mut item.attributes;
        self.spare_names.extend(attributes.holder.take());
        self.spare_names.extend(attributes.parent.take());
        self.extra.clear();
        attributes.teleports = 0;
        attributes.data = None;
        attributes.input = None;
        attributes.description = None;
        attributes.room = None;
        item.state = NetState::Empty;
        item.incarnation = 0;
        item.inputs.count = 0;
        item.inputs.earlier.clear();
    }

    #[inline]
    fn read_member(
        &mut self,
        scanner: &mut Scanner,
        key: &[u8],
        item: &mut Item,
        progress: &mut Progress,
    ) -> Scan<()> {
        let attributes = &mut item.attributes;
        let (index, read) = match key {
            b"id" => {
                let read = scanner.name(&mut item.name)?;
                progress.named = read.is_ok();
                (0, read)
            }
            b"owner" => (1, scanner.name(&mut attributes.owner)?),
            b"epoch" => (2, store(&mut attributes.epoch, scanner.integer(-1..=MAX_EPOCH)?)),
            b"seq" => (3, store(&mut item.sequence, scanner.integer(0..=u64::MAX)?)),
            b"ts" => (4, store(&mut item.captured_at, scanner.time()?)),
            b"s" => {
                match read_motion(scanner, &mut self.extra)? {
                    Ok(state) => item.state = state,
                    Err(KeyFault { key, fault }) => progress.note::<()>(key, Err(fault)),
                }
                (5, Ok(()))
            }
            _ => return self.read_optional(scanner, key, item, progress),
        };
        progress.found[index] = true;
        progress.note(REQUIRED[index], read);
        Ok(())
    }

    fn read_optional(
        &mut self,
        scanner: &mut Scanner,
        key: &[u8],
        item: &mut Item,
        progress: &mut Progress,
    ) -> Scan<()> {
        // JavaScript writes `null` for what is absent.
        if scanner.word("null") {
            return Ok(());
        }
        let Item { attributes, incarnation, inputs, .. } = item;
        let (key, read) = match key {
            b"i" => ("i", store(&mut attributes.input, self.payloads.json(scanner.skip()?).map(Some))),
            b"pp" => ("pp", self.read_name(scanner, &mut attributes.holder)?),
            b"parent" => ("parent", self.read_name(scanner, &mut attributes.parent)?),
            b"tp" => ("tp", store(&mut attributes.teleports, scanner.integer(0..=u32::MAX)?)),
            b"kin" => ("kin", store(&mut progress.kinematic, scanner.boolean()?)),
            b"locks" => ("locks", store(&mut progress.locks, scanner.integer(0..=AxisLocks::ALL_BITS)?)),
            b"data" => ("data", store(&mut attributes.data, self.payloads.wrapped(scanner)?)),
            b"input" => ("input", store(&mut attributes.input, self.payloads.wrapped(scanner)?)),
            b"desc" => ("desc", store(&mut attributes.description, self.payloads.wrapped(scanner)?)),
            b"room" => ("room", store(&mut attributes.room, self.payloads.wrapped(scanner)?)),
            b"inc" => ("inc", store(incarnation, scanner.integer(0..=u8::MAX)?)),
            b"ic" => ("ic", store(&mut inputs.count, scanner.integer(0..=u16::MAX)?)),
            b"trail" => ("trail", self.read_trail(scanner, &mut inputs.earlier)?),
            _ => return scanner.skip().map(drop),
        };
        progress.note(key, read);
        Ok(())
    }

    fn read_name(&mut self, scanner: &mut Scanner, name: &mut Option<String>) -> Scan<Checked<()>> {
        scanner.name(name.get_or_insert_with(|| self.spare_names.pop().unwrap_or_default()))
    }

    fn read_trail(&mut self, scanner: &mut Scanner, earlier: &mut Vec<Option<Payload>>) -> Scan<Checked<()>> {
        const EXPECTED: &str = "an array of at most three inputs";
        if scanner.peek() != b'[' {
            return scanner.refuse(EXPECTED);
        }
        earlier.clear();
        let mut read = Ok(());
        scanner.array(|scanner| {
            if earlier.len() == InputTrail::MAX_EARLIER {
                read = scanner.refuse(EXPECTED)?;
            } else if let Err(fault) = self.payloads.wrapped(scanner)?.map(|input| earlier.push(input)) {
                read = Err(fault);
            }
            Scan::Ok(())
        })?;
        Ok(read)
    }

    fn finish(&mut self, item: &mut Item, progress: &mut Progress, has_motion: bool) -> Result<(), KeyFault> {
        if let Some(fault) = progress.first_fault.take() {
            return Err(fault);
        }
        let required = REQUIRED.len() - usize::from(!has_motion);
        if let Some(missing) = progress.found[..required].iter().position(|found| !found) {
            return Err(KeyFault::missing(REQUIRED[missing]));
        }
        if !self.extra.is_empty() {
            if item.attributes.data.is_some() {
                return at("data", Err(Fault::Expected("absent when \"s\" has keys of the application's")));
            }
            item.attributes.data = Some(at("s", self.payloads.json(&self.extra))?);
        }
        match &mut item.state {
            NetState::Body2(body) => progress.apply_to(body),
            NetState::Body3(body) => progress.apply_to(body),
            _ => {}
        }
        Ok(())
    }
}

impl Progress {
    /// Sets the fields of a body that an item has beside `s`.
    fn apply_to<D: Dim>(&self, body: &mut RigidBodyNetState<D>) {
        body.kinematic = self.kinematic;
        body.locks = AxisLocks::from_bits(self.locks);
    }

    #[inline]
    fn note<T>(&mut self, key: &'static str, read: Checked<T>) {
        if let Err(fault) = read {
            self.first_fault.get_or_insert(KeyFault { key, fault });
        }
    }
}

#[inline]
fn store<T>(place: &mut T, value: Checked<T>) -> Checked<()> {
    value.map(|value| *place = value)
}
