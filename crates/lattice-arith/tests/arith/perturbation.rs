use lattice_arith::perturbation::{GadgetTrapdoor, Widths};
use lattice_arith::{sample, stats};

const WIDTHS: Widths = Widths { top: 300.0, bottom: 20.0, gadget: 9.0, rounding: 40.0 };
const ROWS: usize = 3;
const COLUMNS: usize = 2;

/// A trapdoor, and the rows of its T as a matrix of integers.
fn trapdoor(n: usize) -> (GadgetTrapdoor, Vec<Vec<f64>>) {
    let mut t = vec![0; ROWS * COLUMNS * n];
    sample::binomial(&mut super::coins(1), 2, &mut t);
    let at = |row: usize, column: usize| {
        let entry = &t[(row / n * COLUMNS + column / n) * n..][..n];
        let i = row % n;
        let j = column % n;
        f64::from(if i >= j { entry[i - j] } else { -entry[n + i - j] })
    };
    let rows = (0..ROWS * n).map(|i| (0..COLUMNS * n).map(|j| at(i, j)).collect()).collect();
    (GadgetTrapdoor::new(&t, n, ROWS, WIDTHS).unwrap(), rows)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A preimage is linear in the lower part, the normals and z, so its covariance is found exactly
/// from its response to each of them alone.
#[test]
fn preimages_have_a_diagonal_covariance() {
    for n in [1, 2, 16] {
        let (trapdoor, _) = trapdoor(n);
        let upper = ROWS * n;
        let lower = COLUMNS * n;
        let unit = |len, at| (0..len).map(|i| i64::from(i == at)).collect::<Vec<_>>();
        let reals = |x: &[i64]| x.iter().map(|&x| x as f64).collect::<Vec<_>>();

        let mut responses = Vec::new();
        for i in 0..lower {
            let centres = trapdoor.centres(&unit(lower, i), vec![0.0; upper].into());
            let response = [&centres[..], &reals(&unit(lower, i))].concat();
            responses.push((WIDTHS.lower_variance(), response));
            let mut image = vec![0; upper + lower];
            trapdoor.add_image(&mut image, &unit(lower, i));
            responses.push((WIDTHS.gadget.powi(2), reals(&image)));
        }
        for i in 0..upper {
            let centres = trapdoor.centres(&vec![0; lower], reals(&unit(upper, i)).into());
            responses.push((1.0, [&centres[..], &vec![0.0; lower]].concat()));
            responses.push((WIDTHS.rounding.powi(2), reals(&unit(upper + lower, i))));
        }
        for (i, j) in (0..upper + lower).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let found: f64 = responses.iter().map(|(variance, y)| variance * y[i] * y[j]).sum();
            let width = if i < upper { WIDTHS.top } else { WIDTHS.bottom };
            let expected = f64::from(i == j) * width * width;
            assert!((found - expected).abs() < 1e-8, "degree {n}, ({i}, {j}): {found}");
        }
    }
}

#[test]
fn images_are_exact_and_centres_agree_on_every_backend() {
    for n in [1, 2, 64] {
        let z: Vec<i64> =
            super::values(2, COLUMNS * n, 1 << 34).iter().map(|&x| x as i64 - (1 << 33)).collect();
        let reals: Vec<f64> = z.iter().map(|&x| x as f64).collect();
        stats::on_every_backend(|| {
            let (trapdoor, t) = trapdoor(n);
            let mut y = vec![1; (ROWS + COLUMNS) * n];
            trapdoor.add_image(&mut y, &z);
            let image = t.iter().map(|row| dot(row, &reals) as i64).chain(z.iter().copied());
            assert_eq!(y, image.map(|x| x + 1).collect::<Vec<_>>());
            super::digest(&trapdoor.centres(&z, vec![0.3; ROWS * n].into()))
        });
    }
}

/// The limit on the spectral norm is sqrt((300^2 - 40^2) (20^2 - 9^2)) / (9 * 20) = 29.5.
#[test]
fn a_long_trapdoor_is_refused() {
    let accepts = |t: &[i32], n, rows| GadgetTrapdoor::new(t, n, rows, WIDTHS).is_some();
    assert!(accepts(&[29], 1, 1) && !accepts(&[30], 1, 1));
    // Only the second pivot fails.
    assert!(accepts(&[20, 20], 1, 2) && !accepts(&[21, 21], 1, 2));
    // Only one of the two slots fails: the norms are 1.85 and 0.77 times a coefficient.
    assert!(accepts(&[15, 15, 0, 0], 4, 1) && !accepts(&[16, 16, 0, 0], 4, 1));
}
