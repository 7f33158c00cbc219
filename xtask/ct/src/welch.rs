//! Whether two classes of timings differ, by Welch's t.

/// The shares of the fastest timings that are compared. Interrupts only ever add time, so a small
/// difference may show only once the slow ones are left out.
const CROPS: [f64; 5] = [1.0, 0.99, 0.9, 0.75, 0.5];

/// One run: its class, and how long it took.
pub(crate) type Timing = (bool, f64);

/// The t of the greatest size over all crops.
pub(crate) fn largest_t(timings: &mut [Timing]) -> f64 {
    timings.sort_by(|a, b| a.1.total_cmp(&b.1));
    let cropped = CROPS.map(|share| {
        // A coarse clock gives many equal timings, which must stay or go together.
        let slowest = timings[((timings.len() - 1) as f64 * share) as usize].1;
        t(&timings[..timings.partition_point(|timing| timing.1 <= slowest)])
    });
    // A crop that leaves a class empty has no t, and `max` passes over that.
    cropped.into_iter().map(f64::abs).fold(0.0, f64::max)
}

fn t(timings: &[Timing]) -> f64 {
    let [(first, first_variance), (second, second_variance)] = [false, true].map(|class| {
        let times = || timings.iter().filter(|timing| timing.0 == class).map(|timing| timing.1);
        let count = times().count() as f64;
        let mean = times().sum::<f64>() / count;
        let variance = times().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0);
        (mean, variance / count)
    });
    (first - second) / (first_variance + second_variance).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_is_that_of_the_textbook() {
        let first = [1.0, 2.0, 3.0].map(|time| (false, time));
        let second = [2.0, 4.0, 6.0, 8.0].map(|time| (true, time));
        assert!((t(&[&first[..], &second].concat()) + 3.0 / 2f64.sqrt()).abs() < 1e-12);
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
        assert!(largest_t(&mut timings(0.0)) < 1.0);
        assert!(t(&timings(1.0)).abs() < 1.0);
        assert!(largest_t(&mut timings(1.0)) > 10.0);
    }
}
