//! Fast Fourier sampling: Ducas and Prest, "Fast Fourier Orthogonalization", as Falcon uses it.
//!
//! The Gram matrix of two rows factors as L D L*, where L has one entry l below a diagonal of ones.
//! Each of the two entries of D splits into the Gram matrix of two rows of half the degree, down to
//! degree 2, where it is a real number: the squared length of two Gram-Schmidt vectors.
//!
//! **This file is part of the key format.** A keyword must get the same trapdoor for ever, so the
//! order of the floating-point operations and of the draws must not change.

use alloc::vec::Vec;

use lattice_arith::sample::{Draws, SamplerZ, Width};
use lattice_arith::{Coins, ct, fft};
use zeroize::Zeroizing;

use crate::params::{Params, SIGMA_MAX, SIGMA_MIN};
use crate::poly::{Poly, constant};

static SAMPLER_Z: SamplerZ = SamplerZ::new(SIGMA_MIN, SIGMA_MAX);

/// The factors, flattened in the order that sampling meets them: a node, then the subtree of its
/// second row, then that of its first. All polynomials are in the FFT domain.
pub(crate) struct Tree {
    /// The l of each node.
    nodes: Poly<f64>,
    /// The Gaussian of each leaf.
    leaves: Zeroizing<Vec<Width>>,
}

impl Tree {
    /// Factors the Gram matrix of an NTRU basis with rows b0 and b1, given <b0, b0> and <b1, b0>.
    ///
    /// Fails if a leaf lies outside the range of the integer sampler, that is if the basis is too
    /// long. Its time reveals no more than that.
    pub(crate) fn new(params: &Params, gram00: &[f64], gram10: Poly<f64>) -> Option<Self> {
        let n = params.n;
        let mut nodes = Poly::zeroed(n * n.ilog2() as usize);
        // The N leaves go in the real parts of a polynomial, to take their roots in vectors.
        let mut lengths = Poly::zeroed(2 * n);

        let mut l = gram10;
        fft::div_real(&mut l, gram00);
        // The determinant is q^2, which gives the second entry of D with no cancellation.
        let mut d11 = constant(n, f64::from(params.q) * f64::from(params.q));
        fft::div_real(&mut d11, gram00);
        let mut builder = Builder { nodes: &mut nodes, lengths: &mut lengths };
        builder.node(&l, gram00, &d11, &mut Poly::zeroed(4 * n));

        // A leaf's sigma is the trapdoor's, divided by its Gram-Schmidt length.
        fft::sqrt_real(&mut lengths);
        let mut sigmas = constant(2 * n, params.trapdoor_sigma());
        fft::div_real(&mut sigmas, &lengths);
        let sigmas = &sigmas[..n];
        #[expect(clippy::manual_range_contains, reason = "`contains` may branch")]
        let short = sigmas.iter().fold(true, |all, &s| all & (s >= SIGMA_MIN) & (s <= SIGMA_MAX));
        // Declassified: the caller reports whether the key is valid.
        ct::declassify(short).then(|| {
            let leaves = Zeroizing::new(sigmas.iter().map(|&s| SAMPLER_Z.width(s)).collect());
            Self { nodes, leaves }
        })
    }

    /// Replaces the coordinates (t0, t1) of a point with those of a lattice point drawn around it.
    pub(crate) fn sample(&self, t0: &mut [f64], t1: &mut [f64], coins: &mut Coins) {
        let draws = SAMPLER_Z.draws(coins);
        let mut walk = Walk { nodes: &self.nodes, leaves: &self.leaves, draws };
        walk.node(t0, t1, &mut Poly::zeroed(4 * t0.len()));
    }
}

/// The parts of a tree that are still to be filled in.
struct Builder<'a> {
    nodes: &'a mut [f64],
    /// The squared Gram-Schmidt length at each leaf.
    lengths: &'a mut [f64],
}

impl Builder<'_> {
    fn node(&mut self, l: &[f64], d00: &[f64], d11: &[f64], scratch: &mut [f64]) {
        take(&mut self.nodes, l.len()).copy_from_slice(l);
        self.subtree(d11, scratch);
        self.subtree(d00, scratch);
    }

    /// Splits d into the Gram matrix [[d0, d1], [d1*, d0]], and factors that.
    fn subtree(&mut self, d: &[f64], mut scratch: &mut [f64]) {
        if let [length, _] = d {
            take(&mut self.lengths, 1)[0] = *length;
            return;
        }
        let [d0, d1, l, d11] = core::array::from_fn(|_| take(&mut scratch, d.len() / 2));
        fft::split(d, d0, d1);
        // l = d1* / d0, and d11 = d0 - l d1.
        l.copy_from_slice(d1);
        fft::adjoint(l);
        fft::div_real(l, d0);
        d11.copy_from_slice(d0);
        fft::mul_sub(d11, l, d1);
        self.node(l, d0, d11, scratch);
    }
}

/// The parts of a tree that sampling has still to meet.
struct Walk<'a> {
    nodes: &'a [f64],
    leaves: &'a [Width],
    draws: Draws<'a>,
}

impl Walk<'_> {
    /// Draws the second coordinate, then the first around a centre corrected for that choice.
    fn node(&mut self, t0: &mut [f64], t1: &mut [f64], mut scratch: &mut [f64]) {
        let l = self.nodes.split_off(..t0.len()).expect("the tree has this node");
        let error = take(&mut scratch, t1.len());
        error.copy_from_slice(t1);
        self.subtree(t1, scratch);
        fft::sub(error, t1);
        fft::mul_add(t0, error, l);
        self.subtree(t0, scratch);
    }

    fn subtree(&mut self, t: &mut [f64], mut scratch: &mut [f64]) {
        // At degree 2 the FFT of a polynomial is its two coefficients.
        if let [t0, t1] = t {
            let width = *self.leaves.split_off_first().expect("the tree has this leaf");
            *t1 = self.draws.sample(*t1, width);
            *t0 = self.draws.sample(*t0, width);
            return;
        }
        let (t0, t1) = take(&mut scratch, t.len()).split_at_mut(t.len() / 2);
        fft::split(t, t0, t1);
        self.node(t0, t1, scratch);
        fft::merge(t, t0, t1);
    }
}

/// Cuts the first `len` values off a buffer.
fn take<'a>(buffer: &mut &'a mut [f64], len: usize) -> &'a mut [f64] {
    buffer.split_off_mut(..len).expect("the buffer was sized for the whole tree")
}
