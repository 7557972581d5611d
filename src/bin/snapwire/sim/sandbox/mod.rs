//! The sandbox: several peers share one world through rooms. They grab and throw, join, leave and crash.

mod peer;
mod player;
mod scene;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use fastrand::Rng;
use peer::Peer;
use player::Player;
use scene::Move;
use snapwire::link::Link;
use snapwire::room::{Following, RoomConfig};

use super::corrector::Corrector;
use super::layout::Layout;
use super::metrics::{Meter, Ownership, Settled, Traffic, kbits_per_second, settle};
use super::names::name_of;
use super::observe::{Seen, Truth};
use super::queue::QueueMeter;
use super::report::Report;
use super::setup::Setup;
use super::summary::Summary;
use super::time::{Clock, time_of};

/// How many peers there are, and how they are linked.
#[derive(Clone, Copy)]
pub struct Party {
    pub peers: usize,
    pub is_star: bool,
}

/// One run for each corrector, since replicas push their peers' own bodies. The report is of the first.
pub fn run(setup: &Setup, party: Party, correctors: &[Corrector]) -> Result<(Vec<Summary>, Option<Report>)> {
    let layout = scene::layout(party.peers);
    let names: Vec<String> = (0..party.peers).map(scene::name).collect();
    let mut report = setup.start_report("snapwire: sandbox".to_owned(), &layout, names.clone())?;
    if let Some(report) = &mut report {
        names.into_iter().for_each(|name| report.add_view(name, None));
    }
    let mut reports = report.as_mut().into_iter();
    let runs = correctors
        .iter()
        .map(|&corrector| Sandbox::new(setup, party, &layout, corrector)?.play(reports.next()));
    Ok((runs.collect::<Result<_>>()?, report))
}

struct Sandbox<'a> {
    setup: &'a Setup,
    party: Party,
    layout: &'a Layout,
    corrector: Corrector,
    seats: Vec<Seat>,
    /// By sender, then by recipient.
    links: Vec<Vec<Link>>,
    /// Of all the links together.
    queue: QueueMeter,
    random: Rng,
    tick: u32,
}

struct Seat {
    occupant: Option<(Peer, Player)>,
    clock: Clock,
    is_leaving: bool,
    has_been_taken: bool,
    /// All that it sends, to every peer.
    traffic: Traffic,
    ticks_taken: u32,
}

impl<'a> Sandbox<'a> {
    fn new(setup: &'a Setup, party: Party, layout: &'a Layout, corrector: Corrector) -> Result<Self> {
        let peers = party.peers;
        let links_from = |from| (0..peers).map(|to| setup.link((from * peers + to) as u64)).collect();
        let seat = |number| Seat {
            occupant: None,
            clock: Clock::of_peer(number),
            is_leaving: false,
            has_been_taken: false,
            traffic: Traffic::default(),
            ticks_taken: 0,
        };
        let (seats, links) =
            ((0..peers).map(seat).collect(), (0..peers).map(links_from).collect::<Result<_>>()?);
        Ok(Self {
            setup,
            party,
            layout,
            corrector,
            seats,
            links,
            queue: QueueMeter::default(),
            random: Rng::with_seed(setup.seed),
            tick: 0,
        })
    }

    fn play(mut self, mut report: Option<&mut Report>) -> Result<Summary> {
        let mut moves =
            scene::schedule(self.party.peers, self.party.is_star, self.setup.ticks()).into_iter().peekable();
        let mut meter = Meter::default();
        while self.tick < self.setup.ticks() {
            while let Some((_, number, change)) = moves.next_if(|&(tick, ..)| tick <= self.tick) {
                self.make_move(number, change)?;
            }
            self.step(true)?;
            let (truth, views) = self.observe();
            views.iter().enumerate().for_each(|(peer, seen)| meter.observe(self.tick, peer, &truth, seen));
            if let Some(report) = &mut report {
                report.observe(self.tick, &truth, &views, self.bytes_sent() / self.party.peers as u64);
            }
        }
        let mean_kbits =
            kbits_per_second(self.bytes_sent(), self.seats.iter().map(|seat| seat.ticks_taken).sum());
        let peak = self.seats.iter().map(|seat| seat.traffic.peak).max().unwrap_or_default();
        let queue = self.setup.has_bottleneck().then(|| self.queue.figures());

        settle(|| {
            self.step(false)?;
            let Ownership { unowned, disputed } = self.ownership();
            Ok(unowned + disputed == 0 && self.observe().0.iter().flatten().all(|truth| truth.motion.asleep))
        })?;
        let (truth, views) = self.observe();
        let mut settled = Settled { ownership: Some(self.ownership()), ..Settled::default() };
        views.iter().for_each(|seen| settled.include(&truth, seen));
        let corrector = name_of(&self.corrector);
        Ok(Summary::new("sandbox".to_owned(), corrector, &meter, mean_kbits, peak, settled).with_queue(queue))
    }

    fn make_move(&mut self, number: usize, change: Move) -> Result<()> {
        let seat = &mut self.seats[number];
        match change {
            Move::Crash => seat.occupant = None,
            Move::Leave => {
                seat.is_leaving = true;
                seat.occupant.iter_mut().for_each(|(peer, _)| peer.room.leave());
            }
            Move::Join => self.join(number)?,
        }
        Ok(())
    }

    /// Does what a game's lobby would: it introduces the newcomer and those who are there to each other.
    fn join(&mut self, number: usize) -> Result<()> {
        let stream = self.setup.config()?.with_nonce(self.random.u32(..));
        let config = if self.party.is_star {
            RoomConfig::star(stream, scene::name(0))
        } else {
            RoomConfig::mesh(stream)
        };
        let is_driven = self.corrector == Corrector::Interpolate;
        let config = config.with_following(if is_driven { Following::Kinematic } else { Following::Dynamic });
        let seat = &mut self.seats[number];
        let is_new = !std::mem::replace(&mut seat.has_been_taken, true);
        let mut peer = Peer::new(
            number,
            &config,
            self.layout,
            self.corrector,
            seat.clock.read(time_of(self.tick)),
            is_new,
        )?;
        (seat.occupant, seat.is_leaving) = (None, false);

        for (other, seat) in self.seats.iter_mut().enumerate() {
            let is_linked = !self.party.is_star || number == 0 || other == 0;
            if let Some((Peer { room, .. }, _)) = seat.occupant.as_mut().filter(|_| is_linked) {
                room.find_peer(peer.room.name()).map(|earlier| room.remove_peer(earlier)).transpose()?;
                room.add_peer(peer.room.name())?;
                peer.room.add_peer(room.name())?;
            }
        }
        self.seats[number].occupant = Some((peer, Player::new(self.random.fork())));
        Ok(())
    }

    /// Each peer reads, plays, steps and writes once, as its game loop would.
    fn step(&mut self, is_playing: bool) -> Result<()> {
        let (time, next_time) = (time_of(self.tick), time_of(self.tick + 1));
        for (number, seat) in self.seats.iter_mut().enumerate() {
            let (now, later) = (seat.clock.read(time), seat.clock.read(next_time));
            for (from, links) in self.links.iter_mut().enumerate() {
                while let Some((arrival, packet)) = links[number].poll(time) {
                    if let Some((peer, _)) = &mut seat.occupant
                        && let Some(id) = peer.room.find_peer(&scene::name(from))
                    {
                        // A packet meant for an earlier occupant of either seat is refused, which is no fault.
                        match peer.room.receive(id, seat.clock.read(arrival), &packet) {
                            Ok(_) | Err(snapwire::room::RoomError::Receive(_)) => {}
                            Err(error) => return Err(error).context("a room refused a packet"),
                        }
                    }
                }
            }
            let Some((peer, player)) = &mut seat.occupant else { continue };
            if !seat.is_leaving {
                player.decide(peer, is_playing)?;
            }
            peer.apply_events(now)?;
            player.act(peer);
            peer.step(now, later)?;
            while let Some((to, packet)) = peer.room.poll_transmit(later) {
                let to =
                    (0..self.party.peers).find(|&other| peer.room.peer_name(to) == Some(&scene::name(other)));
                seat.traffic.add(later, packet.len());
                let link = &mut self.links[number][to.context("a packet is for no peer")?];
                self.queue.send(link, next_time, packet);
            }
            seat.ticks_taken += 1;
            seat.occupant.take_if(|(peer, _)| peer.room.has_left());
        }
        self.tick += 1;
        Ok(())
    }

    fn peers(&self) -> impl Iterator<Item = (usize, &Peer)> {
        let stayers = self.seats.iter().enumerate().filter(|(_, seat)| !seat.is_leaving);
        stayers.filter_map(|(number, seat)| Some((number, &seat.occupant.as_ref()?.0)))
    }

    fn bytes_sent(&self) -> u64 {
        self.seats.iter().map(|seat| seat.traffic.bytes).sum()
    }

    /// During a handover two peers simulate a body, and the truth is that of the later claim.
    fn observe(&self) -> (Vec<Option<Truth>>, Vec<Vec<Option<Seen>>>) {
        let bodies = || 0..self.layout.bodies.len();
        let truth = bodies().map(|body| {
            let claims = self.peers().filter_map(|(owner, peer)| {
                let entity = peer.entity(body).filter(|entity| entity.is_mine() && entity.is_shown())?;
                Some(((entity.epoch(), entity.is_held(), std::cmp::Reverse(peer.room.name())), owner, peer))
            });
            claims
                .max_by_key(|&(rank, ..)| rank)
                .map(|(_, owner, peer)| Truth { motion: peer.motion(body), owner })
        });
        let mut views = vec![vec![None; bodies().len()]; self.seats.len()];
        for (number, peer) in self.peers() {
            views[number] = bodies().map(|body| peer.seen(body)).collect();
        }
        (truth.collect(), views)
    }

    fn ownership(&self) -> Ownership {
        let mut ownership = Ownership::default();
        for body in 0..self.layout.bodies.len() {
            let entities: Vec<_> = self.peers().map(|(_, peer)| peer.entity(body)).collect();
            if entities.iter().any(Option::is_some) {
                let owners: BTreeSet<_> =
                    entities.iter().map(|entity| entity.and_then(|entity| entity.owner())).collect();
                ownership.unowned += usize::from(!entities.iter().flatten().any(|entity| entity.is_mine()));
                ownership.disputed += usize::from(owners.len() > 1);
            }
        }
        ownership
    }
}
