//! Finds a few codes that serve the contexts of all families, by clustering.

use crate::code::{Code, Counts, SYMBOLS};

const CODES: usize = 127;
const ROUNDS: usize = 8;
/// The rows and columns of a family's tables, in the order of `Context` in the crate.
const TABLES: [(usize, usize); 11] =
    [(8, 4), (8, 4), (8, 4), (8, 4), (8, 4), (2, 1), (3, 2), (13, 13), (13, 13), (13, 13), (13, 13)];
pub const CONTEXTS: usize = 5 * 32 + 8 + 4 * 169;
/// How many observations the estimate from a context's neighbours is worth.
const PRIOR_WEIGHT: f64 = 40.0;
/// The share of every context's symbols that is taken from that estimate, as other games will differ.
const UNFORESEEN: f64 = 0.06;

/// The counts of one family, by context and symbol.
pub struct Tally {
    pub name: &'static str,
    pub counts: Vec<f64>,
}

/// The text of `schema/codes-v2.txt`.
pub fn fitted(families: &[Tally]) -> String {
    let contexts: Vec<Counts> = families.iter().flat_map(|family| smoothed(family, families)).collect();
    let own_costs: Vec<f64> = contexts.iter().map(|counts| code_for([counts]).cost(counts)).collect();
    // Each new code is the own one of the context that is served worst.
    let (mut codes, mut costs) = (Vec::new(), vec![f64::MAX; contexts.len()]);
    while codes.len() < CODES {
        let worst = (0..contexts.len())
            .max_by(|&a, &b| (costs[a] - own_costs[a]).total_cmp(&(costs[b] - own_costs[b])));
        let code = code_for(worst.map(|at| &contexts[at]));
        costs.iter_mut().zip(&contexts).for_each(|(cost, counts)| *cost = cost.min(code.cost(counts)));
        codes.push(code);
    }
    let mut choices = choose(&codes, &contexts);
    for _ in 0..ROUNDS {
        for (at, code) in codes.iter_mut().enumerate().filter(|(at, _)| choices.contains(at)) {
            *code = code_for(
                contexts.iter().zip(&choices).filter(|(_, choice)| **choice == at).map(|(counts, _)| counts),
            );
        }
        choices = choose(&codes, &contexts);
    }

    let mut text: String = codes.iter().map(|code| format!("code {}\n", code.digits())).collect();
    for (family, mut choices) in families.iter().zip(choices.chunks(CONTEXTS)) {
        text += &format!("family {}", family.name);
        for (rows, columns) in TABLES {
            text.push(' ');
            text.extend(
                choices.split_off(..rows * columns).into_iter().flatten().map(|at| format!("{:02x}", at + 1)),
            );
        }
        text.push('\n');
    }
    text
}

fn code_for<'a>(contexts: impl IntoIterator<Item = &'a Counts>) -> Code {
    let mut weights = [0.0; SYMBOLS];
    contexts.into_iter().flatten().for_each(|&(symbol, count)| weights[symbol] += count);
    Code::fitted(&weights)
}

fn choose(codes: &[Code], contexts: &[Counts]) -> Vec<usize> {
    let best =
        |counts| codes.iter().map(|code| code.cost(counts)).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
    contexts.iter().map(|counts| best(counts).map_or(0, |(at, _)| at)).collect()
}

/// Each context's own counts, helped out by those near it in its table, and a little by the other families'.
fn smoothed(family: &Tally, all: &[Tally]) -> Vec<Counts> {
    let (mut contexts, mut first) = (Vec::new(), 0);
    for (rows, columns) in TABLES {
        let cells = rows * columns;
        let counts =
            |family: &Tally, cell: usize| family.counts[(first + cell) * SYMBOLS..][..SYMBOLS].to_vec();
        let shares: Vec<Vec<f64>> = (0..cells)
            .map(|cell| {
                let mut shares = vec![0.0; SYMBOLS];
                for other in all {
                    let seen = counts(other, cell);
                    let weight = if other.name == family.name { 1.0 } else { 0.01 }
                        / (seen.iter().sum::<f64>() + PRIOR_WEIGHT);
                    shares.iter_mut().zip(seen).for_each(|(share, count)| *share += weight * count);
                }
                shares
            })
            .collect();
        for cell in 0..cells {
            let mut prior = vec![0.0; SYMBOLS];
            prior[0] = 1e-12;
            for (other, shares) in shares.iter().enumerate() {
                let distance =
                    (cell / columns).abs_diff(other / columns) + (cell % columns).abs_diff(other % columns);
                let weight = 1.0 / (1u64 << (2 * distance)) as f64;
                prior.iter_mut().zip(shares).for_each(|(prior, share)| *prior += weight * share);
            }
            let seen = counts(family, cell);
            let (total, prior_total) = (seen.iter().sum::<f64>(), prior.iter().sum::<f64>());
            let borrowed = (PRIOR_WEIGHT + UNFORESEEN * total) / prior_total;
            let estimates =
                seen.iter().zip(&prior).map(|(count, prior)| count + borrowed * prior).enumerate();
            contexts.push(estimates.filter(|&(_, count)| count > 1e-5 * (total + PRIOR_WEIGHT)).collect());
        }
        first += cells;
    }
    contexts
}
