//! How time and memory grow with peers and entities: `cargo bench --features cli --bench scale`.

mod owner;
mod run;

use std::process::Command;
use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::{Bytes, Format};

use owner::{Recording, Scene};
use run::{Case, Threads, WARM_UP};

const PEERS: usize = 64;
/// Enough peers to have the same longest round trip, and so the same shared history, as many have.
const FEW_PEERS: usize = 8;
const VERSIONS: [Format; 2] = [Format::Binary, Format::BinaryV2];

fn main() {
    println!("Default profile. Bouncing and spinning 3D bodies at 60 Hz, unless it says debris.");
    println!("Several peers have round trips from 20 to 200 ms and lose from 0 to 10% each way.");
    println!("A single peer has a round trip of 110 ms and loses 5%.");
    heading("Version 2 against version 1");
    versions("1,000 bodies", Scene::bouncing(1000), 90, 1000.0, 0.2);
    debris();
    for format in VERSIONS {
        heading(&format!("{format:?}"));
        peers(format);
        entities(format);
        budget(format);
        sleepers(format);
        crowd(format);
        shared_bottleneck(format);
    }
}

fn heading(title: &str) {
    println!("\n{title}\n\n| Measure | Figures | Result | Target | |\n|---|---|---|---|---|");
}

/// `updates` is how many bodies are set in the median tick.
fn versions(name: &str, scene: Scene, ticks: u32, updates: f64, target: f64) {
    let runs = VERSIONS.map(|format| Case { format, scene, peers: PEERS, ticks, budget: None }.run());
    let each = runs.map(|run| run.send(Threads::One).nanos / updates / PEERS as f64);
    growth(&format!("Sender's time per update and peer, {name}, 64 peers"), &each, "ns", target);
}

fn debris() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_snapwire")).args(["record", "--scene", "debris"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let recording = Box::leak(Box::new(Recording::read(str::from_utf8(&output.stdout).unwrap(), 30)));
    let mut updates: Vec<_> = recording.ticks[WARM_UP as usize..].iter().map(Vec::len).collect();
    updates.sort_unstable();
    versions(
        "debris",
        Scene::Recorded(recording),
        updates.len() as u32,
        updates[updates.len() / 2] as f64,
        0.25,
    );
}

fn peers(format: Format) {
    const BODIES: usize = 1000;
    let runs = [1, FEW_PEERS, PEERS]
        .map(|peers| Case { format, scene: Scene::bouncing(BODIES), peers, ticks: 90, budget: None }.run());
    let [alone, few, many] = runs.each_ref().map(|run| run.send(Threads::One));
    let each = [alone.per(BODIES).nanos, many.per(PEERS * BODIES).nanos];
    growth("Sender's time per update, 1 and 64 peers", &each, "ns", 1.0);

    let added = (many.bytes - few.bytes) / ((PEERS - FEW_PEERS) * BODIES) as f64;
    let figures = format!("{:.0} B with all that they share", many.per(PEERS * BODIES).bytes);
    let target = if format == Format::BinaryV2 { 32.0 } else { 256.0 };
    row("Sender's memory per entity for each peer from 8 to 64", &figures, (added, " B"), Some(target));

    let parallel = runs[2].send(Threads::Rayon);
    let name = format!("Sender's tick, 64 peers, 1 thread and rayon with {}", rayon::current_num_threads());
    let figures = list(&[many.nanos / 1e3, parallel.nanos / 1e3], "µs");
    row(&name, &figures, (parallel.nanos / many.nanos, "×"), None);
}

fn entities(format: Format) {
    let costs = [(1000, 300), (10_000, 90), (100_000, 30)].map(|(moving, ticks)| {
        let run = Case { format, scene: Scene::bouncing(moving), peers: 1, ticks, budget: None }.run();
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

/// A budget that may be too small has to rank the entities and learn their sizes.
fn budget(format: Format) {
    let unlimited = Case { format, scene: Scene::bouncing(1000), peers: 1, ticks: 300, budget: None }.run();
    let needed = unlimited.bytes_per_second();
    let nanos = unlimited.send(Threads::One).nanos;
    for (name, budget) in [("twice", needed * 2), ("a quarter of", needed / 4)] {
        let run = Case { budget: Some(budget), ..unlimited.case }.run();
        assert!(run.bytes_per_second() <= budget, "the budget must hold");
        let limited = run.send(Threads::One).nanos;
        let title = format!("Sender's tick, 1,000 moving, without a budget and with {name} what they need");
        row(&title, &list(&[nanos / 1e3, limited / 1e3], "µs"), (limited / nanos, "×"), None);
    }
}

fn sleepers(format: Format) {
    let runs = [0, 100_000].map(|sleeping| {
        Case {
            format,
            scene: Scene::Bouncing { moving: 100, sleeping, has_interest: false },
            peers: 1,
            ticks: 600,
            budget: None,
        }
        .run()
    });
    let title = |end| format!("{end}'s tick, 100 moving, alone and among 100,000 sleeping");
    growth(&title("Sender"), &runs.each_ref().map(|run| run.send(Threads::One).nanos), "ns", 2.0);
    growth(&title("Receiver"), &runs.each_ref().map(|run| run.receive().nanos), "ns", 2.0);
}

fn crowd(format: Format) {
    let runs = [1000, 10_000].map(|moving| {
        Case {
            format,
            scene: Scene::Bouncing { moving, sleeping: 0, has_interest: true },
            peers: 1000,
            ticks: 30,
            budget: None,
        }
        .run()
    });
    let costs = runs.each_ref().map(|run| run.send(Threads::One));
    let [few, many] = runs.map(|run| run.seen / run.case.peers);
    let name = format!("1,000 peers who see {few} of 1,000 and {many} of 10,000 moving");
    growth(&format!("Sender's tick, {name}"), &costs.map(|cost| cost.nanos / 1e3), "µs", 1.5);
    let megabytes = costs.map(|cost| cost.bytes / 1e6);
    row(&format!("Sender's memory, {name}"), &list(&megabytes, "MB"), (megabytes[1], " MB"), Some(120.0));
}

/// Two streams of 500 bodies, of which the second starts 5 s late, on a link that could carry about one.
fn shared_bottleneck(format: Format) {
    const BYTES_PER_SECOND: u32 = 70_000;
    let (scene, rate) = (Scene::bouncing(500), Scene::bouncing(500).rate());
    let case = Case { format, scene, peers: 1, ticks: 30 * rate - WARM_UP, budget: None };
    let way = |millis| Conditions::default().with_delay(Duration::from_millis(millis));
    let mut down = Link::new(&way(25).with_rate_limit(BYTES_PER_SECOND, 256_000), 0).unwrap();
    let mut ends =
        [25, 55].map(|millis| (case.owner(), case.receiver(), Link::new(&way(millis), 0).unwrap()));
    let mut bytes = [0; 2];
    for (tick, now) in (0..).zip(case.times()) {
        for (flow, (owner, receiver, up)) in
            ends.iter_mut().enumerate().take(1 + usize::from(tick >= 5 * rate))
        {
            let arrived: Vec<_> = std::iter::from_fn(|| Some(down.poll_on(flow, now)?.1)).collect();
            bytes[flow] += if tick >= 10 * rate { arrived.iter().map(Bytes::len).sum() } else { 0 };
            case.replica_tick(receiver, now, &arrived, |packet| up.send(now, packet));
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
