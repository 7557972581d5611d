//! Recordings that are written bit by bit, and go to both sides of each limit of the format.

use super::script::{
    Bits, Body, Entry, Motion, Packet, Parameters, Script, bits, empty, fold, full, moved, packet,
};

pub const NAMES: [&str; 5] = ["edge-motions", "edge-trends", "edge-layout", "edge-kept", "edge-fields"];

pub fn write(name: &str) -> Script {
    match name {
        "edge-motions" => motions(),
        "edge-trends" => trends(),
        "edge-layout" => layout(),
        "edge-kept" => kept(),
        "edge-fields" => fields(),
        _ => panic!("there is no script named {name}"),
    }
}

fn at(x: i64) -> Body {
    Body { p: [x, 0, 0], ..Body::default() }
}

fn flat(body: Body) -> Body {
    Body { is_flat: true, ..body }
}

/// Each case is an entity of its own, with a full state and then a motion.
fn motions() -> Script {
    let (mut script, plain) = (Script::new(true, None), Parameters::default());
    let (fast, steady, resting) = (Body { v: [900, 0, 0], ..at(0) }, Motion::steady(900), Motion::steady(0));
    let falling = Motion { mode: 1, ..steady };
    let (leading, stepped) = (Parameters { lead: 320, ..plain }, Parameters { timestep: 8_192_000, ..plain });
    let turning = |angle, spin| flat(Body { r: [0, 0, angle], w: [0, 0, spin], ..at(0) });
    let cases = [
        ("longest time", fast, 8191, steady, plain),
        ("beyond the longest time", fast, 8192, steady, plain),
        ("back in time", fast, -40, falling, plain),
        ("steps beyond 4 s", fast, 8000, Motion { timing: 6, ..steady }, stepped),
        ("steps below zero", fast, 4000, Motion { timing: 5, ..steady }, stepped),
        ("no lead without time", fast, 0, Motion { mode: 2, ..steady }, leading),
        ("lead in the least time", fast, 1, Motion { mode: 2, ..steady }, leading),
        ("not yet waking", at(0), 1000, Motion { mode: 1, timing: 3, ..resting }, plain),
        ("waking", at(0), 1001, Motion { hint: 1, mode: 1, timing: 3, ..resting }, plain),
        ("mode 3", fast, 400, Motion { mode: 3, ..steady }, plain),
        ("code 0", fast, 400, falling, Parameters { has_code_0: true, ..plain }),
        ("surprise 5", Body { r: [900, 50, -70], ..fast }, 400, Motion { surprise: 5, ..steady }, plain),
        ("surprise in 2D", turning(100, 50), 400, Motion { surprise: 3, ..resting }, plain),
        ("minus zero by x", fast, 400, Motion { surprise: 1, ..steady }, plain),
        ("minus zero by y", fast, 400, Motion { surprise: 2, ..steady }, plain),
        ("minus zero by z", fast, 400, Motion { surprise: 3, ..steady }, plain),
        ("bounded spin", Body { w: [30_000, -30_000, 900], ..fast }, 400, steady, plain),
        ("bounded spin in 2D", turning(5000, -30_000), 400, resting, plain),
        ("off the lattice", Body { r: [4000, -4000, 700], ..fast }, 400, steady, plain),
        ("last angle that wraps", turning(3142, 100), 400, resting, plain),
        ("first angle that does not", turning(3143, 100), 400, resting, plain),
        ("last negative angle that wraps", turning(-3142, -100), 400, resting, plain),
        ("first negative angle that does not", turning(-3143, -100), 400, resting, plain),
        ("half a turn", turning(3141, 0), 400, resting, plain),
        ("depth in 2D", flat(Body { v: [0, 0, 900], ..at(0) }), 400, steady, plain),
    ];
    let mut last = (0, 0);
    for ((name, body, time, motion, parameters), sequence) in cases.into_iter().zip((2..).step_by(2)) {
        let (entity, parameters) =
            (script.entity(name), Parameters { revision: sequence as i64, ..parameters });
        script.long(sequence, None, 0, &packet([full(entity, body)]));
        script.long(sequence + 1, Some(sequence), time, &packet([moved(entity, motion)]).with(parameters));
        last = (entity, sequence + 1);
    }
    // The last body has lost its speed along z, so it is at rest and can wake.
    let waking = Motion { hint: 1, mode: 1, timing: 3, ..resting };
    script.long(last.1 + 1, Some(last.1), 2000, &packet([moved(last.0, waking)]));
    script
}

/// Each case has full states at some times, and then motions that follow their trend.
fn trends() -> Script {
    let (mut script, mut sequence) = (Script::new(false, None), 1);
    let mut case = |name, states: &[(i64, Body)], motions: &[(i64, Motion)]| {
        let entity = script.entity(name);
        let states = states.iter().map(|&(time, body)| (time, full(entity, body)));
        for (time, entry) in states.chain(motions.iter().map(|&(time, motion)| (time, moved(entity, motion))))
        {
            sequence += 1;
            script.long(sequence, Some(sequence - 1), time, &packet([entry]).with(Parameters::default()));
        }
    };
    let along = |times: [i64; 3]| [(times[0], at(0)), (times[1], at(300)), (times[2], at(900))];
    let turning = |is_flat, points: [[i64; 3]; 3]| {
        [0, 1, 2].map(|index| (20 * index as i64, Body { is_flat, r: points[index], ..at(0) }))
    };
    let (steady, resting) = (Motion::steady(900), Motion::steady(0));
    case("gain beyond 16", &along([0, 10, 20]), &[(400, steady)]);
    case("no span", &along([0, 0, 0]), &[(1, steady)]);
    case("span back in time", &along([40, 20, 0]), &[(400, Motion { mode: 1, ..steady })]);
    case("beyond the longest span", &along([0, 5000, 9000]), &[(17_000, Motion { mode: 1, ..steady })]);
    case("mode 3", &along([0, 20, 40]), &[(60, Motion { mode: 3, ..resting })]);
    case("bounded turn", &turning(false, [[0; 3], [400, -400, 9], [900, -900, 20]]), &[(640, resting)]);
    case("bounded turn in 2D", &turning(true, [[0; 3], [0, 0, 400], [0, 0, 900]]), &[(640, resting)]);
    case("turn that wraps", &turning(true, [[0, 0, 3000], [0, 0, 3100], [0, 0, -3000]]), &[(60, resting)]);
    case("off the lattice", &turning(false, [[4000, -4000, 0], [0; 3], [900, 0, 20]]), &[(50, resting)]);
    case("half a turn", &turning(false, [[0; 3], [0, 9, 0], [3313, 0, 0]]), &[(50, resting)]);
    let repeated = [(0, at(0)), (20, at(300)), (40, at(900)), (40, at(900))];
    case("equal states", &repeated, &[(60, steady)]);
    let held = [(0, at(-5000)), (20, at(0)), (40, at(900)), (60, at(900))];
    case("equal but for their times", &held, &[(80, steady)]);
    // The first motion takes z to zero, so the second one's hint sees a trend along z.
    let deep = [0, 20, 40].map(|time| (time, flat(Body { p: [time / 20, 0, 900], ..at(0) })));
    case("depth in 2D", &deep, &[(60, Motion::steady(2)), (80, steady)]);
    script
}

fn layout() -> Script {
    let (mut script, plain) = (Script::new(true, None), Parameters::default());
    let empties = |numbers: &[u64]| packet(numbers.iter().copied().map(empty));

    // `J` climbs to its limit and falls again, and `T` passes both of its own.
    script.long(2, None, 0, &empties(&[0]));
    let misses = [70_000, 0, -140_000, 0].into_iter().chain([5000, -5000].repeat(22)).chain([1; 4]);
    for (miss, sequence) in misses.zip(3..) {
        script.short(sequence, sequence - 1, miss, &empties(&[0]).listed_as(bits("11")));
    }

    // The first and the third pair fit a cast, and the others do not.
    for (pair, sequence) in [[0, 63], [0, 64], [32, 95], [48, 96]].into_iter().zip((60..).step_by(2)) {
        script.long(sequence, None, 0, &empties(&pair));
        let next = match pair[1] - pair[0] {
            63 => empties(&pair[1..]).listed_as(bits("101")),
            _ => empties(&pair).listed_as(bits("1")),
        };
        script.short(sequence + 1, sequence, 0, &next);
    }

    // A gap drops an entry that `back` has dropped already.
    script.long(70, None, 0, &empties(&[0, 63, 64]));
    let drops = bits("0").number(1, 1).number(0, 0).number(1, 0).number(1, 1).number(2, 0).number(0, 1);
    script.short(71, 70, 0, &empties(&[0, 63]).listed_as(drops));

    // These are ignored: a roster that is not kept, a long header that builds on one, and another stream.
    script.short(72, 70, 0, &packet([]).listed_as(bits("0").number(2, 1)));
    script.long(73, Some(70), 0, &empties(&[0, 63, 64]).listed_as(bits("1")));
    script.nonce += 1;
    script.long(74, None, 0, &empties(&[0]));
    script.nonce -= 1;

    // Two halves begin at 24 motions, and a full state does not count.
    let body = |number: u64| flat(Body { v: [1 << (number % 12), 0, 0], ..at(0) });
    let motion =
        |number: u64| moved(number, Motion { mode: number % 3, ..Motion::steady(1 << (number % 12)) });
    script.long(80, None, 0, &packet((100..124).map(|number| full(number, body(number)))));
    script.long(81, Some(80), 400, &packet((100..123).map(motion).chain([empty(124)])).with(plain));
    script.long(82, Some(80), 800, &packet((100..124).map(motion)).with(plain));

    // The distance and the time last past later marks, but an empty state has the packet's time.
    let entries = [
        Entry { distance: Some(2), ..motion(100) },
        Entry { delay: Some(-100), ..motion(101) },
        empty(102),
        motion(103),
        full(104, at(7)),
        motion(106),
    ];
    script.long(83, Some(82), 1200, &packet(entries).with(plain));
    script
}

/// A late packet has a new entity too, which shows whether it was read.
fn late(script: &mut Script, sequence: u64, horizon: Option<u64>, entry: Entry) {
    script.long(sequence, horizon, 9000, &packet([entry, empty(1000 + sequence)]));
}

fn kept() -> Script {
    let (mut script, plain) = (Script::new(true, None), Parameters::default());
    let (fast, steady) = (|x| flat(Body { v: [900, 0, 0], ..at(x) }), Motion::steady(900));

    // Four parameters are kept, in the order of their packets, and only equal ones share a place.
    let entity = script.entity("parameters");
    script.long(2, None, 0, &packet([full(entity, fast(0))]));
    for (sequence, revision, heavier) in
        [(10, 1, 1), (20, 2, 2), (30, 9, 3), (40, 3, 4), (52, 3, 5), (50, 3, 5)]
    {
        let parameters = Parameters { revision, heavier: 1000 * heavier, ..plain };
        script.long(sequence, None, 0, &packet([]).with(parameters));
    }
    for horizon in [10, 20, 30, 40, 50] {
        let falling = Entry { distance: Some(horizon - 2), ..moved(entity, Motion { mode: 1, ..steady }) };
        late(&mut script, horizon + 1, Some(horizon), falling);
    }

    // Of 33 states the first is dropped, and the second is kept.
    let entity = script.entity("32 states");
    for sequence in (100..).step_by(2).take(33) {
        script.long(sequence, None, sequence as i64, &packet([full(entity, fast(sequence as i64))]));
    }
    late(&mut script, 101, Some(100), moved(entity, steady));
    script.long(170, Some(102), 400, &packet([moved(entity, steady)]));

    // A motion leaves five states before its baseline. A straggler does not stand in for the others.
    let entity = script.entity("5 spare states");
    for sequence in (200..).step_by(2).take(7) {
        script.long(sequence, None, sequence as i64, &packet([full(entity, fast(sequence as i64))]));
    }
    script.long(220, Some(212), 400, &packet([moved(entity, steady)]));
    late(&mut script, 199, None, full(entity, fast(0)));
    late(&mut script, 201, Some(200), moved(entity, steady));
    script.long(221, Some(202), 800, &packet([moved(entity, steady)]));

    // Only an equal state is read within a run.
    let entity = script.entity("run");
    for sequence in [300, 310] {
        script.long(sequence, None, 9000, &packet([full(entity, fast(0))]));
    }
    late(&mut script, 301, None, full(entity, fast(1)));
    late(&mut script, 302, None, empty(entity));
    late(&mut script, 303, None, full(entity, fast(0)));

    // A slot keeps the transfer with the highest number, whose later bytes count until it is whole.
    for ((transfer, data), sequence) in
        [(1, "ab"), (2, "w"), (2, "xy"), (2, "zz"), (1, "ab")].into_iter().zip(400..)
    {
        let parcel = bits("").u(1, 7).flag(true).u(0, 6).number(transfer, 6).flag(false).u(1, 14).u(0, 14);
        script.long(sequence, None, 0, &Packet { parcel: Some(parcel.raw(data.as_bytes())), ..packet([]) });
    }
    let entity = script.entity("transfer");
    script.long(410, None, 0, &packet([Entry { reference: Some(2), ..empty(entity) }]));
    script
}

fn fields() -> Script {
    let count = bits("").name("count").flag(false).u(1, 4).signed(0, 0).signed(1000, 6);
    let vector = |name, k, n| bits("").name(name).flag(false).u(5, 4).u(k, 4).number(n, 1);
    let vectors = vector("decimal", 6, 999_999).then(&vector("binary", 7, 1_000_001));
    let mut script = Script::new(true, Some(bits("").number(3, 0).then(&count).then(&vectors)));
    let changed = |entity, change: Bits| Entry { change: Some(change), ..empty(entity) };
    let counted = |entity, count, order| changed(entity, bits("10100").rice(fold(count), order));

    // Only a step of fewer than seven digits counts as a decimal fraction.
    let entity = script.entity("steps");
    for (sequence, steps) in [(2, [3, 5, 7]), (3, [11, 13, 19])] {
        let change = steps.repeat(2).into_iter().fold(bits("10011"), |out, steps| out.rice(fold(steps), 3));
        script.long(sequence, None, 0, &packet([changed(entity, change)]));
    }
    // An introduction that is repeated leaves them set.
    script.long(4, None, 0, &packet([empty(entity)]));

    // Only equal values are read within a run.
    let entity = script.entity("run");
    for sequence in [10, 20] {
        script.long(sequence, None, 0, &packet([counted(entity, 1, 3)]));
    }
    late(&mut script, 11, None, counted(entity, 2, 3));
    late(&mut script, 12, None, counted(entity, 1, 3));

    // The oldest of 48 runs is still a baseline.
    let entity = script.entity("48 runs");
    for sequence in 30..78 {
        script.long(sequence, None, 0, &packet([counted(entity, sequence as i64, 3)]));
    }
    script.long(78, Some(30), 0, &packet([changed(entity, bits("01").rice(fold(500) - 1, 3))]));

    // Two tunings are kept. Neither a repeated one nor one before the newest takes a place.
    let entity = script.entity("tunings");
    for (sequence, order) in [(100, 1), (110, 2), (120, 4), (130, 4), (115, 6)] {
        let tuning = (0..3).fold(bits("000"), |out, _| out.u(order, 5).u(0, 2));
        script.long(sequence, None, 0, &Packet { tuning: Some(tuning), ..packet([]) });
    }
    for (sequence, order) in [(101, 1), (111, 2), (116, 2), (121, 4)] {
        late(&mut script, sequence, None, counted(entity, sequence as i64, order));
    }
    script
}
