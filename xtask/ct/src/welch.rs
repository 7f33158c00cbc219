//! Whether two classes of timings differ, by Welch's t.

/// The shares of the fastest timings that are compared. Interrupts only ever add time, so a small
/// difference may show only once the slow ones are left out.
const CROPS: [f64; 5] = [1.0, 0.99, 0.9, 0.75, 0.5];

/// One run: its class, and how long it took.
pub(crate) type Timing = (bool, f64);

/// How two classes differ.
pub(crate) struct Gap {
    /// Between their means.
    pub(crate) size: f64,
    /// That, in standard errors.
    pub(crate) t: f64,
}

/// The gap in the crop that shows it best.
pub(crate) fn clearest_gap(timings: &mut [Timing]) -> Gap {
    timings.sort_by(|a, b| a.1.total_cmp(&b.1));
    let cropped = CROPS.map(|share| {
        // A coarse clock gives many equal timings, which must stay or go together.
        let slowest = timings[((timings.len() - 1) as f64 * share) as usize].1;
        gap(&timings[..timings.partition_point(|timing| timing.1 <= slowest)])
    });
    // A crop that leaves a class empty has no t, and the comparison passes over that.
    let clearer = |best: Gap, gap: Gap| if gap.t > best.t { gap } else { best };
    cropped.into_iter().fold(Gap { size: 0.0, t: 0.0 }, clearer)
}

fn gap(timings: &[Timing]) -> Gap {
    let [(first, first_variance), (second, second_variance)] = [false, true].map(|class| {
        let times = || timings.iter().filter(|timing| timing.0 == class).map(|timing| timing.1);
        let count = times().count() as f64;
        let mean = times().sum::<f64>() / count;
        let variance = times().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0);
        (mean, variance / count)
    });
    let size = (first - second).abs();
    Gap { size, t: size / (first_variance + second_variance).sqrt() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_is_that_of_the_textbook() {
        let first = [1.0, 2.0, 3.0].map(|time| (false, time));
        let second = [2.0, 4.0, 6.0, 8.0].map(|time| (true, time));
        let gap = gap(&[&first[..], &second].concat());
        assert_eq!(gap.size, 3.0);
        assert!((gap.t - 3.0 / 2f64.sqrt()).abs() < 1e-12);
    }

    #[test]
    fn a_small_difference_shows_through_rare_long_pauses() {
        let timings = |difference: f64| {
            let timing = |i: u32| {
                let class = i % 2 == 1;
                let pause = if i % 401 < 2 { 1e6 } else { 0.0 };
                (class, f64::from(i / 2 % 17) + pause + difference * f64::from(class))
            };
            (0..20_000).map(timing).collect::<Vec<_>>()
        };
        assert!(clearest_gap(&mut timings(0.0)).t < 1.0);
        assert!(gap(&timings(1.0)).t < 1.0);
        assert!(clearest_gap(&mut timings(1.0)).t > 10.0);
    }
}
