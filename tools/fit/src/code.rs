//! One prefix code: the best for some counts of symbols, and what it costs for others.

pub const SYMBOLS: usize = 432;
const MAX_BITS: usize = 9;

/// How often each symbol occurred, for those that did.
pub type Counts = Vec<(usize, f64)>;

/// The length of each symbol's word, and then the escape's. A symbol without a word has 0.
#[derive(Clone)]
pub struct Code(Vec<u8>);

impl Code {
    /// Tries giving words to more and more of the commonest symbols.
    pub fn fitted(weights: &[f64]) -> Self {
        let mut ranked: Counts =
            weights.iter().copied().enumerate().filter(|&(_, weight)| weight > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total: f64 = ranked.iter().map(|(_, weight)| weight).sum();
        let with_words = |share: f64| {
            let own = ranked.iter().take_while(|(_, weight)| *weight > total * share).count().clamp(1, 400);
            let escape = ranked[own..].iter().map(|(_, weight)| weight).sum::<f64>();
            let leaves: Counts = ranked[..own].iter().copied().chain([(SYMBOLS, escape)]).collect();
            let mut code = Self(vec![0; SYMBOLS + 1]);
            leaves.iter().zip(lengths(&leaves)).for_each(|(&(symbol, _), length)| code.0[symbol] = length);
            code
        };
        let codes = [1e-3, 5e-4, 3e-4, 2e-4, 1e-4].map(with_words);
        codes
            .into_iter()
            .min_by(|a, b| a.cost(&ranked).total_cmp(&b.cost(&ranked)))
            .expect("there are several")
    }

    pub fn cost(&self, counts: &Counts) -> f64 {
        let bits = |symbol: usize| {
            if self.0[symbol] > 0 { self.0[symbol] } else { self.0[SYMBOLS] + MAX_BITS as u8 }
        };
        counts.iter().map(|&(symbol, count)| count * f64::from(bits(symbol))).sum()
    }

    pub fn digits(&self) -> String {
        self.0.iter().map(|&length| char::from(b'0' + length)).collect()
    }
}

/// The best complete code of limited length, by package-merge.
fn lengths(leaves: &Counts) -> Vec<u8> {
    let mut order: Vec<usize> = (0..leaves.len()).collect();
    order.sort_by(|&a, &b| leaves[a].1.total_cmp(&leaves[b].1));
    // Each level lists its weights in order, and whether each is a leaf rather than a package.
    let mut levels: Vec<Vec<(f64, bool)>> = vec![Vec::new()];
    for depth in 0..MAX_BITS {
        let packages = levels[depth].chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
        let mut level: Vec<_> = order.iter().map(|&leaf| (leaves[leaf].1, true)).chain(packages).collect();
        level.sort_by(|a, b| a.0.total_cmp(&b.0));
        levels.push(level);
    }
    let (mut lengths, mut taken) = (vec![0; leaves.len()], 2 * leaves.len() - 2);
    for level in levels.iter().rev() {
        let own = level[..taken].iter().filter(|(_, is_leaf)| *is_leaf).count();
        order[..own].iter().for_each(|&leaf| lengths[leaf] += 1);
        taken = 2 * (taken - own);
    }
    lengths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_of_two_get_their_exact_lengths() {
        assert_eq!(lengths(&[0.125, 0.5, 0.125, 0.25].into_iter().enumerate().collect()), [3, 1, 3, 2]);
    }
}
