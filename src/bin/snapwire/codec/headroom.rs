//! Makes sure that a comparison has the memory for its next step, since running out of it would abort.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::lab::{Change, Script, Tick};

/// What one encoder and its decoder may grow by in a batch. These are generous bounds on what was measured.
const BASE_BYTES: usize = 16 << 20;
const BYTES_PER_OWNER: usize = 256 << 10;
const BYTES_PER_ENTITY: usize = 4 << 10;
/// Both ends keep an entity's states until they are acknowledged.
const BYTES_PER_ENTITY_AND_MILLISECOND: usize = 32;
const COPIES_OF_DATA: usize = 8;

/// The most that one encoder and its decoder take on when they run these ticks.
pub fn growth(script: &Script, ticks: &[Tick], ack_delay: Duration) -> usize {
    let per_entity = BYTES_PER_ENTITY + BYTES_PER_ENTITY_AND_MILLISECOND * ack_delay.as_millis() as usize;
    let new_owners = ticks.iter().filter(|tick| tick.opens.is_some()).count();
    let data = ticks.iter().flat_map(|tick| &tick.changes).map(|change| match change {
        Change::Describe(_, new) => new.attributes.data.as_ref().map_or(0, |data| data.as_bytes().len()),
        _ => 0,
    });
    let parts =
        [(new_owners, BYTES_PER_OWNER), (script.entity_count(), per_entity), (data.sum(), COPIES_OF_DATA)];
    parts.iter().fold(BASE_BYTES, |sum, (count, bytes)| sum.saturating_add(count.saturating_mul(*bytes)))
}

/// Asks the system for the bytes, and gives them back untouched.
pub fn ensure_free(bytes: usize, script: &Script) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    ensure!(
        black_box(&mut probe).try_reserve_exact(bytes).is_ok(),
        "there is not enough memory to run all codecs at once on {} entities (owners: {}); {} MiB more are \
         needed to go on. Compare a part of the trace, or measure one codec with `snapwire encode`",
        script.entity_count(),
        script.owner_count(),
        bytes >> 20
    );
    black_box(probe);
    Ok(())
}
