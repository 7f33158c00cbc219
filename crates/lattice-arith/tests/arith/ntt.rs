use lattice_arith::stats::on_every_backend;
use lattice_arith::{Ring, WideRing};

use crate::values;

fn evaluate(coefficients: &[u64], x: u64, q: u64) -> u64 {
    let step = |sum, &c: &u64| (sum * u128::from(x) + u128::from(c)) % u128::from(q);
    coefficients.iter().rev().fold(0, step) as u64
}

fn schoolbook(a: &[u64], b: &[u64], q: u64) -> Vec<u64> {
    let n = a.len();
    let q = i128::from(q);
    let term = |k: usize, i: usize| {
        let product = i128::from(a[i]) * i128::from(b[(n + k - i) % n]) % q;
        if i > k { -product } else { product }
    };
    (0..n).map(|k| (0..n).map(|i| term(k, i)).sum::<i128>().rem_euclid(q) as u64).collect()
}

macro_rules! ring_tests {
    ($module:ident, $ring:ident, $word:ty, $primes:expr) => {
        mod $module {
            use super::*;

            fn words(values: &[u64]) -> Vec<$word> {
                values.iter().map(|&x| x as $word).collect()
            }

            fn rings(max_degree: usize) -> impl Iterator<Item = ($ring, usize, u64)> {
                $primes.into_iter().flat_map(move |q: u64| {
                    (1..(q - 1).trailing_zeros())
                        .map(|log| 1 << log)
                        .filter(move |&n| n <= max_degree)
                        .map(move |n| ($ring::with_any_root(n, q as $word), n, q))
                })
            }

            #[test]
            fn entry_k_is_the_value_at_psi_to_2k_plus_1() {
                for (ring, n, q) in rings(8192) {
                    for input in [values(1, n, q.into()), vec![q - 1; n]] {
                        let output = on_every_backend(|| {
                            let mut a = words(&input);
                            ring.forward(&mut a);
                            let output = a.clone();
                            ring.inverse(&mut a);
                            assert_eq!(a, words(&input), "{ring:?}");
                            output
                        });
                        for k in (0..n).step_by((n / 32) | 1) {
                            let x = ring.modulus().pow_vartime(ring.psi(), 2 * k as $word + 1);
                            assert_eq!(output[k], evaluate(&input, x as _, q) as $word, "{ring:?}");
                        }
                    }
                }
            }

            #[test]
            fn products_equal_schoolbook() {
                for (ring, n, q) in rings(512) {
                    let a = values(2, n, q.into());
                    let b = values(3, n, q.into());
                    let product = on_every_backend(|| {
                        let mut a = words(&a);
                        let mut b = words(&b);
                        ring.forward(&mut a);
                        ring.forward(&mut b);
                        ring.modulus().mul(&mut a, &b);
                        ring.inverse(&mut a);
                        a
                    });
                    assert_eq!(product, words(&schoolbook(&a, &b, q)), "{ring:?}");
                }
            }

            #[test]
            #[should_panic = "psi^n must be -1"]
            fn a_wrong_root_is_refused() {
                $ring::new(512, 12289, 7);
            }
        }
    };
}

ring_tests!(narrow, Ring, u32, [12289, 8383489, 134215681, 1073692673, 1073479681]);
ring_tests!(wide, WideRing, u64, [5931649, 35184372103169, (1 << 62) - 65535]);
