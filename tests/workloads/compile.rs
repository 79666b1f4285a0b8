// SPDX-License-Identifier: GPL-2.0-only
// Gives rustc a few seconds of generic code to compile.
use std::collections::{BTreeMap, HashMap};

macro_rules! tally {
    ($($key:ty),*) => {$({
        let mut keys: Vec<$key> = std::env::args().filter_map(|word| word.parse().ok()).collect();
        keys.sort();
        let sorted: BTreeMap<_, _> = keys.iter().cloned().zip(0..).collect();
        let hashed: HashMap<_, _> = keys.into_iter().zip(0..).collect();
        println!("{:?} {:?}", sorted, hashed);
    })*};
}

fn main() {
    tally!(u8, i32, u64, char, String);
}
