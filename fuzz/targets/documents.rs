//! See [`peks_fuzz::documents`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| peks_fuzz::documents(input));
