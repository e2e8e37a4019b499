//! Any text as a LIBSVM model, which must then predict or refuse.
#![no_main]

use etalon::kernel_learning::libsvm;
use etalon::{Classifier, Samples};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(x) = Samples::from_rows(&[0.0, 1.0, -2.0, 3.0, 1e9, 0.5], 3) else { return };
    if let Ok((model, names)) = libsvm::read_classifier(text, 3) {
        _ = (model.predict(x), libsvm::write_classifier(&model, &names));
    }
    if let Ok(model) = libsvm::read_regressor(text, 3) {
        _ = (model.predict(x), libsvm::write_regressor(&model));
    }
});
