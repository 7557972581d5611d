//! Finds the codes that suit a sample of a game's symbols.

use std::cmp::Reverse;

use super::book::{Book, CODES};
use super::choice::{Choice, Exception, KINDS, MAX_EXCEPTIONS};
use super::family::{Context, FAMILIES, PLACES, families};
use crate::format::cpu::accelerated;

/// Some code always suits a small sample by chance, so an exception has to save this many bits more.
const CHANCE_BITS: u32 = 24;
/// A new choice has to save one bit in this many.
const LEAST_GAIN: u32 = 40;

#[derive(Debug, Default)]
pub(crate) struct Chooser {
    /// Each is a place among those of all kinds, and below it a symbol.
    sample: Vec<u32>,
    places: Vec<Place>,
}

/// What the sampled symbols at one place take, in bits.
#[derive(Clone, Copy, Debug)]
struct Place {
    best: Exception,
    best_bits: u32,
    current_bits: u32,
    family_bits: [u32; FAMILIES],
}

impl Chooser {
    const SYMBOL_BITS: u32 = 9;

    pub fn reserve(&mut self, symbols: usize) {
        self.sample.reserve_exact(symbols);
        self.places.reserve_exact(PLACES);
    }

    #[inline]
    pub fn add(&mut self, kind: usize, context: Context, symbol: u32) {
        self.sample.push(((kind * PLACES + context.place()) as u32) << Self::SYMBOL_BITS | symbol);
    }

    /// Changes `choice` if the sample shows one that is clearly better, and returns whether it did.
    pub fn improve(&mut self, choice: &mut Choice) -> bool {
        self.sample.sort_unstable();
        accelerated(
            #[inline(always)]
            || self.measure(choice),
        );
        self.sample.clear();

        let kind_of = |place: &Place| usize::from(place.best.place) / PLACES;
        let (mut families, mut is_sampled) = (choice.families, [false; KINDS]);
        for places in self.places.chunk_by(|a, b| kind_of(a) == kind_of(b)) {
            let bits =
                |&family: &u8| places.iter().map(|place| place.family_bits[usize::from(family)]).sum::<u32>();
            families[kind_of(&places[0])] = (0..FAMILIES as u8).min_by_key(bits).unwrap_or_default();
            is_sampled[kind_of(&places[0])] = true;
        }
        let usual_bits = |place: &Place| place.family_bits[usize::from(families[kind_of(place)])];
        let gain = |place: &Place| usual_bits(place).saturating_sub(place.best_bits + CHANCE_BITS);
        let is_kept = |exception: &Exception| !is_sampled[usize::from(exception.place) / PLACES];
        // The kinds that were not seen give up their exceptions if the others need the space.
        self.places.sort_unstable_by_key(|place| (Reverse(gain(place)), place.best.place));
        let exceptions = self.places.iter().take(MAX_EXCEPTIONS).take_while(|place| gain(place) > 0);

        let bits =
            self.places.iter().map(usual_bits).sum::<u32>() - exceptions.clone().map(gain).sum::<u32>();
        let current_bits: u32 = self.places.iter().map(|place| place.current_bits).sum();
        if bits + current_bits / LEAST_GAIN >= current_bits {
            return false;
        }
        choice.families = families;
        choice.exceptions.retain(is_kept);
        choice.exceptions.truncate(MAX_EXCEPTIONS - exceptions.clone().count());
        choice.exceptions.extend(exceptions.map(|place| place.best));
        choice.exceptions.sort_unstable();
        true
    }

    /// Fills `places` from the sorted sample.
    #[inline(always)]
    fn measure(&mut self, choice: &Choice) {
        let (book, families, current) =
            (Book::get(), families(), [0, 1, 2, 3].map(|kind| choice.codes_of(kind)));
        self.places.clear();
        for symbols in self.sample.chunk_by(|a, b| a >> Self::SYMBOL_BITS == b >> Self::SYMBOL_BITS) {
            let mut bits = [0; CODES];
            for same in symbols.chunk_by(|a, b| a == b) {
                book.add_lengths(same[0] % (1 << Self::SYMBOL_BITS), same.len() as u16, &mut bits);
            }
            let place = (symbols[0] >> Self::SYMBOL_BITS) as usize;
            let best_bits = bits[1..].iter().copied().min().unwrap_or_default();
            let code = (1..CODES).find(|&code| bits[code] == best_bits).unwrap_or(1) as u8;
            let bits_in = |code: u8| u32::from(bits[usize::from(code) % CODES]);
            self.places.push(Place {
                best: Exception { place: place as u16, code },
                best_bits: best_bits.into(),
                current_bits: bits_in(current[place / PLACES][place % PLACES]),
                family_bits: families.each_ref().map(|family| bits_in(family[place % PLACES])),
            });
        }
    }
}
