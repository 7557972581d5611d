//! Two peers that each send and receive over one connection, driven by a script.

mod end;

use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::{Format, Interest, Profile};
use snapwire::{Recipient, Timestamp, Visibility};

use self::end::End;
use crate::bystander::Bystander;
use crate::fields::Assignment;
use crate::script::{self, Damage, Fate, State, pick};
use crate::setup::Setup;

const NAMES: [&str; 8] = ["a", "ball", "ball1", "ball2", "", "zoë \"\\", "crate-17", "crate-18"];
/// Keeps a JSON stream talking, since it opens only when it has something to say.
const ANCHOR: &str = "anchor";
/// The name of the peer. It is among [`NAMES`], so that a script can make it an entity's holder.
const PEER: &str = "a";
/// The other entities' fields change only when the script says so, which lets them come back to a baseline.
const DRIFTING: [&str; 3] = ["ball", "ball1", "ball2"];
/// How many of an entity's fields change with each tick. More would only slow a run.
const DRIFTING_FIELDS: usize = 15;
/// Version 2 codes 32 entities at a time, and has a short roster for those within 64 numbers.
static CROWD: LazyLock<Vec<String>> = LazyLock::new(|| (0..70).map(|number| format!("b{number}")).collect());

/// Which packets the script may damage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threat {
    /// None, so every state must be one that was sent, and the last ones must arrive.
    None,
    /// Those for a receiver, in the binary format.
    Packets,
    /// Those for a sender.
    Acks,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Set(u8, State),
    Despawn(u8),
    Edit {
        name: u8,
        field: u8,
        value: u8,
    },
    Relevant(u8, bool),
    Priority(u8, u8),
    Tick(u8),
    /// Many ticks on a network that loses packets by these bits.
    Play {
        ticks: u8,
        pause: u8,
        losses: u16,
    },
    /// Many ticks on a network that keeps about so many packets in flight, and loses and reorders them at random.
    Storm {
        ticks: u8,
        depth: u8,
        seed: u8,
    },
    Network(Fate),
    Damage(u8, Damage),
    Restart(Part),
    ResetRelevant(u8),
    Visibility(u8, u8),
    Interest(Option<([i8; 3], u8)>),
    SendRate(u8),
    Mtu(u8),
    /// Delivers again any packet that was ever sent to this end.
    Replay(u16),
    TickActive,
    Field(u8, Assignment),
    /// Gives an entity every field that fits.
    AllFields(u8, u8),
    /// Makes the crowd this large, less the members that these bits name.
    Crowd {
        size: u8,
        gaps: u8,
    },
    /// Gives an entity data or a description that needs fragments.
    Large {
        name: u8,
        is_data: bool,
        value: u8,
    },
    Bystander {
        is_older: bool,
    },
}

#[derive(Arbitrary, Debug)]
pub enum Part {
    Sender,
    Peer,
    Receiver,
    /// The sender, in the other version of the binary format.
    Version,
    /// The peer, as one that a sender of version 2 serves in version 1.
    OlderPeer,
}

struct Exchange {
    threat: Threat,
    /// That of the receivers.
    listening: Setup,
    profile: Option<Profile>,
    nonces: u32,
    now: Timestamp,
    ends: [End; 2],
}

pub fn run(input: &[u8], threat: Threat) {
    let Some((setup, steps)) = script::read::<Setup, (bool, Step)>(input) else { return };
    let mut exchange = Exchange::new(setup, threat);
    for (side, step) in steps {
        exchange.step(side.into(), step);
    }
    if threat == Threat::None {
        exchange.settle();
    }
}

impl Exchange {
    fn new(setup: Setup, threat: Threat) -> Self {
        let setup = if threat == Threat::Packets { setup.without_json() } else { setup };
        let listening =
            if threat == Threat::Packets && setup.adopts_schema { setup.without_fields() } else { setup };
        let (now, ends) = (setup.origin(), [1, 2].map(|nonce| End::new(setup, listening, nonce << 16)));
        let mut exchange =
            Self { threat, listening, profile: ends[0].config.profile(), nonces: 0, now, ends };
        for (name, state) in NAMES.into_iter().zip(crate::states(1.0)) {
            exchange.ends[0].set(name, now, state);
        }
        exchange
    }

    fn step(&mut self, side: usize, step: Step) {
        let end = &mut self.ends[side];
        match step {
            Step::Set(name, state) => end.set(pick(&NAMES, name), self.now, state.build()),
            Step::Despawn(name) => end.despawn(pick(&NAMES, name)),
            Step::Edit { name, field, value } => end.edit(pick(&NAMES, name), field, value),
            Step::Relevant(name, relevant) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    end.sender.set_relevant(end.peer, live.id, relevant).unwrap();
                    live.relevant = Some(relevant);
                }
            }
            Step::Priority(name, priority) => {
                if let Some(live) = end.live.get(pick(&NAMES, name)) {
                    end.sender.set_priority(live.id, pick(&[0.25, 1.0, 8.0], priority)).unwrap();
                }
            }
            Step::Tick(pause) => self.tick(script::pause(pause), true),
            Step::Play { ticks, pause, losses } => {
                for tick in 0..script::ticks(ticks) {
                    self.tick(script::pause(pause), true);
                    for side in [0, 1] {
                        let is_lost = losses >> (usize::from(tick % 8) + 8 * side) & 1 == 1;
                        self.network(side, if is_lost { Fate::LoseAll } else { Fate::DeliverAll });
                    }
                }
            }
            Step::Storm { ticks, depth, seed } => {
                self.storm(pick(&[8, 20, 50], ticks), pick(&[1, 3, 8, 40], depth), seed)
            }
            Step::Network(fate) => self.network(side, fate),
            Step::Damage(which, damage) if !end.recent.is_empty() => {
                let packet = damage.apply(&pick(&end.recent, which), &end.forger);
                end.take_anything(self.now, &packet, self.threat == Threat::Acks);
            }
            Step::Damage(..) => {}
            Step::Restart(part) => {
                self.nonces += 1;
                end.restart(part, self.listening, self.nonces, self.now);
            }
            Step::ResetRelevant(name) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    end.sender.reset_relevant(end.peer, live.id).unwrap();
                    live.relevant = None;
                }
            }
            Step::Visibility(name, choice) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    live.visibility =
                        pick(&[Visibility::ByInterest, Visibility::Everyone, Visibility::Hidden], choice);
                    end.sender.set_visibility(live.id, live.visibility).unwrap();
                }
            }
            Step::Interest(area) => {
                let radii = [0.0, 3.0, 20.0, 200.0, 1e6];
                end.interest = area
                    .map(|(centre, radius)| (centre.map(|axis| f32::from(axis) / 8.0), pick(&radii, radius)));
                let interest = end.interest.map(|(centre, radius)| Interest::new(centre, radius));
                end.sender.set_interest(end.peer, interest).unwrap();
            }
            Step::SendRate(rate) => {
                end.sender
                    .set_send_rate(end.peer, pick(&[None, Some(2.0), Some(30.0), Some(1000.0)], rate))
                    .unwrap();
            }
            Step::Mtu(mtu) => {
                end.receiver_mtu = pick(&[400, 800, 1162, 9000], mtu);
                end.receiver.set_mtu(end.receiver_mtu).unwrap();
                // It is refused if an entity would no longer fit.
                if end.sender.set_mtu(end.peer, end.receiver_mtu).is_ok() {
                    end.sender_mtu = end.receiver_mtu;
                }
            }
            Step::Replay(which) if !end.archive.is_empty() => {
                let packet = end.archive[usize::from(which) % end.archive.len()].clone();
                self.deliver(side, &packet);
            }
            Step::Replay(_) => {}
            Step::TickActive => end.check_active(self.now),
            Step::Field(name, assignment) => end.assign(pick(&NAMES, name), assignment),
            Step::AllFields(name, value) => end.assign_all(pick(&NAMES, name), value),
            Step::Crowd { size, gaps } => {
                end.gather_crowd(pick(&[0, 3, 26, 35, CROWD.len()], size), gaps, self.now)
            }
            Step::Large { name, is_data, value } => {
                end.edit(pick(&NAMES, name), if is_data { 5 } else { 6 }, script::FIRST_LARGE + value % 32);
            }
            Step::Bystander { is_older } => {
                if let Some(earlier) = end.bystander.take() {
                    end.sender.remove_peer(earlier.peer).unwrap();
                }
                let format = if is_older { Format::Binary } else { end.config.format() };
                end.bystander = Bystander::join(&mut end.sender, &end.config, format);
            }
        }
    }

    fn tick(&mut self, pause: Duration, is_moving: bool) {
        self.now += pause;
        let now = self.now;
        for side in [0, 1] {
            let [end, other] = self.ends.get_disjoint_mut([side, 1 - side]).unwrap();
            if is_moving {
                end.advance(now, pause.as_secs_f32());
            }
            for packet in end.transmit(now, self.threat == Threat::None) {
                let is_for_sender = Recipient::of(&packet) == Recipient::Sender;
                if self.threat == if is_for_sender { Threat::Acks } else { Threat::Packets } {
                    other.recent.insert(0, packet.clone());
                    other.recent.truncate(4);
                }
                other.forger.overhear(&packet);
                other.archive.push(packet.clone());
                other.incoming.flying.push(packet);
            }
        }
    }

    fn storm(&mut self, ticks: u8, depth: usize, seed: u8) {
        let mut random = fastrand::Rng::with_seed(seed.into());
        for _ in 0..ticks {
            self.tick(Duration::from_micros(16_667), true);
            for side in [0, 1] {
                while self.ends[side].incoming.flying.len() > depth {
                    let fate = match random.u8(..20) {
                        0..3 => Fate::Lose(0),
                        3 | 4 => Fate::Hold(0),
                        5 => Fate::Release,
                        _ => Fate::Deliver(random.u8(..3)),
                    };
                    self.network(side, fate);
                }
            }
        }
    }

    fn network(&mut self, side: usize, fate: Fate) {
        for packet in self.ends[side].incoming.suffer(fate) {
            self.deliver(side, &packet);
        }
    }

    fn deliver(&mut self, side: usize, packet: &[u8]) {
        let [end, other] = self.ends.get_disjoint_mut([side, 1 - side]).unwrap();
        let is_for_sender = Recipient::of(packet) == Recipient::Sender;
        if self.threat != Threat::None || is_for_sender {
            end.take_anything(self.now, packet, is_for_sender);
        } else if let Ok(received) = end.receiver.receive(self.now, packet) {
            received.updated().for_each(|entity| other.check_was_sent(entity, &other.origins[packet]));
        }
    }

    /// Once the network is sound, each peer has to end up with just what the other has.
    fn settle(&mut self) {
        // The least budget leaves fragments this much of each tick.
        const BYTES_PER_TICK: usize = 20;
        for _ in 0..600 + self.ends.iter().map(End::payload_bytes).sum::<usize>() / BYTES_PER_TICK {
            self.tick(Duration::from_millis(100), false);
            (0..2).for_each(|side| self.network(side, Fate::DeliverAll));
            let ([first, second], profile) = (&self.ends, self.profile);
            if first.has_reached(second, profile) && second.has_reached(first, profile) {
                return;
            }
        }
        let known = self.ends.each_ref().map(|end| end.receiver.entities().collect::<Vec<_>>());
        panic!("the peers still differ after a minute: {known:?}");
    }
}
