//! A measured or published quantity.

use std::fmt;
use std::time::Duration;

/// A time, a size, or a count of cycles or of hops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    value: f64,
    unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Seconds,
    Cycles,
    Bytes,
    Hops,
}

impl Figure {
    /// A time in seconds.
    pub const fn seconds(value: f64) -> Self {
        Self { value, unit: Unit::Seconds }
    }

    /// A time in milliseconds.
    pub const fn millis(value: f64) -> Self {
        Self::seconds(value / 1e3)
    }

    /// A time in microseconds.
    pub const fn micros(value: f64) -> Self {
        Self::seconds(value / 1e6)
    }

    /// A count of processor cycles.
    pub const fn cycles(value: f64) -> Self {
        Self { value, unit: Unit::Cycles }
    }

    /// A size in bytes.
    pub const fn bytes(value: usize) -> Self {
        Self { value: value as f64, unit: Unit::Bytes }
    }

    /// A count of re-encryptions.
    pub const fn hops(value: usize) -> Self {
        Self { value: value as f64, unit: Unit::Hops }
    }

    /// One item's share of a figure for `count` items.
    pub const fn per(self, count: usize) -> Self {
        Self { value: self.value / count as f64, ..self }
    }

    /// The number of seconds, cycles, bytes or hops.
    pub const fn value(self) -> f64 {
        self.value
    }

    pub(crate) fn over(self, other: Self) -> f64 {
        assert_eq!(self.unit, other.unit, "a ratio needs figures of one kind");
        self.value / other.value
    }

    /// What it measures, in a word.
    pub(crate) fn kind(self) -> &'static str {
        match self.unit {
            Unit::Seconds | Unit::Cycles => "time",
            Unit::Bytes => "size",
            Unit::Hops => "count",
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::seconds(time.as_secs_f64())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MIB: f64 = (1 << 20) as f64;
        let scales: &[(f64, &str)] = match self.unit {
            Unit::Seconds => &[(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s")],
            Unit::Cycles => &[(1.0, "cycles"), (1e6, "M cycles")],
            Unit::Bytes => &[(1.0, "B"), (MIB, "MiB"), (1024.0 * MIB, "GiB")],
            Unit::Hops => &[(1.0, "hops")],
        };
        let (scale, name) =
            scales.iter().rfind(|s| s.0 <= self.value * 1.0005).unwrap_or(&scales[0]);
        write!(f, "{} {name}", Number(self.value / scale))
    }
}

/// Shows at least three digits, without trailing zeros and with commas between thousands.
pub struct Number(pub f64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = (2.0 - self.0.log10().floor()).clamp(0.0, 6.0) as usize;
        let mut text = format!("{:.decimals$}", self.0);
        if decimals > 0 {
            return f.write_str(text.trim_end_matches('0').trim_end_matches('.'));
        }
        for position in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(position, ',');
        }
        f.write_str(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_show_in_a_unit_that_suits_their_size() {
        for (figure, text) in [
            (Figure::micros(0.000_512), "0.512 ns"),
            (Figure::millis(0.012_34), "12.3 µs"),
            (Figure::seconds(100.0), "100 s"),
            (Figure::seconds(10.0), "10 s"),
            (Figure::cycles(123_456.0), "123,456 cycles"),
            (Figure::bytes(0), "0 B"),
            (Figure::bytes(1_000_000), "1,000,000 B"),
            (Figure::bytes(64 << 20), "64 MiB"),
        ] {
            assert_eq!(figure.to_string(), text);
        }
    }
}
