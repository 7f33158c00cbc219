//! The perturbation that hides a gadget trapdoor, after Micciancio and Peikert.
//!
//! With A \[T; I\] = G, a preimage under A is p + \[T; I\] z, where z is a Gaussian preimage under G.
//! The second term has covariance r^2 \[T; I\] \[T; I\]*, which shows T. So p is drawn with whatever
//! covariance completes that to a diagonal one. Its *lower* part is spherical, of variance
//! d = bottom^2 - r^2. Given that, its *upper* part has
//!
//! ```text
//! mean        -(r^2 / d) T lower
//! covariance  top^2 I - (r^2 bottom^2 / d) T T*.
//! ```
//!
//! Entries are polynomials modulo x^n + 1, or integers at n = 1. A vector is its entries'
//! coefficients back to back, and a matrix its rows. The caller brings the integer samplers.
//!
//! ```
//! use lattice_arith::perturbation::{GadgetTrapdoor, Widths};
//!
//! let widths = Widths { top: 100.0, bottom: 10.0, gadget: 6.0, rounding: 2.0 };
//! let trapdoor = GadgetTrapdoor::new(&[2, -1], 1, 1, widths).expect("T is short");
//! let mut preimage = [100, 200, 300];
//! trapdoor.add_image(&mut preimage, &[5, 3]);
//! assert_eq!(preimage, [107, 205, 303]);
//!
//! assert!(GadgetTrapdoor::new(&[20, -1], 1, 1, widths).is_none());
//! ```

use crate::backend::dispatch;
use crate::ct::{Secret, declassify};
use crate::{fft, float};

/// The standard deviations of a preimage sampler.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    /// Of the preimage's upper part, which has an entry for each row of T.
    pub top: f64,
    /// Of its lower part, which has an entry for each column of T.
    pub bottom: f64,
    /// Of z: the r above.
    pub gadget: f64,
    /// Of the caller's integer sampler around [`GadgetTrapdoor::centres`].
    pub rounding: f64,
}

impl Widths {
    /// The variance d of the perturbation's lower part.
    pub const fn lower_variance(&self) -> f64 {
        self.bottom * self.bottom - self.gadget * self.gadget
    }
}

/// A secret T, prepared for sampling. It is wiped when dropped.
#[derive(Clone, Debug)]
pub struct GadgetTrapdoor {
    widths: Widths,
    t: Matrix,
    /// The Cholesky factor of the upper part's covariance, less the rounding's.
    factor: Matrix,
}

impl GadgetTrapdoor {
    /// Prepares a T of so many rows, unless it is too long for the widths. That verdict is public.
    ///
    /// # Panics
    ///
    /// Unless `degree` is a power of two and `t` holds whole rows.
    pub fn new(t: &[i32], degree: usize, rows: usize, widths: Widths) -> Option<Self> {
        assert!(t.len().is_multiple_of(rows * degree), "the rows are not whole");
        let coefficients: Secret<f64> = t.iter().map(|&x| f64::from(x)).collect();
        let t = Matrix { degree, rows, slots: to_slots(coefficients, degree) };
        Some(Self { widths, factor: cholesky(&t, widths)?, t })
    }

    /// Turns the perturbation's lower part, and a fresh standard normal for each coefficient of
    /// its upper part, into the centres around which to draw that upper part.
    pub fn centres(&self, lower: &[i64], normals: Secret<f64>) -> Secret<f64> {
        let Widths { gadget, .. } = self.widths;
        let degree = self.t.degree;
        let mut centres = self.t.times(&to_slots(reals(lower), degree));
        let scale = -gadget * gadget / self.widths.lower_variance();
        centres.chunks_exact_mut(self.t.entry_len()).for_each(|entry| fft::scale(entry, scale));
        self.factor.mul_add(&mut centres, &to_slots(normals, degree));
        from_slots(centres, degree)
    }

    /// `preimage += [T; I] z`. It is exact while the coefficients of T z stay below 2^40.
    pub fn add_image(&self, preimage: &mut [i64], z: &[i64]) {
        let degree = self.t.degree;
        let image = from_slots(self.t.times(&to_slots(reals(z), degree)), degree);
        assert_eq!(preimage.len(), image.len() + z.len(), "the preimage has the wrong length");
        let (upper, lower) = preimage.split_at_mut(image.len());
        dispatch!(|_lanes| {
            for (y, &x) in upper.iter_mut().zip(&*image) {
                *y = y.wrapping_add(float::round_to_i64(x));
            }
            for (y, &z) in lower.iter_mut().zip(z) {
                *y = y.wrapping_add(z);
            }
        });
    }
}

/// Finds the lower triangular L with L L* = (top^2 - rounding^2) I - (r^2 bottom^2 / d) T T*, slot
/// by slot, if every pivot is positive.
fn cholesky(t: &Matrix, widths: Widths) -> Option<Matrix> {
    let Widths { top, bottom, gadget, rounding } = widths;
    let weight = gadget * gadget * bottom * bottom / widths.lower_variance();
    let rows = t.rows;
    let len = t.entry_len();
    let mut factor = Matrix { degree: t.degree, rows, slots: Secret::zeroed(rows * rows * len) };
    for i in 0..rows {
        for j in 0..=i {
            let mut entry = t.row_product(i, j);
            fft::scale(&mut entry, -weight);
            // Entry (i, j) is still zero, so this sums over the earlier columns.
            fft::sub(&mut entry, &factor.row_product(i, j));
            if j < i {
                fft::div_real(&mut entry, &factor.row(j)[j * len..][..len]);
            } else {
                let pivots = &mut entry[..len / 2];
                pivots.iter_mut().for_each(|x| *x += top * top - rounding * rounding);
                // Public: a T that fails is never used.
                if !declassify(pivots.iter().fold(true, |all, &x| all & (x > 0.0))) {
                    return None;
                }
                fft::sqrt_real(&mut entry);
            }
            factor.slots[(i * rows + j) * len..][..len].copy_from_slice(&entry);
        }
    }
    Some(factor)
}

/// A matrix whose entries are in the Fourier domain.
#[derive(Clone, Debug)]
struct Matrix {
    degree: usize,
    rows: usize,
    slots: Secret<f64>,
}

impl Matrix {
    /// An integer takes one complex slot, as a polynomial of degree 2 does.
    fn entry_len(&self) -> usize {
        self.degree.max(2)
    }

    fn row(&self, i: usize) -> &[f64] {
        let len = self.slots.len() / self.rows;
        &self.slots[i * len..][..len]
    }

    /// Entry (i, j) of M M*.
    fn row_product(&self, i: usize, j: usize) -> Secret<f64> {
        let len = self.entry_len();
        let mut sum = Secret::zeroed(len);
        for (a, b) in self.row(i).chunks_exact(len).zip(self.row(j).chunks_exact(len)) {
            fft::mul_adjoint_add(&mut sum, a, b);
        }
        sum
    }

    /// M v.
    fn times(&self, vector: &[f64]) -> Secret<f64> {
        let mut product = Secret::zeroed(self.rows * self.entry_len());
        self.mul_add(&mut product, vector);
        product
    }

    /// `sum += M v`.
    fn mul_add(&self, sum: &mut [f64], vector: &[f64]) {
        assert_eq!(vector.len(), self.row(0).len(), "the vector has the wrong length");
        let len = self.entry_len();
        for (i, sum) in sum.chunks_exact_mut(len).enumerate() {
            let terms = self.row(i).chunks_exact(len).zip(vector.chunks_exact(len));
            if self.degree == 1 {
                sum[0] = terms.fold(sum[0], |sum, (a, b)| sum + a[0] * b[0]);
            } else {
                terms.for_each(|(a, b)| fft::mul_add(sum, a, b));
            }
        }
    }
}

fn reals(integers: &[i64]) -> Secret<f64> {
    let mut reals = Secret::zeroed(integers.len());
    dispatch!(|_lanes| for (real, &x) in reals.iter_mut().zip(integers) {
        *real = x as f64;
    });
    reals
}

fn to_slots(mut vector: Secret<f64>, degree: usize) -> Secret<f64> {
    if degree == 1 {
        return vector.iter().flat_map(|&x| [x, 0.0]).collect();
    }
    vector.chunks_exact_mut(degree).for_each(fft::forward);
    vector
}

fn from_slots(mut vector: Secret<f64>, degree: usize) -> Secret<f64> {
    if degree == 1 {
        return vector.iter().step_by(2).copied().collect();
    }
    vector.chunks_exact_mut(degree).for_each(fft::inverse);
    vector
}
