//! A decoded state is the sender's in every number, even those that no game sees: later updates build on them.

use fastrand::Rng;

use super::batch::{Baseline, Sample};
use super::model::Model;
use super::read::{MotionReader, Readers, Wanted};
use super::rows::LANES;
use super::write::{MAX_UPDATE_BYTES, MotionWriter};
use crate::format::binary::Physics;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::quantise::{Flags, Quantised, Quantiser, WireTime};
use crate::format::v2::parameters::Parameters;
use crate::state::{D2, D3, Dim, MoverNetState, NetState, Profile, RigidBodyNetState, VelocityPrecision};

fn profile(rng: &mut Rng) -> Profile {
    let step = |rng: &mut Rng| 10f64.powi(rng.i32(-5..-1));
    let [linear, angular] = [(); 2].map(|()| {
        [VelocityPrecision::Omitted, VelocityPrecision::Half, VelocityPrecision::Step(step(rng))]
            [rng.usize(..3)]
    });
    Profile::new(step(rng), step(rng), linear, angular).unwrap()
}

fn model(rng: &mut Rng, quantiser: &Quantiser) -> Model {
    let gravity = [(); 3].map(|()| if rng.bool() { rng.i32(-20_000..20_000) } else { 0 });
    let physics = Physics { gravity, lead: rng.i16(-300..300), step: if rng.bool() { 16 * 8192 } else { 0 } };
    let mut model = Model::default();
    model.adopt(
        quantiser,
        &Parameters { physics, angular_damping: rng.u16(..4096), ..Parameters::first(quantiser) },
    );
    model
}

fn vector<const N: usize>(rng: &mut Rng) -> [f32; N] {
    let size = [0.0, 0.01, 0.5][rng.usize(..3)];
    [(); N].map(|()| (rng.f32() - 0.5) * size)
}

fn state_in<const N: usize, D: Dim<Vector = [f32; N]>>(
    rng: &mut Rng,
    rotation: D::Rotation,
    spin: D::Angular,
    is_mover: bool,
) -> NetState {
    if !is_mover {
        return RigidBodyNetState::<D>::new(vector(rng), rotation).with_velocities(vector(rng), spin).into();
    }
    let mut mover = MoverNetState::<D>::new(vector(rng), rotation);
    (mover.fall_velocity, mover.air_velocity, mover.velocity) = (vector(rng), vector(rng), Some(vector(rng)));
    mover.into()
}

fn sample(rng: &mut Rng, quantiser: &Quantiser, kind: u8, time: i64) -> Sample {
    let ([x, y, z], spin) = (vector(rng), vector::<3>(rng));
    let state = match kind {
        0 | 1 => state_in::<2, D2>(rng, x, spin[0], kind == 1),
        _ => state_in::<3, D3>(rng, [x, y, z, (1.0 - x * x - y * y - z * z).sqrt()], spin, kind == 3),
    };
    Sample { state: quantiser.quantise(&state, Flags::EMPTY).unwrap(), time: WireTime(time) }
}

/// The start of a trend, a baseline and a state. The entity may have been of another kind at first.
fn history(rng: &mut Rng, quantiser: &Quantiser, kind: u8) -> [Sample; 3] {
    let (first_kind, later) = (if rng.u8(..4) == 0 { rng.u8(..4) } else { kind }, rng.i64(200..1000));
    [(first_kind, 0), (kind, 200), (kind, later)].map(|(kind, time)| sample(rng, quantiser, kind, time))
}

#[test]
fn any_batch_comes_back_exactly_under_any_physics() {
    let (rng, mut checked) = (&mut Rng::with_seed(1), 0);
    let (mut writer, mut reader) = (MotionWriter::default(), MotionReader::default());
    let (mut decoded, mut padded) = ([Quantised::ORIGIN; LANES], Vec::new());
    let mut quantiser = Quantiser::new(Profile::default());
    for batch in 1..400 {
        // A writer and a reader serve one profile for life, and batches of any kinds.
        if batch % 4 == 0 {
            (quantiser, writer, reader) =
                (Quantiser::new(profile(rng)), MotionWriter::default(), MotionReader::default());
        }
        let (model, only_kind) = (model(rng, &quantiser), rng.bool().then(|| rng.u8(..4)));
        let histories = [(); LANES].map(|()| {
            let kind = only_kind.unwrap_or_else(|| rng.u8(..4));
            history(rng, &quantiser, kind)
        });
        let baselines = histories.each_ref().map(|[earlier, latest, _]| Baseline { earlier, latest });
        let samples = histories.each_ref().map(|[.., newest]| newest);
        writer.prepare(&model, LANES, &baselines, &samples);

        let (mut buffer, mut sent) = ([0; (LANES + 1) * MAX_UPDATE_BYTES], Vec::new());
        let mut packet = BitWriter::new(&mut buffer);
        let mut wanted = Wanted { count: 0, baselines, times: [WireTime(0); LANES] };
        for (lane, (baseline, sample)) in baselines.into_iter().zip(samples).enumerate() {
            let mut piece = [0; 2 * MAX_UPDATE_BYTES];
            let bits = writer.write(&model, lane, baseline.latest, sample, &mut piece);
            if bits > 0 {
                packet.put_run(&piece, bits);
                (wanted.baselines[wanted.count], wanted.times[wanted.count]) = (baseline, sample.time);
                wanted.count += 1;
                sent.push(sample.state);
            }
        }
        if !sent.is_empty() {
            let mut readers = Readers { first: BitReader::new(packet.finish(), &mut padded), second: None };
            reader.read(&model, &wanted, &mut readers, &mut decoded, &mut ());
            for (got, sent) in decoded.iter().zip(&sent) {
                assert_eq!(got, sent, "with {}", quantiser.profile);
            }
            assert_eq!(readers.first.finish(), Ok(()));
        }
        checked += sent.len();
    }
    assert!(checked > 5000, "only {checked} states could be coded");
}
