use lattice_arith::stats::on_every_backend;
use lattice_arith::{Modulus, WideModulus};

use crate::{coins, values};

const LENGTHS: [usize; 6] = [0, 1, 7, 16, 33, 1000];

macro_rules! modulus_tests {
    ($module:ident, $modulus:ident, $word:ty, $signed:ty, $primes:expr, $others:expr) => {
        mod $module {
            use super::*;

            fn words(seed: u8, len: usize, bound: i128) -> Vec<$word> {
                values(seed, len, bound as u128).into_iter().map(|x| x as $word).collect()
            }

            fn cases(moduli: &[$word]) -> impl Iterator<Item = ($modulus, i128, usize)> {
                moduli.iter().flat_map(|&q| LENGTHS.map(|len| ($modulus::new(q), q.into(), len)))
            }

            fn all_cases() -> impl Iterator<Item = ($modulus, i128, usize)> {
                cases(&$primes).chain(cases(&$others))
            }

            fn check(
                q: i128,
                (a, b): (&[$word], &[$word]),
                fast: impl Fn(&mut [$word]),
                obvious: impl Fn(i128, i128) -> i128,
            ) {
                let result = on_every_backend(|| {
                    let mut a = a.to_vec();
                    fast(&mut a);
                    a
                });
                for ((&a, &b), result) in a.iter().zip(b).zip(result) {
                    let expected = obvious(a.into(), b.into()).rem_euclid(q);
                    assert_eq!(i128::from(result), expected, "{a} and {b} modulo {q}");
                }
            }

            #[test]
            fn operations_equal_integer_arithmetic() {
                for (m, q, len) in all_cases() {
                    let a = &*words(1, len, q);
                    let b = &*words(2, len, q);
                    check(q, (a, b), |a| m.add(a, b), |a, b| a + b);
                    check(q, (a, b), |a| m.sub(a, b), |a, b| a - b);
                    check(q, (a, b), |a| m.add_signed(a, b, false), |a, b| a + b);
                    check(q, (a, b), |a| m.add_signed(a, b, true), |a, b| a - b);
                    check(q, (a, b), |a| m.neg(a), |a, _| -a);
                    check(q, (a, b), |a| m.mul(a, b), |a, b| a * b);
                    check(q, (a, b), |a| m.mul_add(a, b, b), |a, b| a + b * b);
                    check(q, (a, b), |a| m.scale(a, m.q() / 3), |a, _| a * (q / 3));
                    for bits in [0, m.bits().min(9) - 1, m.bits() - 1] {
                        check(q, (a, b), |a| m.quantize(a, bits), |a, _| (a << bits) / q);
                    }
                    let terms = a.iter().zip(b).map(|(&a, &b)| i128::from(a) * i128::from(b) % q);
                    assert_eq!(
                        i128::from(on_every_backend(|| m.dot(a, b))),
                        terms.sum::<i128>() % q
                    );
                }
            }

            #[test]
            fn any_word_is_reduced_lifted_and_centred() {
                for (m, q, len) in all_cases() {
                    let mut any = words(3, len, 1 << <$word>::BITS);
                    any.extend([
                        m.q() / 2,
                        m.q() / 2 + 1,
                        <$signed>::MAX as _,
                        <$signed>::MIN as _,
                    ]);
                    let signed: Vec<_> = any.iter().map(|x| x.cast_signed()).collect();
                    check(q, (&any, &any), |a| m.reduce(a), |a, _| a);
                    check(q, (&any, &any), |a| m.lift(&signed, a), |a, _| (a as $signed).into());

                    m.reduce(&mut any);
                    let centred = on_every_backend(|| {
                        let mut centred = signed.clone();
                        m.centre(&any, &mut centred);
                        centred
                    });
                    for (a, c) in any.into_iter().map(i128::from).zip(centred) {
                        assert_eq!(i128::from(c), if 2 * a >= q { a - q } else { a });
                    }
                }
            }

            #[test]
            fn inversion_skips_and_reports_zeros() {
                for (m, q, len) in cases(&$primes) {
                    let with_zeros = words(4, len, q);
                    let units = with_zeros.iter().map(|&x| x.max(1)).collect();
                    for a in [with_zeros, units] {
                        let invert_and_multiply = |inverse: &mut [$word]| {
                            assert_eq!(m.invert(inverse), !a.contains(&0));
                            assert!(a.iter().zip(&*inverse).all(|(&a, &b)| (a == 0) == (b == 0)));
                            m.mul(inverse, &a);
                        };
                        check(q, (&a, &a), invert_and_multiply, |a, _| a.min(1));
                    }
                }
            }

            #[test]
            fn one_word_out_of_range_is_noticed_anywhere() {
                for (m, q, _) in all_cases().filter(|case| case.2 == 0) {
                    let good = words(5, 37, q);
                    assert!(on_every_backend(|| m.contains(&good)));
                    for i in 0..good.len() {
                        let mut bad = good.clone();
                        bad[i] = [m.q(), <$word>::MAX, <$signed>::MIN as _][i % 3];
                        assert!(!on_every_backend(|| m.contains(&bad)));
                    }
                }
            }

            #[test]
            fn uniform_residues_are_the_stream_without_its_large_words() {
                for (m, _, len) in all_cases() {
                    let mut stream = vec![0 as $word; 3 * len + 64];
                    coins(6).fill(bytemuck::cast_slice_mut(&mut stream));
                    let masked = stream.into_iter().map(|x| x % m.q().next_power_of_two());
                    let expected: Vec<_> = masked.filter(|&x| x < m.q()).take(len).collect();
                    let mut drawn = vec![0; len];
                    m.uniform_vartime(&mut coins(6), &mut drawn);
                    assert_eq!(drawn, expected);
                }
            }
        }
    };
}

modulus_tests!(
    narrow,
    Modulus,
    u32,
    i32,
    [2, 3, 12289, 536870923, 1073692673],
    [393216, 1 << 20, (1 << 30) - 1]
);
modulus_tests!(
    wide,
    WideModulus,
    u64,
    i64,
    [3, 3037001729, (1 << 62) - 65535],
    [1 << 61, (1 << 61) + 1, (1 << 62) - 1]
);
