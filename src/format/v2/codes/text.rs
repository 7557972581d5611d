/// The book and the families, as `scripts/fit_codes.sh` writes them.
const TEXT: &str = include_str!("../../../../schema/codes-v2.txt");

/// What follows the label on each line of [`TEXT`] that has this one.
pub(super) fn lines(label: &'static str) -> impl Iterator<Item = &'static str> {
    TEXT.lines().filter_map(move |line| line.strip_prefix(label)?.strip_prefix(' '))
}
