//! KeyGen: section 3.1 of Behnia, Ozmen and Yavuz, with another solver in steps 2 and 3.

use lattice_arith::Coins;
use lattice_arith::sample::WideGaussian;

use crate::basis::Basis;
use crate::keys::{Public, Secret};
use crate::params::{Params, QUALITY};
use crate::poly::{Poly, dot_adjoint, squared_norm, to_fft};
use crate::solve::solve_vartime;

/// Makes a key pair. Rejected draws say nothing of the key, but the solver's time depends on it.
pub(crate) fn keygen_vartime(params: &'static Params, coins: &mut Coins) -> (Public, Secret) {
    let gaussian = WideGaussian::new(params.key_sigma());
    let mut draws = Poly::zeroed(2 * params.n);
    let basis = loop {
        gaussian.fill(coins, &mut draws);
        let (f, g) = draws.split_at(params.n);
        // Sigma is at most 600, so these fit the 16 bits that the key file has for them.
        let [f, g] = [f, g].map(|a| Poly::from_iter(a.iter().map(|&c| i32::from(c as i16))));
        if is_promising_vartime(params, &f, &g)
            && let Some(big_f) = solve_vartime(&f, &g, params.q)
            && let Some(basis) = Basis::new(params, f, g, big_f)
        {
            break basis;
        }
    };
    let mut secret = Secret { basis, salt: Default::default(), seed: Default::default() };
    coins.fill(&mut *secret.salt);
    coins.fill(&mut *secret.seed);
    (secret.public(), secret)
}

/// Step 1, which spares the solver nearly all the draws that [`Basis::new`] would refuse.
fn is_promising_vartime(params: &Params, f: &[i32], g: &[i32]) -> bool {
    let q = f64::from(params.q);
    let bound = QUALITY * QUALITY * q;
    let norm = squared_norm(f) + squared_norm(g);
    // `Basis::new` says why the norm must be odd.
    if norm.is_multiple_of(2) || norm as f64 > bound {
        return false;
    }
    // The second Gram-Schmidt vector is q (f*, g*) / (f f* + g g*). By Parseval, its squared norm
    // is the mean of q^2 / (f f* + g g*) over the roots.
    let f = to_fft(f);
    let g = to_fft(g);
    let gram = dot_adjoint([&f, &g], [&f, &g]);
    let values = &gram[..params.n / 2];
    values.iter().map(|value| q * q / value).sum::<f64>() / values.len() as f64 <= bound
}
