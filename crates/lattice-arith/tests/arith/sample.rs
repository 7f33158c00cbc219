use lattice_arith::Coins;
use lattice_arith::sample::{self, NarrowGaussian, SamplerZ, TableGaussian, WideGaussian};
use lattice_arith::stats::{chi_square, mean, on_every_backend, sigma};

use crate::{coins, digest};

const DRAWS: usize = 1 << 17;
static NTRU: SamplerZ = SamplerZ::new(1.3118, 1.8);

fn draw<T: Clone + Default>(count: usize, fill: impl Fn(&mut Coins, &mut [T])) -> Vec<T> {
    let mut samples = vec![T::default(); count];
    fill(&mut coins(1), &mut samples);
    samples
}

/// Pearson's test, at five standard deviations. The last bin takes all other values.
#[track_caller]
fn assert_fits<T: Copy + Into<i64>>(samples: &[T], first: i64, probabilities: &[f64]) {
    let bins = probabilities.len();
    let mut observed = vec![0; bins + 1];
    for &x in samples {
        observed[((x.into() - first) as u64).min(bins as u64) as usize] += 1;
    }
    let rest = (1.0 - probabilities.iter().sum::<f64>()).max(1e-12);
    let statistic = chi_square(&observed, &[probabilities, &[rest]].concat());
    assert!(
        statistic < bins as f64 + 5.0 * (2.0 * bins as f64).sqrt(),
        "{statistic} on {bins} bins"
    );
}

#[track_caller]
fn assert_gaussian<T: Copy + Into<i64>>(samples: &[T], centre: f64, sigma: f64) {
    let weight = |x: i64| (-(x as f64 - centre).powi(2) / (2.0 * sigma * sigma)).exp();
    let within = |sigmas: f64| {
        (centre - sigmas * sigma).ceil() as i64..=(centre + sigmas * sigma).floor() as i64
    };
    let total: f64 = within(12.0).map(weight).sum();
    let probabilities: Vec<_> = within(3.3).map(|x| weight(x) / total).collect();
    assert_fits(samples, *within(3.3).start(), &probabilities);
}

#[test]
fn sampler_z_is_gaussian_at_every_centre_and_width() {
    for sigma in [1.3118, 1.55, 1.8] {
        for centre in [0.0, 0.5, -0.5, -7.3, 1e9 + 0.9] {
            let mut draws = NTRU.draws(&mut coins(2));
            let width = NTRU.width(sigma);
            let singly: Vec<_> = (0..DRAWS).map(|_| draws.sample(centre, width) as i64).collect();
            assert_gaussian(&singly, centre, sigma);
        }
    }
}

#[test]
fn narrow_gaussians_fit_at_every_centre() {
    const CENTRES: [f64; 7] = [0.0, 0.5, -0.5, 0.25, -100.6, 1e9 + 0.9, 1e-200];
    for sigma in [1.0, 1.0765, 1.87503, 2.0] {
        let sampler = NarrowGaussian::new(sigma);
        let centres = CENTRES.repeat(DRAWS / 2 + 1);
        let batch = draw(centres.len(), |coins, out| sampler.fill(coins, &centres, out));
        for (i, centre) in CENTRES.into_iter().enumerate() {
            let samples: Vec<_> = batch.iter().copied().skip(i).step_by(CENTRES.len()).collect();
            assert_gaussian(&samples, centre, sigma);
        }
    }
}

/// The sampler as its authors state it, with exp and one try at a time, on the same coins. It
/// also shows that the rate of acceptance tells nothing about centre or width.
#[test]
fn sampler_z_equals_the_textbook_algorithm() {
    let proposal = |i: f64| (-(i * i - i) / (2.0 * 1.8 * 1.8)).exp();
    let tail = |i: u32| (i + 1..40).map(|j| proposal(j.into())).sum::<f64>();
    let tails: Vec<_> = (0..20).map(|i| tail(i) / (0.5 + tail(0))).collect();
    for (centre, sigma) in [(0.0f64, 1.3118f64), (2.5, 1.8), (-3.5, 1.4), (0.37, 1.6)] {
        let mut draws = NTRU.draws(&mut coins(3));
        let mut stream = coins(3).fork();
        let mut words = [0; 128];
        let mut accepted = 0;
        for _ in 0..1000 {
            stream.fill_u64(&mut words);
            for (&first, &second) in words[..64].iter().zip(&words[64..]) {
                let [r, u] = [first, second].map(|word| word as f64 / 2f64.powi(64));
                let size = tails.iter().filter(|&&tail| r < tail).count() as f64;
                let z = centre.round_ties_even() + if first & 1 == 1 { -size } else { size };
                let target = (-(z - centre).powi(2) / (2.0 * sigma * sigma)).exp();
                if u < 1.3118 / sigma * target / proposal(size) {
                    assert_eq!(draws.sample(centre, NTRU.width(sigma)), z);
                    accepted += 1;
                }
            }
        }
        assert!((f64::from(accepted) / 64_000.0 - 0.58).abs() < 0.01, "{accepted} accepted");
    }
}

#[test]
fn gaussians_around_zero_fit() {
    for sigma in [0.75, 3.2, 6.0, 20.0] {
        assert_gaussian(&draw(DRAWS, |c, out| TableGaussian::new(sigma).fill(c, out)), 0.0, sigma);
    }
    for sigma in [1.81, 3.5, 6.0, 100.0] {
        assert_gaussian(&draw(DRAWS, |c, out| WideGaussian::new(sigma).fill(c, out)), 0.0, sigma);
    }
}

#[test]
fn very_wide_gaussians_have_their_spread_and_uniform_low_bits() {
    for width in [1073692673.0 / 21.0, 1.5 * 2f64.powi(52), 1.8 * 2f64.powi(58)] {
        let samples = draw(DRAWS, |coins, out| WideGaussian::new(width).fill(coins, out));
        assert_normal(&samples.iter().map(|&x| x as f64 / width).collect::<Vec<_>>());
        assert_fits(&samples.iter().map(|x| x & 255).collect::<Vec<_>>(), 0, &[1.0 / 256.0; 256]);
    }
}

#[track_caller]
fn assert_normal(samples: &[f64]) {
    assert!(mean(samples.iter().copied()).abs() < 0.012);
    assert!((sigma(samples.iter().copied()) - 1.0).abs() < 0.008);
    // Rounding to steps of 1/32 gives a discrete Gaussian, with the variance of rounding added.
    let rounded: Vec<_> = samples.iter().map(|x| (32.0 * x).round() as i64).collect();
    assert_gaussian(&rounded, 0.0, (1024.0f64 + 1.0 / 12.0).sqrt());
}

#[test]
fn normals_equal_box_muller_and_are_uncorrelated() {
    let samples = draw(DRAWS, sample::normals);
    let words = draw(DRAWS, Coins::fill_u64);
    assert_normal(&samples);
    assert!(mean(samples.iter().zip(&samples[64..]).map(|(x, y)| x * y)).abs() < 0.012);
    let uniform = |i: usize| ((words[i] >> 12) as f64 + 0.5) / 2f64.powi(52);
    for i in (0..DRAWS).filter(|i| i % 128 < 64) {
        let radius = (-2.0 * uniform(i).ln()).sqrt();
        let (sin, cos) = (uniform(i + 64) * std::f64::consts::FRAC_PI_2).sin_cos();
        assert!((samples[i].abs() - radius * cos).abs() < 1e-14);
        assert!((samples[i + 64].abs() - radius * sin).abs() < 1e-14);
    }
}

#[test]
fn small_distributions_fit() {
    assert_fits(&draw(DRAWS, sample::ternary), -1, &[1.0 / 3.0; 3]);
    assert_fits(&draw(DRAWS, sample::sparse_ternary), -1, &[0.125, 0.75, 0.125]);
    let pascal = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0].map(|x| x / 256.0);
    assert_fits(&draw(DRAWS, |coins, out| sample::binomial(coins, 4, out)), -4, &pascal);
}

/// Stored keys depend on these outputs: a change here is a change of format.
#[test]
fn outputs_are_pinned() {
    const COUNT: usize = 5001;
    let centres: Vec<_> = (0..COUNT).map(|i| i as f64 * 0.37 - 900.0).collect();
    let singly = |coins: &mut Coins, out: &mut [f64]| {
        let mut draws = NTRU.draws(coins);
        for (i, z) in out.iter_mut().enumerate() {
            *z = draws.sample(centres[i], NTRU.width(1.32 + (i % 48) as f64 / 100.0));
        }
    };
    let digests = on_every_backend(|| {
        [
            digest(&draw(COUNT, singly)),
            digest(&draw(COUNT, |coins, out| NarrowGaussian::new(1.5).fill(coins, &centres, out))),
            digest(&draw(COUNT, |coins, out| TableGaussian::new(6.0).fill(coins, out))),
            digest(&draw(COUNT, |coins, out| WideGaussian::new(5e7).fill(coins, out))),
            digest(&draw(COUNT, sample::normals)),
            digest(&draw(COUNT, sample::ternary)),
            digest(&draw(COUNT, sample::sparse_ternary)),
            digest(&draw(COUNT, |coins, out| sample::binomial(coins, 4, out))),
        ]
    });
    assert_eq!(
        digests,
        [
            "d1465b9e340c9d9fc53548b3ae310746",
            "8aa9ee4011b8f8dabf97575625e75b73",
            "aa82936b40e8d8f08bda7ee3a43df454",
            "402424cfc639ba4909ced5c681b83a5c",
            "563d3f14ef2c4b8c989eb35504dccb84",
            "0a5e92df46469cfb0b9db88ade468cee",
            "9cc44ffae61aed5b7ccdcabe8ae50fa1",
            "51b99927252a236e2d34a35ebc807b01"
        ]
    );
}
