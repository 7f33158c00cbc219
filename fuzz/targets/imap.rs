//! See [`peks_fuzz::imap`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| peks_fuzz::imap(input));
