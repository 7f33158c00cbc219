//! One entry of a vector, as text.

use anyhow::{Result, bail, ensure};

use super::Cell;

/// What a vector's cells show a point and a comma to be.
///
/// `1.250` and `1,250` are each a decimal in some countries and over a thousand in others. Another
/// cell, such as `0.5`, settles which.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    point_is_decimal: bool,
    comma_is_decimal: bool,
}

impl Marks {
    pub(super) fn of<'a>(cells: impl Iterator<Item = Cell<'a>> + Clone) -> Self {
        let is_decimal = |mark: char| {
            let mut marked = cells.clone().map(|(_, cell)| unsigned(cell).1);
            marked.any(|digits| digits.contains(mark) && !may_group(digits, mark))
        };
        Self { point_is_decimal: is_decimal('.'), comma_is_decimal: is_decimal(',') }
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    parse(cell, Marks { point_is_decimal: true, comma_is_decimal: true }).is_ok()
}

pub(super) fn parse(cell: &str, marks: Marks) -> Result<f64> {
    ensure!(!cell.is_empty(), "it is empty; fill it in, with 0 if it should not count");
    let (sign, digits) = unsigned(cell);
    let is_ambiguous = !marks.point_is_decimal && may_group(digits, '.')
        || !marks.comma_is_decimal && may_group(digits, ',')
        // This is what a comma leaves of `1,000` in a row.
        || digits.starts_with('0') && starts_with_group(digits);
    ensure!(
        !is_ambiguous,
        "{} may hold a thousands separator; write plain digits, or a fourth decimal",
        shown(cell)
    );
    let with_point = zeroize::Zeroizing::new(digits.replace(',', "."));
    // This keeps out a second sign, and `inf` and `nan`, which Rust would read.
    let starts_well = with_point.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    match with_point.parse::<f64>() {
        Ok(value) if starts_well => Ok(sign * value),
        _ => bail!("{} is not a number in plain digits", shown(cell)),
    }
}

fn unsigned(cell: &str) -> (f64, &str) {
    match cell.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    }
}

/// Whether the mark could stand between thousands.
fn may_group(digits: &str, mark: char) -> bool {
    let (whole, rest) = digits.split_once(mark).unwrap_or_default();
    !["", "0"].contains(&whole) && rest.split(mark).all(is_group)
}

/// Whether a cell could be what follows a thousands separator, as `234` or `234.5` could.
pub(super) fn starts_with_group(cell: &str) -> bool {
    cell.split(['.', ',']).next().is_some_and(is_group)
}

fn is_group(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn shown(cell: &str) -> String {
    format!("{:?}", cell.chars().take(40).collect::<String>())
}
