//! Numbers as tables spell them.

/// What stands between the whole part and the fraction, throughout a column.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::source) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// A comma, if cells have more of those than points, and one cannot separate thousands.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let with = |mark: char| cells.clone().filter(move |cell| cell.contains(mark));
        let is_proof = |cell| !could_be_thousands(cell, ',') && Self::Comma.read(cell).is_some();
        match with(',').any(is_proof) && with(',').count() > with('.').count() {
            true => Self::Comma,
            false => Self::Point,
        }
    }

    /// The cell with a decimal point and an ASCII minus.
    pub fn plain(self, cell: &str) -> String {
        let cell = cell.replace('\u{2212}', "-");
        match self {
            Self::Point => cell,
            // Among decimal commas a point may separate thousands, so it must not parse.
            Self::Comma => cell.replace('.', " ").replace(',', "."),
        }
    }

    /// Never NaN, and infinite only where the cell says so.
    pub fn read(self, cell: &str) -> Option<f64> {
        let number: f64 = self.plain(cell).parse().ok()?;
        let overflowed = number.is_infinite() && cell.contains(|c: char| c.is_ascii_digit());
        (!number.is_nan() && !overflowed).then_some(number)
    }
}

/// Reads `7`, `007`, and the `7.0` that pandas writes in a column with gaps.
pub(in crate::source) fn whole_number(text: &str) -> Option<i64> {
    // The least integer stands for a missing value in batches.
    let number = without_zero_fraction(text).parse().ok();
    number.filter(|&number| number != i64::MIN)
}

pub(super) fn without_zero_fraction(text: &str) -> &str {
    match text.split_once('.') {
        Some((whole, zeros)) if is_digits(whole) && zeros.bytes().all(|c| c == b'0') => whole,
        _ => text,
    }
}

/// Whether the cell is digits alone, after any sign.
pub(super) fn is_digits(cell: &str) -> bool {
    let digits = unsigned(cell);
    !digits.is_empty() && digits.bytes().all(|c| c.is_ascii_digit())
}

/// Whether the cell would lose something as a number: leading zeros, or digits beyond 64 bits.
pub(super) fn is_code(cell: &str) -> bool {
    let padded = cell.len() > 1 && cell.starts_with('0');
    is_digits(cell) && (padded || whole_number(&DecimalMark::Point.plain(cell)).is_none())
}

/// Whether `mark` could be a thousands separator in the cell, as in `1,234`.
pub(super) fn could_be_thousands(cell: &str, mark: char) -> bool {
    unsigned(cell).split_once(mark).is_some_and(|(high, low)| {
        let leads = is_digits(high) && high.len() <= 3 && !high.starts_with('0');
        leads && is_digits(low) && low.len() == 3
    })
}

/// Whether a person would take the cell for a number, as with `1 234,5`, `12%` or `($3)`.
pub(super) fn looks_numeric(cell: &str) -> bool {
    let is_decoration = |c: char| c.is_whitespace() || "+-\u{2212}\u{2013}()<>'%$€£¥".contains(c);
    let is_separator = |c: char| c.is_whitespace() || ",.'\u{2019}".contains(c);
    let groups = Vec::from_iter(cell.trim_matches(is_decoration).split(is_separator));
    // Dates and versions have short groups in the middle.
    let mut middle = groups.iter().take(groups.len() - 1).skip(1);
    let digits = |group: &&str| is_digits(group) && unsigned(group) == *group;
    (groups.iter().all(digits) && middle.all(|group| group.len() == 3))
        || DecimalMark::Point.read(cell).is_some()
        || DecimalMark::Comma.read(cell).is_some()
}

fn unsigned(cell: &str) -> &str {
    cell.strip_prefix(['+', '-', '\u{2212}']).unwrap_or(cell)
}
