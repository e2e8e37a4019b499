//! One module per command.

pub(crate) mod adapt;
pub(crate) mod audit;
pub(crate) mod evaluate;
pub(crate) mod fit;
pub(crate) mod info;
pub(crate) mod predict;
pub(crate) mod separate;
