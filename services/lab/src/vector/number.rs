//! One entry of a vector.

use anyhow::{Result, bail, ensure};

/// Reads a whole number, also in the forms 3.0 and 3.0e+00 that programs write for one.
pub(super) fn parse(cell: &str) -> Result<i32> {
    ensure!(!cell.is_empty(), "it is empty; fill it in, with 0 if it should not count");
    let shown = || format!("{:?}", cell.chars().take(40).collect::<String>());
    let (sign, digits) = match cell.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    };
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    // `1.000` is a thousand in much of Europe, and `000` is what a comma leaves of `1,000`.
    let like_thousands = match digits.split_once('.') {
        Some((whole, group)) => whole != "0" && group.len() == 3 && is_digits(group),
        None => digits.starts_with('0') && digits.len() == 3 && is_digits(digits),
    };
    ensure!(!like_thousands, "{} may hold a thousands separator; write plain digits", shown());
    // The test for a digit keeps out a second sign, and `inf` and `nan`, which Rust would read.
    let value = digits
        .parse::<f64>()
        .ok()
        .filter(|value| digits.starts_with(|c: char| c.is_ascii_digit()) && value.fract() == 0.0);
    let Some(value) = value else {
        bail!("{} is not a whole number in plain digits; scale and round fractions", shown());
    };
    ensure!(value <= i32::MAX.into(), "{} is out of range; scale the vector down", shown());
    Ok((sign * value) as i32)
}
