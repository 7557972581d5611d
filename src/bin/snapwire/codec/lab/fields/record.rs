//! An entity's fields as the bitcode rivals hold them.
//!
//! A game would write a struct for each kind of entity and compile it into both ends. Here a [`Shape`] stands
//! for that struct, and both ends get the table of shapes for free, so no key's name or type is ever sent.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Record {
    pub shape: Rc<Shape>,
    pub flags: Vec<bool>,
    pub bytes: Vec<u8>,
    pub numbers: Vec<f64>,
    pub texts: Vec<Rc<[u8]>>,
}

/// The default is that of an entity without fields.
#[derive(Default, PartialEq)]
pub struct Shape {
    /// Its place in the table.
    pub number: u32,
    pub flags: usize,
    /// Whether each byte is signed.
    pub bytes: Vec<bool>,
    /// The type of each number that a byte does not hold.
    pub slots: Vec<Slot>,
    pub texts: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Integer,
    Single,
    Double,
    /// A number that the profile gives this precision.
    Stepped {
        step: f64,
    },
}

/// The table of shapes, which grows as the trace is read. Clones share it.
#[derive(Clone)]
pub struct Shapes(Rc<RefCell<Vec<Rc<Shape>>>>);

impl Record {
    /// The baseline for an entity's first record of this shape.
    #[cold]
    pub fn zero(shape: &Rc<Shape>) -> Self {
        Self {
            shape: Rc::clone(shape),
            flags: vec![false; shape.flags],
            bytes: vec![0; shape.bytes.len()],
            numbers: vec![0.0; shape.slots.len()],
            texts: vec![Rc::default(); shape.texts],
        }
    }

    /// Whether `decoded` has the same values, to within their steps.
    pub fn is_close_to(&self, decoded: &Self) -> bool {
        let is_close = |((slot, given), decoded): ((&Slot, &f64), &f64)| match slot {
            Slot::Stepped { step } => (given - decoded).abs() <= step / 2.0,
            _ => given == decoded,
        };
        self.shape.number == decoded.shape.number
            && self.flags == decoded.flags
            && self.bytes == decoded.bytes
            && self.numbers.len() == decoded.numbers.len()
            && self.shape.slots.iter().zip(&self.numbers).zip(&decoded.numbers).all(is_close)
            && self.texts == decoded.texts
    }
}

impl Shapes {
    /// Gives the shape its number.
    pub fn add(&self, shape: Shape) -> Rc<Shape> {
        let mut table = self.0.borrow_mut();
        let shape = Rc::new(Shape { number: table.len() as u32, ..shape });
        table.push(Rc::clone(&shape));
        shape
    }

    #[inline]
    pub fn table(&self) -> Ref<'_, Vec<Rc<Shape>>> {
        self.0.borrow()
    }
}

impl Default for Shapes {
    fn default() -> Self {
        Self(Rc::new(RefCell::new(vec![Rc::default()])))
    }
}
