//! How time and memory grow with peers and entities: `cargo bench --bench scale`.
//!
//! Each case first runs whole, over simulated links. Each end then runs again alone on the packets that it
//! got, so that the other end does not share its caches. A time is the median tick after the warm-up, in
//! the quickest of a few such replays.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use snapwire::link::{Conditions, Link};
use snapwire::{
    Bytes, Config, D3, EntityId, Interest, PeerId, Receiver, RigidBodyNetState, Sender, Timestamp,
};

const RATE: u32 = 60;
/// Long enough for every name to be acknowledged and every history of baselines to fill.
const WARM_UP: u32 = 90;
const PEERS: usize = 64;
const REPLAYS: usize = 5;
/// Where bodies are as dense as 1,000 on 200 by 200 m, about 90 are in view at this radius.
const RADIUS: f32 = 33.0;

fn main() {
    println!("Binary format, default profile, {RATE} Hz, bouncing and spinning 3D bodies.");
    println!("{PEERS} peers have round trips from 20 to 200 ms and lose from 0 to 10% each way.");
    println!("A single peer has a round trip of 110 ms and loses 5%.\n");
    println!("| Measure | Figures | Result | Target | |\n|---|---|---|---|---|");
    peers();
    entities();
    sleepers();
    crowd();
    shared_bottleneck();
}

fn peers() {
    let [one, many] = [1, PEERS]
        .map(|peers| Case { moving: 1000, sleeping: 0, peers, ticks: 90, has_interest: false }.run());
    let (alone, together) = (one.send(Threads::One), many.send(Threads::One));
    let updates = |run: &Run| (run.case.peers * run.case.moving) as f64;
    let each = [alone.nanos / updates(&one), together.nanos / updates(&many)];
    growth("Sender's time per update, 1 and 64 peers", &each, "ns", 1.0);

    let total = together.bytes / updates(&many);
    let added = (together.bytes - alone.bytes) / (updates(&many) - updates(&one));
    let figures = format!("{added:.0} B for each added peer");
    row("Sender's memory per peer and entity, 64 peers, all counted", &figures, (total, " B"), Some(256.0));

    let parallel = many.send(Threads::Rayon);
    let name = format!("Sender's tick, 64 peers, 1 thread and rayon with {}", rayon::current_num_threads());
    let figures = list(&[together.nanos / 1e3, parallel.nanos / 1e3], "µs");
    row(&name, &figures, (parallel.nanos / together.nanos, "×"), None);
}

fn entities() {
    let costs = [(1000, 300), (10_000, 90), (100_000, 30)].map(|(moving, ticks)| {
        let run = Case { moving, sleeping: 0, peers: 1, ticks, has_interest: false }.run();
        [run.send(Threads::One), run.receive()].map(|cost| cost.per(moving))
    });
    for (end, name) in ["Sender", "Receiver"].into_iter().enumerate() {
        let title = |what| format!("{name}'s {what} per entity, 1,000, 10,000 and 100,000 moving");
        growth(&title("time"), &costs.map(|cost| cost[end].nanos), "ns", 1.5);
        growth(&title("memory"), &costs.map(|cost| cost[end].bytes), "B", 1.5);
    }
    let most = costs.iter().map(|[_, receiver]| receiver.bytes).fold(0.0, f64::max);
    row("Receiver's memory per entity", "the most of those", (most, " B"), Some(4000.0));
}

fn sleepers() {
    let runs = [0, 100_000]
        .map(|sleeping| Case { moving: 100, sleeping, peers: 1, ticks: 600, has_interest: false }.run());
    let title = |end| format!("{end}'s tick, 100 moving, alone and among 100,000 sleeping");
    growth(&title("Sender"), &runs.each_ref().map(|run| run.send(Threads::One).nanos), "ns", 2.0);
    growth(&title("Receiver"), &runs.each_ref().map(|run| run.receive().nanos), "ns", 2.0);
}

fn crowd() {
    let runs = [1000, 10_000]
        .map(|moving| Case { moving, sleeping: 0, peers: 1000, ticks: 30, has_interest: true }.run());
    let costs = runs.each_ref().map(|run| run.send(Threads::One));
    let [few, many] = runs.map(|run| run.seen / run.case.peers);
    let name = format!("1,000 peers who see {few} of 1,000 and {many} of 10,000 moving");
    growth(&format!("Sender's tick, {name}"), &costs.map(|cost| cost.nanos / 1e3), "µs", 1.5);
    let megabytes = costs.map(|cost| cost.bytes / 1e6);
    row(&format!("Sender's memory, {name}"), &list(&megabytes, "MB"), (megabytes[1], " MB"), Some(120.0));
}

/// Two streams of 500 bodies, of which the second starts 5 s late, on a link that could carry about one.
fn shared_bottleneck() {
    const BYTES_PER_SECOND: u32 = 70_000;
    let case = Case { moving: 500, sleeping: 0, peers: 1, ticks: 30 * RATE - WARM_UP, has_interest: false };
    let way = |millis| Conditions::default().with_delay(Duration::from_millis(millis));
    let mut down = Link::new(&way(25).with_rate_limit(BYTES_PER_SECOND, 256_000), 0).unwrap();
    let mut ends = [25, 55].map(|millis| (Owner::new(case), receiver(), Link::new(&way(millis), 0).unwrap()));
    let mut bytes = [0; 2];
    for (tick, now) in (0..).zip(case.times()) {
        for (flow, (owner, receiver, up)) in
            ends.iter_mut().enumerate().take(1 + usize::from(tick >= 5 * RATE))
        {
            let arrived: Vec<_> = std::iter::from_fn(|| Some(down.poll_on(flow, now)?.1)).collect();
            bytes[flow] += if tick >= 10 * RATE { arrived.iter().map(Bytes::len).sum() } else { 0 };
            replica_tick(receiver, now, &arrived, |packet| up.send(now, packet));
            let acks: Vec<_> = std::iter::from_fn(|| Some((owner.peers[0], up.poll(now)?.1))).collect();
            owner.step();
            owner.capture(now, &acks);
            while let Some((_, packet)) = owner.sender.poll_transmit(now) {
                down.send_on(flow, now, packet);
            }
        }
    }
    let shares = bytes.map(|bytes| 100.0 * bytes as f64 / 20.0 / f64::from(BYTES_PER_SECOND));
    let parts = 100.0 / shares[0].min(shares[1]);
    row(
        "A shared link's rate over the smaller of two streams' shares",
        &list(&shares, "%"),
        (parts, "×"),
        Some(3.0),
    );
}

/// Prints the largest of the later figures over the first.
fn growth(name: &str, figures: &[f64], unit: &str, target: f64) {
    let ratio = figures[1..].iter().copied().fold(0.0, f64::max) / figures[0];
    row(name, &list(figures, unit), (ratio, "×"), Some(target));
}

fn list(figures: &[f64], unit: &str) -> String {
    format!("{} {unit}", figures.iter().map(|figure| format!("{figure:.0}")).collect::<Vec<_>>().join(", "))
}

fn row(name: &str, figures: &str, (result, unit): (f64, &str), target: Option<f64>) {
    let verdict = target.map_or(" |".into(), |target| {
        format!("at most {target}{unit} | {}", if result <= target { "met" } else { "missed" })
    });
    let digits = if result < 100.0 { 2 } else { 0 };
    println!("| {name} | {figures} | {result:.digits$}{unit} | {verdict} |");
}

#[derive(Clone, Copy)]
struct Case {
    moving: usize,
    sleeping: usize,
    peers: usize,
    /// How many ticks are timed.
    ticks: u32,
    /// Whether each peer sees only what is near it.
    has_interest: bool,
}

/// What arrived in each tick of a case.
struct Run {
    case: Case,
    at_sender: Vec<Vec<(PeerId, Bytes)>>,
    at_first_receiver: Vec<Vec<Bytes>>,
    bytes_sent: usize,
    /// The replicas of all peers at the end.
    seen: usize,
}

/// One end's time for a tick, and the heap that it holds at the end.
#[derive(Clone, Copy)]
struct Cost {
    nanos: f64,
    bytes: f64,
}

#[derive(Clone, Copy)]
enum Threads {
    One,
    Rayon,
}

impl Case {
    fn times(self) -> impl Iterator<Item = Timestamp> {
        (0..WARM_UP + self.ticks).map(|tick| (Duration::from_secs(tick.into()) / RATE).into())
    }

    fn conditions(self, peer: usize) -> Conditions {
        // Losses go through the peers in another order than delays do.
        let share = |rank: usize| if self.peers == 1 { 0.5 } else { rank as f32 / (self.peers - 1) as f32 };
        Conditions::default()
            .with_delay(Duration::from_secs_f32(0.01 + 0.09 * share(peer)))
            .with_loss(0.1 * share(peer * 27 % self.peers))
    }

    fn run(self) -> Run {
        let mut owner = Owner::new(self);
        let link = |peer, way| Link::new(&self.conditions(peer), 2 * peer as u64 + way).unwrap();
        let mut ends: Vec<_> =
            (0..self.peers).map(|peer| (link(peer, 0), receiver(), link(peer, 1))).collect();
        let mut run =
            Run { case: self, at_sender: Vec::new(), at_first_receiver: Vec::new(), bytes_sent: 0, seen: 0 };
        for now in self.times() {
            let (mut acks, mut states) = (Vec::new(), Vec::new());
            for ((down, receiver, up), &peer) in ends.iter_mut().zip(&owner.peers) {
                let arrived: Vec<_> = std::iter::from_fn(|| Some(down.poll(now)?.1)).collect();
                replica_tick(receiver, now, &arrived, |packet| up.send(now, packet));
                acks.extend(std::iter::from_fn(|| Some((peer, up.poll(now)?.1))));
                if peer.index() == 0 {
                    states = arrived;
                }
            }
            owner.step();
            owner.capture(now, &acks);
            while let Some((peer, packet)) = owner.sender.poll_transmit(now) {
                run.bytes_sent += packet.len();
                ends[peer.index()].0.send(now, packet);
            }
            run.at_sender.push(acks);
            run.at_first_receiver.push(states);
        }
        for ((_, receiver, _), &peer) in ends.iter().zip(&owner.peers) {
            assert!(self.has_interest || receiver.entities().count() == self.moving + self.sleeping);
            assert!(!owner.sender.stats(peer).unwrap().is_congested, "every update must have been sent");
            run.seen += receiver.entities().count();
        }
        run
    }
}

impl Run {
    fn send(&self, threads: Threads) -> Cost {
        Cost::quickest(|| self.replay_sender(threads))
    }

    fn receive(&self) -> Cost {
        Cost::quickest(|| self.replay_receiver())
    }

    /// Times the reading of acks, `set_state` of the moving bodies, and the making of packets.
    fn replay_sender(&self, threads: Threads) -> Cost {
        let (mut owner, mut sent) = (Owner::new(self.case), 0);
        let ticks = self.case.times().zip(&self.at_sender).map(|(now, acks)| {
            owner.step();
            let start = Instant::now();
            owner.capture(now, acks);
            let sender = &mut owner.sender;
            let length = |packet: Bytes| black_box(packet).len();
            sent += match threads {
                Threads::One => std::iter::from_fn(|| Some(sender.poll_transmit(now)?.1)).map(length).sum(),
                Threads::Rayon => {
                    let outboxes: Vec<_> = sender.outboxes(now).collect();
                    outboxes.into_par_iter().flatten_iter().map(length).sum::<usize>()
                }
            };
            start.elapsed()
        });
        let nanos = median_nanos(ticks.collect());
        assert_eq!(sent, self.bytes_sent, "the replay must send what the run did");
        Cost { nanos, bytes: heap_bytes(owner.sender) }
    }

    /// Times the reading of packets, the visit to what needs correcting, and the making of acks.
    fn replay_receiver(&self) -> Cost {
        let mut receiver = receiver();
        let ticks = self.case.times().zip(&self.at_first_receiver).map(|(now, packets)| {
            let start = Instant::now();
            replica_tick(&mut receiver, now, packets, drop);
            start.elapsed()
        });
        Cost { nanos: median_nanos(ticks.collect()), bytes: heap_bytes(receiver) }
    }
}

impl Cost {
    fn quickest(replay: impl Fn() -> Self) -> Self {
        (0..REPLAYS).map(|_| replay()).min_by(|a, b| a.nanos.total_cmp(&b.nanos)).unwrap()
    }

    fn per(self, entities: usize) -> Self {
        Self { nanos: self.nanos / entities as f64, bytes: self.bytes / entities as f64 }
    }
}

fn median_nanos(mut ticks: Vec<Duration>) -> f64 {
    let timed = &mut ticks[WARM_UP as usize..];
    timed.select_nth_unstable(timed.len() / 2).1.as_nanos() as f64
}

/// What a value holds is what dropping it frees, spare capacity included.
fn heap_bytes<T>(value: T) -> f64 {
    -allocation_counter::measure(|| drop(value)).bytes_current as f64
}

fn config() -> Config {
    Config::default().with_nonce(1)
}

fn receiver() -> Receiver {
    Receiver::new(&config()).unwrap()
}

fn replica_tick(receiver: &mut Receiver, now: Timestamp, packets: &[Bytes], mut send: impl FnMut(Bytes)) {
    for packet in packets {
        receiver.receive(now, packet).unwrap();
    }
    for (entity, context) in receiver.tick_active(now, Duration::from_secs(1) / RATE) {
        black_box((entity.state(), context));
    }
    while let Some(packet) = receiver.poll_transmit(now) {
        send(packet);
    }
}

struct Owner {
    sender: Sender,
    peers: Vec<PeerId>,
    /// Where each peer starts its walk, if it has an interest.
    players: Vec<[f32; 3]>,
    moving: Vec<(EntityId, RigidBodyNetState<D3>)>,
}

impl Owner {
    /// Spreads the moving bodies evenly among the sleeping ones, which are set only once.
    fn new(case: Case) -> Self {
        let mut sender = Sender::new("owner", &config()).unwrap();
        let peers = (0..case.peers).map(|_| sender.add_peer().unwrap()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut vector = |reach: f32| [(); 3].map(|()| (2.0 * random.f32() - 1.0) * reach);
        let (count, mut moving) = (case.moving + case.sleeping, Vec::new());
        let half_side = if case.has_interest { 100.0 * (count as f32 / 1000.0).sqrt() } else { 100.0 };
        for index in 0..count {
            let id = sender.spawn(&format!("body{index}")).unwrap();
            let [x, y, z] = vector(half_side);
            let body = RigidBodyNetState::<D3>::new([x, y.abs() / 20.0, z], [0.0, 0.0, 0.0, 1.0]);
            if index % (count / case.moving) == 0 {
                moving.push((id, body.with_velocities(vector(5.0), vector(3.0))));
            } else {
                sender.set_state(id, Timestamp::ZERO, body.with_asleep(true)).unwrap();
            }
        }
        let players =
            (0..if case.has_interest { case.peers } else { 0 }).map(|_| vector(half_side - 1.5 * RADIUS));
        Self { sender, peers, players: players.collect(), moving }
    }

    fn step(&mut self) {
        use glam::{Quat, Vec3};
        let dt = 1.0 / RATE as f32;
        for (_, body) in &mut self.moving {
            let fall = body.linear_velocity[1];
            body.linear_velocity[1] = if body.position[1] < 0.0 { fall.abs() } else { fall - 9.81 * dt };
            body.position = (Vec3::from(body.position) + Vec3::from(body.linear_velocity) * dt).into();
            let turn = Quat::from_scaled_axis(Vec3::from(body.angular_velocity) * dt);
            body.rotation = (turn * Quat::from_array(body.rotation)).normalize().into();
        }
    }

    fn capture(&mut self, now: Timestamp, acks: &[(PeerId, Bytes)]) {
        for (peer, packet) in acks {
            self.sender.receive(*peer, now, packet).unwrap();
        }
        let walked = 3.0 * now.since(Timestamp::ZERO).as_secs_f32();
        for (&peer, &[x, _, z]) in self.peers.iter().zip(&self.players) {
            self.sender.set_interest(peer, Some(Interest::new([x + walked, 0.0, z], RADIUS))).unwrap();
        }
        for &(id, body) in &self.moving {
            self.sender.set_state(id, now, body).unwrap();
        }
    }
}
