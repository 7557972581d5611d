//! Several peers share one physics world, and any of them can grab any body.
//!
//! Each peer runs the whole world and a [`Room`]. Every entity has one owner, whose state the others
//! follow. `docs/rooms.md` is the guide, and `schema/room.md` the protocol.

mod claim;
mod config;
mod entity;
mod error;
mod event;
mod frame;
mod membership;
mod offers;
mod outbox;
mod owning;
mod packets;
mod peer;
mod removals;
mod save;
mod spawn;
mod table;
mod timers;
mod wire;

use std::time::Duration;

pub use claim::Claim;
pub use config::{Following, RoomConfig};
pub use entity::Entity;
pub use error::{RestoreError, RoomError};
pub use event::Event;
pub use frame::{to_parent_frame, to_world_frame};
pub use spawn::Spawn;

use crate::SettingError;

#[cfg(all(doctest, feature = "rapier3d"))]
#[doc = include_str!("../../docs/rooms.md")]
struct Guide;

/// One peer's end of a shared world: packets and time go in, packets and [`Event`]s come out.
///
/// On every tick, in this order:
///
/// 1. [`receive`](Self::receive) the packets that have arrived.
/// 2. Apply each event from [`poll_event`](Self::poll_event).
/// 3. Correct each entity from [`tick`](Self::tick).
/// 4. Step the physics, and [`set_state`](Self::set_state) of the entities that are this peer's.
/// 5. Send each packet from [`poll_transmit`](Self::poll_transmit).
///
/// ```
/// use snapwire::room::{Room, RoomConfig, Spawn};
/// use snapwire::{D2, RigidBodyNetState, Timestamp};
///
/// let config = RoomConfig::default();
/// let (mut ann, mut bob) = (Room::new("ann", &config)?, Room::new("bob", &config)?);
/// let (to_bob, to_ann) = (ann.add_peer("bob")?, bob.add_peer("ann")?);
///
/// let ball = Spawn::scene("ball", RigidBodyNetState::<D2>::new([0.0, 1.0], 0.0));
/// let anns_ball = ann.spawn(Timestamp::ZERO, ball.clone())?;
/// let bobs_ball = bob.spawn(Timestamp::ZERO, ball)?;
///
/// for tick in 0..120 {
///     let now = Timestamp::from_millis(16 * tick);
///     while ann.poll_event(now).or(bob.poll_event(now)).is_some() {} // a game applies these
///     if tick == 100 {
///         bob.grab(bobs_ball)?;
///     }
///     while let Some((_, packet)) = ann.poll_transmit(now) {
///         bob.receive(to_ann, now, &packet)?;
///     }
///     while let Some((_, packet)) = bob.poll_transmit(now) {
///         ann.receive(to_bob, now, &packet)?;
///     }
/// }
/// assert_eq!(ann.entity(anns_ball).and_then(|ball| ball.owner()), Some("bob"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Room {
    name: String,
    config: RoomConfig,
    role: Role,
    clock: timers::Clock,
    table: table::Table,
    peers: peer::Peers,
    outbox: outbox::Outbox,
    removals: removals::Removals,
    bulletin: event::Bulletin,
    veto: claim::VetoRule,
    vetoes_posted: u64,
    births: fastrand::Rng,
    stats: RoomStats,
    /// When this peer last found itself cut off, until it has had company for a while.
    isolated_at: Option<Duration>,
    /// It has claimed at epoch 0 while a known peer had not said what it owns, and one still has not.
    is_in_doubt: bool,
    is_leaving: bool,
    is_transmitting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Mesh,
    Relay,
    Spoke,
}

/// What a [`Room`] has turned away so far, counted in updates, and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoomStats {
    /// Updates from a peer without the winning claim, for a removed entity, or that make no sense.
    /// Every handover causes a few.
    pub ignored: u64,
    /// Updates in another peer's name that did not come from the star's relay.
    pub forged: u64,
    /// Updates whose claim the application vetoed.
    pub vetoed: u64,
    /// Updates beyond the room's limits.
    pub refused: u64,
    /// The entities that it has now.
    pub entities: usize,
    /// The removals that it remembers now.
    pub removals: usize,
}

impl Room {
    /// A room with only this peer in it, under a name that no other peer has.
    ///
    /// A name is 1 to 64 bytes without quotes, backslashes or control characters.
    pub fn new(name: &str, config: &RoomConfig) -> Result<Self, SettingError> {
        config.check(name)?;
        let outbox = outbox::Outbox::new(name, &config.for_streams())?;
        let seed = u64::from(config.stream.pick_nonce()) << 32 | u64::from(crc32fast::hash(name.as_bytes()));
        Ok(Self {
            name: name.to_owned(),
            config: config.clone(),
            role: match &config.relay {
                None => Role::Mesh,
                Some(relay) if relay == name => Role::Relay,
                Some(_) => Role::Spoke,
            },
            clock: timers::Clock::new(config.timeout),
            table: Default::default(),
            peers: Default::default(),
            outbox,
            removals: removals::Removals::new(config.max_removals),
            bulletin: Default::default(),
            veto: Default::default(),
            vetoes_posted: 0,
            births: fastrand::Rng::with_seed(seed),
            stats: RoomStats::default(),
            isolated_at: None,
            is_in_doubt: false,
            is_leaving: false,
            is_transmitting: false,
        })
    }

    /// This peer's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Lets the application refuse a change of owner, by returning `true`.
    ///
    /// It sees spawns, grabs, claims by timer and takeovers, this peer's own included. A remote claimant
    /// is told, and gives the entity back. In a mesh, give every peer the same rule; in a star, the
    /// relay's rule decides.
    pub fn set_veto(&mut self, refuses: impl Fn(&Claim<'_>) -> bool + Send + Sync + 'static) {
        self.veto.0 = Some(Box::new(refuses));
    }

    /// What the room has turned away, and what it holds.
    pub fn stats(&self) -> RoomStats {
        RoomStats { entities: self.table.len(), removals: self.removals.len(), ..self.stats }
    }
}
