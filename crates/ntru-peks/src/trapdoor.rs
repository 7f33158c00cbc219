//! Trapdoor: the t of a short (s, t) with s + h t = H(w).
//!
//! Two preimages of one target differ by a short lattice vector, which would help to recover the
//! key. So the coins derive from the key and the keyword, and a keyword has one trapdoor for ever.

use alloc::vec::Vec;

use lattice_arith::scan::Window;
use lattice_arith::{Coins, ct, hash, pack};
use peks_core::{DecodeError, Keyword, TrapdoorError};

use crate::keys::{Secret, Seed, Target, decode_error};
use crate::params::Params;
use crate::poly::{Poly, equal, squared_norm};

/// Fewer than one draw in 2^17 is too long, so this many in a row mean a fault.
const MAX_DRAWS: usize = 16;

/// A trapdoor's polynomial, with the form in which a scan multiplies by it.
#[derive(Clone)]
pub(crate) struct Preimage {
    pub(crate) params: &'static Params,
    pub(crate) t: Poly<i32>,
    pub(crate) window: Window,
}

impl Preimage {
    pub(crate) fn sample(key: &Secret, keyword: &Keyword) -> Result<Self, TrapdoorError> {
        let params = key.basis.params;
        let target = Target::new(params, &key.salt, keyword);
        let seed = Seed::new(hash::keyed(&*key.seed, "ntru-peks v1 trapdoor coins", &[&*target.0]));
        let mut coins = Coins::new(&seed);
        let target = target.expand(params);

        for _ in 0..MAX_DRAWS {
            let [s, t] = key.basis.sample_preimage(&target, &mut coins);
            let t_ntt = params.ntt(&t);
            // Floating point made (s, t), so check in exact arithmetic that s = H(w) - h t.
            let mut exact_s = target.clone();
            params.modulus().sub(&mut exact_s, &params.product(&key.basis.h, &t_ntt));
            // Declassified: false only after a fault, which is reported. Drawing again instead would
            // release a trapdoor other than the one that a sound machine makes.
            if !ct::declassify(equal(&s, &params.centred(exact_s))) {
                break;
            }
            // Declassified: a draw's length has the same distribution for every key and keyword, and
            // a draw that is too long is thrown away.
            let norm = squared_norm(&s).wrapping_add(squared_norm(&t));
            if ct::declassify((norm <= params.norm_bound().into()) & fits(&t, params.trapdoor_bits))
            {
                return Ok(Self { params, t, window: Window::new(params.ring(), &t_ntt) });
            }
        }
        Err(TrapdoorError)
    }

    pub(crate) const fn encoded_len(params: &Params) -> usize {
        params.packed_len(params.trapdoor_bits)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        pack::pack_i32(&self.t, self.params.trapdoor_bits, out);
    }

    pub(crate) fn decode(params: &'static Params, bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut t = Poly::zeroed(params.n);
        pack::unpack_i32(bytes, params.trapdoor_bits, &mut t).map_err(decode_error)?;
        // Declassified: the caller reports whether the trapdoor is valid.
        if ct::declassify(squared_norm(&t) > params.norm_bound().into()) {
            return Err(DecodeError::Range);
        }
        Ok(Self { params, window: Window::new(params.ring(), &params.ntt(&t)), t })
    }
}

/// Whether every value is a signed integer of that many bits.
fn fits(values: &[i32], bits: u32) -> bool {
    // Adding half the range moves a value that fits into [0, 2^bits).
    values.iter().fold(0, |high, value| high | value.wrapping_add(1 << (bits - 1)) >> bits) == 0
}

#[cfg(test)]
mod tests {
    use lattice_arith::stats;

    use super::*;
    use crate::params::NTRU_512;
    use crate::testing::{all_keys, assert_near, keys, keyword, schoolbook};

    #[test]
    fn a_trapdoor_is_half_of_a_gaussian_preimage_of_its_keyword() {
        for (public, secret) in all_keys() {
            let params = public.params;
            let q = i64::from(public.params.q);
            let h = params.centred(public.h.clone());
            let mut all_s = Vec::new();
            let mut all_t = Vec::new();
            for word in (0..32_768 / params.n).map(keyword) {
                let t = Preimage::sample(secret, &word).unwrap().t;
                let target = params.centred(public.target(&word).expand(params));
                for (&target, product) in target.iter().zip(schoolbook(&h, &t)) {
                    all_s
                        .push(((i64::from(target) - product + q / 2).rem_euclid(q) - q / 2) as f64);
                }
                all_t.extend(t.iter().map(|&c| f64::from(c)));
            }
            for values in [all_s, all_t] {
                let sigma = params.trapdoor_sigma();
                let kurtosis = stats::mean(values.iter().map(|value| (value / sigma).powi(4)));
                assert_near(kurtosis, 3.0, 0.08);
                assert_near(stats::sigma(values), sigma, 0.016);
            }
        }
    }

    #[test]
    fn the_coins_depend_on_the_secret_seed() {
        let mut bytes = Vec::new();
        let key = &keys(&NTRU_512).1;
        key.encode(&mut bytes);
        let mut reseeded = Secret::decode(&NTRU_512, &bytes).unwrap();
        reseeded.seed[0] ^= 1;
        let t = |key| Preimage::sample(key, &keyword(0)).unwrap().t;
        assert_ne!(*t(key), *t(&reseeded));
    }

    #[test]
    fn a_fault_withholds_the_trapdoor() {
        let mut bytes = Vec::new();
        keys(&NTRU_512).1.encode(&mut bytes);
        let mut faulty = Secret::decode(&NTRU_512, &bytes).unwrap();
        faulty.basis.h[7] ^= 1;
        assert_eq!(Preimage::sample(&faulty, &keyword(0)).err(), Some(TrapdoorError));
    }

    #[test]
    fn fits_knows_both_ends_of_the_range() {
        assert!(fits(&[-128, 0, 127], 8));
        for outside in [-129, 128, i32::MIN, i32::MAX] {
            assert!(!fits(&[0, outside], 8));
        }
    }
}
