//! See [`peks_fuzz::signed`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| peks_fuzz::signed(input));
