//! What must hold whatever a packet contains.

use std::sync::Once;
use std::time::Duration;

use snapwire::{Attributes, Config, Entity, EntityId, NetState, Profile, Receiver, Timestamp};

use crate::Sample;
use crate::imprint::Imprint;
use crate::truth::{is_finite, is_finite_value};

/// A receiver has a table as long as the highest entity number, so the fixed allowance depends on this.
pub const MAX_ENTITIES: usize = 4096;

/// Holds the memory that input makes an endpoint take to a multiple of that input's length.
#[derive(Default)]
pub struct Allowance {
    held: i64,
    input_bytes: i64,
    picture: Picture,
}

impl Allowance {
    const FIXED: i64 = 256 << 10;
    const PER_BYTE: i64 = 1 << 10;

    pub fn spend<T>(&mut self, input: &[u8], read: impl FnOnce() -> T) -> T {
        // The first packet of each version builds the code tables, which the whole process shares.
        static TABLES: Once = Once::new();
        TABLES.call_once(|| {
            let configs = [Config::default(), Config::binary_v2(Profile::default())];
            configs.iter().for_each(|config| drop(Sample::new(config, 4)));
        });
        let mut outcome = None;
        let used = allocation_counter::measure(|| outcome = Some(read()));
        self.input_bytes += input.len() as i64;
        let (peak, bytes) = (self.held + used.bytes_max as i64, self.input_bytes);
        assert!(peak <= Self::FIXED + Self::PER_BYTE * bytes, "{bytes} bytes of input took {peak} of memory");
        self.held += used.bytes_current;
        outcome.unwrap()
    }

    /// Gives a receiver a packet that may be anything.
    pub fn receive(&mut self, receiver: &mut Receiver, now: Timestamp, packet: &[u8]) {
        self.picture.update(receiver);
        let outcome = self.spend(packet, || {
            // Both ways in share their decoder, but only one counts bits.
            let received = match packet.len() % 2 {
                0 => receiver.receive(now, packet),
                _ => receiver.inspect(now, packet).map(|(received, _)| received),
            };
            received.map(drop).map_err(|error| error.to_string())
        });
        assert!(outcome.is_ok() || !self.picture.update(receiver), "a refused packet changed the receiver");
        for (entity, _) in receiver.tick(now, Duration::from_millis(16)) {
            assert!(is_finite(entity.state()), "{entity:?} is not finite");
            for (name, _) in entity.fields().iter() {
                assert!(entity.fields().drawn(name).is_none_or(is_finite_value), "{name} is not finite");
            }
        }
        for entity in receiver.entities() {
            assert_eq!(
                receiver.find(entity.name()).map(Entity::id),
                Some(entity.id()),
                "a name is used twice"
            );
        }
    }
}

/// All that the application can see of an entity.
struct Likeness {
    id: EntityId,
    state: NetState,
    captured_at: Timestamp,
    sequence: u64,
    attributes: Attributes,
    fields: Imprint,
}

/// A receiver's entities as they last were. It is updated in place, since a packet changes little of it.
#[derive(Default)]
struct Picture {
    entities: Vec<Likeness>,
    scratch: Imprint,
}

impl Picture {
    /// Returns whether anything has changed.
    fn update(&mut self, receiver: &Receiver) -> bool {
        let (mut has_changed, mut count) = (false, 0);
        for entity in receiver.entities() {
            let motion = (entity.id(), *entity.state(), entity.captured_at(), entity.sequence());
            if count == self.entities.len() {
                let (id, state, captured_at, sequence) = motion;
                let (attributes, fields) = (entity.attributes().clone(), Imprint::default());
                self.entities.push(Likeness { id, state, captured_at, sequence, attributes, fields });
                has_changed = true;
            }
            let was = &mut self.entities[count];
            count += 1;
            has_changed |= (was.id, was.state, was.captured_at, was.sequence) != motion;
            (was.id, was.state, was.captured_at, was.sequence) = motion;
            if was.attributes != *entity.attributes() {
                was.attributes.clone_from(entity.attributes());
                has_changed = true;
            }
            self.scratch.clear();
            self.scratch.extend(entity.fields().iter());
            if was.fields != self.scratch {
                std::hint::black_box(entity.fields().to_json());
                std::mem::swap(&mut was.fields, &mut self.scratch);
                has_changed = true;
            }
        }
        has_changed |= count < self.entities.len();
        self.entities.truncate(count);
        has_changed
    }
}
