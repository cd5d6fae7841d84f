#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| shardlens::fuzz::annotations(input));
