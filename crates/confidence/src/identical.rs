//! Finding rows whose features are all equal.

use std::hash::{Hash, Hasher};

use etalon_core::Samples;

/// One row, as a key that equals another row's when their values do.
pub(crate) struct RowKey<'a>(Samples<'a>);

impl<'a> RowKey<'a> {
    pub(crate) fn new(x: Samples<'a>, row: usize) -> Self {
        Self(x.slice(row..row + 1))
    }
}

impl PartialEq for RowKey<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

// Samples hold no NaN.
impl Eq for RowKey<'_> {}

impl Hash for RowKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding 0 turns -0 into the 0 that it equals.
        self.0.values(&mut Vec::new()).iter().for_each(|v| state.write_u64((v + 0.0).to_bits()));
    }
}
