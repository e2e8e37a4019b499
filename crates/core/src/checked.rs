//! Deserialising that cannot yield a broken value.

/// Makes deserialising a type run its `fn check(&self) -> Result<(), impl Display>`.
///
/// The type derives both serde traits with `#[serde(remote = "Self")]`, which turns the derived
/// code into inherent functions; this macro wraps those. It expands to nothing unless the calling
/// crate's `serde` feature is on, or `always` stands before the type.
#[doc(hidden)]
#[macro_export]
macro_rules! checked_serde {
    (always $type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> ::std::result::Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> ::std::result::Result<Self, D::Error> {
                let value = Self::deserialize(deserializer)?;
                value.check().map_err(serde::de::Error::custom)?;
                Ok(value)
            }
        }
    };
    ($type:ty) => {
        #[cfg(feature = "serde")]
        $crate::checked_serde!(always $type);
    };
}
