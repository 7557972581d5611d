//! Reads an item's `s`: a state of any kind, and the application's keys among it.

use super::error::{Fault, KeyFault};
use super::scan::{Scan, Scanner};
use crate::state::{D2, D3, Dim, MoverNetState, NetState, Problem, RigidBodyNetState};

/// Our keys in `s`.
#[derive(Clone, Copy)]
enum Slot {
    Position,
    Rotation,
    Linear,
    Angular,
    Asleep,
    Fall,
    Air,
    Crouch,
    Velocity,
}

const KEYS: [&str; 9] = ["p", "r", "lv", "av", "s", "fv", "ahv", "crouch", "v"];

/// Sets of [`Slot`]s, a bit for each.
const BODY: u16 = 0b0_0001_1111;
const MOVER: u16 = 0b1_1110_0011;
const MARKS_BODY: u16 = 1 << Slot::Linear as u16;
const MARKS_MOVER: u16 = 1 << Slot::Fall as u16 | 1 << Slot::Air as u16 | 1 << Slot::Crouch as u16;

/// What a value looks like: a bit for each axis, or one of the others.
const XY: u8 = 0b0011;
const XYZ: u8 = 0b0111;
const XYZW: u8 = 0b1111;
const NUMBER: u8 = 0x10;
const BOOLEAN: u8 = 0x20;
const UNUSABLE: u8 = 0x40;

/// The values of our keys, kept until all are known: only then is it clear what each should be.
#[derive(Default)]
struct Values {
    present: u16,
    shapes: [u8; KEYS.len()],
    numbers: [[f32; 4]; KEYS.len()],
}

/// Reads the object under the cursor. The application's members are left in `extra`, as an object, or
/// else it is left empty.
pub(super) fn read_motion(scanner: &mut Scanner, extra: &mut String) -> Scan<Result<NetState, KeyFault>> {
    if scanner.peek() != b'{' {
        return Ok(scanner.refuse("an object")?.map_err(|fault| ("s", fault)));
    }
    let start = *scanner;
    let mut ours = BODY | MOVER;
    loop {
        let mut values = Values::default();
        values.read(scanner, ours, extra)?;
        ours =
            if values.present & MARKS_BODY == 0 && values.present & MARKS_MOVER != 0 { MOVER } else { BODY };
        if values.present & !ours == 0 {
            return Ok(values.state(ours == BODY));
        }
        // A key of the other kind, such as a body's `v`, is the application's after all.
        *scanner = start;
    }
}

/// Whether a reader would take this key for ours in, or for another kind than, a body or a mover.
pub(super) fn is_reserved(key: &[u8], is_body: bool) -> bool {
    let reserved = if is_body { BODY } else { MOVER | MARKS_BODY };
    slot(key).is_some_and(|slot| reserved >> slot as u16 & 1 == 1)
}

#[inline]
fn slot(key: &[u8]) -> Option<Slot> {
    Some(match key {
        b"p" => Slot::Position,
        b"r" => Slot::Rotation,
        b"lv" => Slot::Linear,
        b"av" => Slot::Angular,
        b"s" => Slot::Asleep,
        b"fv" => Slot::Fall,
        b"ahv" => Slot::Air,
        b"crouch" => Slot::Crouch,
        b"v" => Slot::Velocity,
        _ => return None,
    })
}

impl Values {
    fn read(&mut self, scanner: &mut Scanner, ours: u16, extra: &mut String) -> Scan<()> {
        extra.clear();
        scanner.object(|scanner, key| {
            if let Some(index) =
                slot(key.name).map(|slot| slot as usize).filter(|index| ours >> index & 1 == 1)
            {
                self.present |= 1 << index;
                self.shapes[index] = read_value(scanner, &mut self.numbers[index])?;
            } else {
                scanner.skip()?;
                extra.push(if extra.is_empty() { '{' } else { ',' });
                extra.push_str(&scanner.text[key.start..scanner.at]);
            }
            Scan::Ok(())
        })?;
        if !extra.is_empty() {
            extra.push('}');
        }
        Ok(())
    }

    fn state(&self, is_body: bool) -> Result<NetState, KeyFault> {
        let planar = match self.shapes[Slot::Position as usize] {
            XY => true,
            XYZ => false,
            _ => return Err(self.fault(Slot::Position, "the numbers {x,y} or {x,y,z}")),
        };
        if planar {
            let vector = |slot| self.get(slot, XY, "the numbers {x,y}, as the position is 2D");
            let number =
                |slot| self.get(slot, NUMBER, "a number, as the position is 2D").map(|[value]| value);
            self.assemble::<D2>(is_body, vector, number, number)
        } else {
            let vector = |slot| self.get(slot, XYZ, "the numbers {x,y,z}, as the position is 3D");
            let rotation = |slot| self.get(slot, XYZW, "the numbers {x,y,z,w}, as the position is 3D");
            let state = self.assemble::<D3>(is_body, vector, rotation, vector)?;
            // All numbers are finite by now, which leaves the quaternion's length.
            state.check().map_err(|_| ("r", Fault::Value(Problem::NotARotation)))?;
            Ok(state)
        }
    }

    #[inline]
    fn assemble<D: Dim>(
        &self,
        is_body: bool,
        vector: impl Fn(Slot) -> Result<D::Vector, KeyFault>,
        rotation: impl Fn(Slot) -> Result<D::Rotation, KeyFault>,
        angular: impl Fn(Slot) -> Result<D::Angular, KeyFault>,
    ) -> Result<NetState, KeyFault> {
        let flag = |slot| self.get(slot, BOOLEAN, "true or false").map(|[value]| value != 0.0);
        let (position, rotation) = (vector(Slot::Position)?, rotation(Slot::Rotation)?);
        if is_body {
            let body = RigidBodyNetState::<D>::new(position, rotation)
                .with_velocities(vector(Slot::Linear)?, angular(Slot::Angular)?);
            return Ok(body.with_asleep(flag(Slot::Asleep)?).into());
        }
        let mover = MoverNetState::<D> {
            position,
            rotation,
            fall_velocity: vector(Slot::Fall)?,
            air_velocity: vector(Slot::Air)?,
            crouching: flag(Slot::Crouch)?,
            velocity: self.has(Slot::Velocity).then(|| vector(Slot::Velocity)).transpose()?,
        };
        Ok(mover.into())
    }

    #[inline]
    fn get<const N: usize>(
        &self,
        slot: Slot,
        shape: u8,
        expected: &'static str,
    ) -> Result<[f32; N], KeyFault> {
        if self.shapes[slot as usize] != shape {
            return Err(self.fault(slot, expected));
        }
        let numbers: [f32; N] = std::array::from_fn(|axis| self.numbers[slot as usize][axis]);
        if !numbers.iter().all(|number| number.is_finite()) {
            return Err((KEYS[slot as usize], Fault::Value(Problem::OutOfRange { limit: f32::MAX.into() })));
        }
        Ok(numbers)
    }

    fn has(&self, slot: Slot) -> bool {
        self.present >> slot as u16 & 1 == 1
    }

    #[cold]
    fn fault(&self, slot: Slot, expected: &'static str) -> KeyFault {
        (KEYS[slot as usize], if self.has(slot) { Fault::Expected(expected) } else { Fault::Missing })
    }
}

/// Reads a vector, a quaternion, a number or a flag, and returns its shape.
#[inline]
fn read_value(scanner: &mut Scanner, numbers: &mut [f32; 4]) -> Scan<u8> {
    if scanner.peek() == b'{' {
        let mut shape = 0;
        scanner.object(|scanner, key| {
            let axis = match key.name {
                // This maps x, y, z, w to 0, 1, 2, 3.
                &[letter @ b'w'..=b'z'] => usize::from(letter & 3),
                _ => return scanner.skip().map(drop),
            };
            if scanner.at_number() {
                numbers[axis] = scanner.number()?.to_f32();
                shape |= 1 << axis;
            } else {
                scanner.skip()?;
                shape |= UNUSABLE;
            }
            Ok(())
        })?;
        Ok(shape)
    } else if scanner.at_number() {
        numbers[0] = scanner.number()?.to_f32();
        Ok(NUMBER)
    } else {
        let Ok(flag) = scanner.boolean()? else { return Ok(UNUSABLE) };
        numbers[0] = f32::from(flag);
        Ok(BOOLEAN)
    }
}
