//! Turns counts of symbols into the lengths of prefix codes.

const MAX_BITS: usize = 12;
/// How many observations the estimate from a context's neighbours is worth.
const PRIOR_WEIGHT: f64 = 30.0;
/// The share of probability kept for what the traces never showed, as other games will.
const UNFORESEEN: f64 = 0.004;

/// One context of the file.
struct Cell<'a> {
    table: &'a str,
    row: usize,
    column: usize,
    places: std::ops::Range<usize>,
}

pub struct Tables<'a> {
    cells: Vec<Cell<'a>>,
}

impl<'a> Tables<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut cells, mut start) = (Vec::new(), 0);
        for line in text.lines() {
            let mut words = line.split_whitespace();
            let (table, row) =
                words.next().and_then(|label| label.split_once('/')).expect("a line has a label");
            for (column, lengths) in words.enumerate() {
                let row = row.parse().expect("a label ends in its row");
                cells.push(Cell { table, row, column, places: start..start + lengths.len() });
                start += lengths.len();
            }
        }
        Self { cells }
    }

    pub fn places(&self) -> usize {
        self.cells.last().map_or(0, |cell| cell.places.end)
    }

    /// The text of the file for these counts.
    pub fn fitted(&self, counts: &[f64]) -> String {
        let mut text = String::new();
        for cell in &self.cells {
            if cell.column == 0 {
                text += &format!("\n{}/{}", cell.table, cell.row);
            }
            text.push(' ');
            let lengths = code_lengths(&self.probabilities(cell, counts));
            text.extend(lengths.into_iter().filter_map(|length| char::from_digit(length, 16)));
        }
        text.trim_start().to_owned() + "\n"
    }

    /// A context's own counts, helped out by those of the contexts near it in its table.
    fn probabilities(&self, cell: &Cell, counts: &[f64]) -> Vec<f64> {
        let symbols = cell.places.len();
        let mut prior = vec![1e-9; symbols];
        for other in self.cells.iter().filter(|other| other.table == cell.table) {
            let distance = cell.row.abs_diff(other.row) + cell.column.abs_diff(other.column);
            let seen = &counts[other.places.clone()];
            let weight = 0.3f64.powi(distance as i32) / (seen.iter().sum::<f64>() + PRIOR_WEIGHT);
            prior.iter_mut().zip(seen).for_each(|(prior, count)| *prior += weight * count);
        }
        let (seen, prior_total) = (&counts[cell.places.clone()], prior.iter().sum::<f64>());
        let total = seen.iter().sum::<f64>() + PRIOR_WEIGHT;
        let estimate = |(count, prior): (&f64, &f64)| (count + PRIOR_WEIGHT * prior / prior_total) / total;
        seen.iter().zip(&prior).map(estimate).map(|share| share + UNFORESEEN / symbols as f64).collect()
    }
}

/// The best complete code of limited length, by package-merge.
fn code_lengths(weights: &[f64]) -> Vec<u32> {
    let leaves: Vec<(f64, Vec<usize>)> =
        weights.iter().enumerate().map(|(symbol, &weight)| (weight, vec![symbol])).collect();
    let mut level: Vec<(f64, Vec<usize>)> = Vec::new();
    for _ in 0..MAX_BITS {
        let packages =
            level.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, [&pair[0].1[..], &pair[1].1].concat()));
        level = leaves.iter().cloned().chain(packages).collect();
        level.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let mut lengths = vec![0; weights.len()];
    level
        .iter()
        .take(2 * weights.len() - 2)
        .flat_map(|(_, symbols)| symbols)
        .for_each(|&symbol| lengths[symbol] += 1);
    lengths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_of_two_get_their_exact_lengths() {
        assert_eq!(code_lengths(&[0.125, 0.5, 0.125, 0.25]), [3, 1, 3, 2]);
    }
}
