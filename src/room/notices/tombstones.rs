//! A compact memory of removed entities, for after their notices were taken down.

use std::collections::HashSet;
use std::mem;
use std::time::Duration;

/// The most tombstones in a generation, which then takes about 600 kB.
const GENERATION_SIZE: usize = 50_000;

/// Each tombstone lasts from one to two `lifetime`s, or less if a generation fills up sooner.
#[derive(Debug)]
pub struct Tombstones {
    young: HashSet<u64>,
    old: HashSet<u64>,
    lifetime: Duration,
    rotated_at: Duration,
}

impl Tombstones {
    pub fn new(lifetime: Duration) -> Self {
        Self { young: HashSet::new(), old: HashSet::new(), lifetime, rotated_at: Duration::ZERO }
    }

    pub fn insert(&mut self, birth: u32, entity: &str, uptime: Duration) {
        if self.young.len() == GENERATION_SIZE {
            self.rotate(uptime);
        }
        self.young.insert(key(birth, entity));
    }

    pub fn contains(&self, birth: u32, entity: &str) -> bool {
        let key = key(birth, entity);
        self.young.contains(&key) || self.old.contains(&key)
    }

    pub fn expire(&mut self, uptime: Duration) {
        if uptime >= self.rotated_at + self.lifetime {
            self.rotate(uptime);
        }
    }

    fn rotate(&mut self, uptime: Duration) {
        self.old = mem::take(&mut self.young);
        self.rotated_at = uptime;
    }
}

/// Births are random, so two entities share a key only if their births and their names' checksums both meet.
fn key(birth: u32, entity: &str) -> u64 {
    u64::from(birth) << 32 | u64::from(crc32fast::hash(entity.as_bytes()))
}
