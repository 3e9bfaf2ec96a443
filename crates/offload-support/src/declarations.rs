//! Macros that declare a driver's C interface, and call it.
//!
//! A test can define macros of the same names and include the same declarations, to compare each
//! of them with a reference.

/// Declares a table of functions that are looked up at run time.
///
/// Each `required` function becomes a field with its pointer, and each `optional` one a field
/// with an `Option` of it.
#[macro_export]
macro_rules! function_table {
    (
        $(#[$attribute:meta])*
        pub struct $table:ident;
        required { $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)* }
        optional { $(fn $newer:ident($($newer_argument:ident: $newer_type:ty),*) -> $newer_result:ty;)* }
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        #[non_exhaustive]
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument: $type),*) -> $result,)*
            $(pub $newer: Option<unsafe extern "C" fn($($newer_argument: $newer_type),*) -> $newer_result>,)*
        }

        impl $table {
            /// Looks up every function, or names the first required one that is missing.
            ///
            /// # Safety
            /// Each address that `symbol` returns is that of a function with the declared
            /// signature, and stays valid while the table is in use.
            #[allow(clippy::missing_transmute_annotations)]
            pub unsafe fn find(
                symbol: impl Fn(&str) -> Option<::std::ptr::NonNull<::std::ffi::c_void>>,
            ) -> ::std::result::Result<Self, &'static str> {
                use ::std::mem::transmute;
                // SAFETY: the caller vouches for the signatures.
                unsafe {
                    Ok(Self {
                        $($name: transmute(symbol(stringify!($name)).ok_or(stringify!($name))?),)*
                        $($newer: symbol(stringify!($newer)).map(|address| transmute(address)),)*
                    })
                }
            }

            /// Every function's name, with the sizes of its result and its arguments.
            #[doc(hidden)]
            #[allow(dead_code)]
            pub const SIZES: &[(&str, &[usize])] = &[
                $((stringify!($name), &[size_of::<$result>(), $(size_of::<$type>()),*]),)*
                $((stringify!($newer), &[size_of::<$newer_result>(), $(size_of::<$newer_type>()),*]),)*
            ];
        }
    };
}

/// Calls a function of a [`function_table!`], and turns its status into a `Result`.
///
/// `$driver` dereferences to the table, and has a method `check(name, status)`. A `?` after the
/// name marks an optional function, whose absence gives the error of the method `absent(name)`.
/// The caller supplies the `unsafe` block.
#[macro_export]
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
    ($driver:expr, $name:ident?($($argument:expr),* $(,)?)) => {
        match $driver.$name {
            Some(function) => $driver.check(stringify!($name), function($($argument),*)),
            None => Err($driver.absent(stringify!($name))),
        }
    };
}

/// Declares C's constants, and the values of its enums, as `u32`s.
#[macro_export]
macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        $(pub const $name: u32 = $value;)*
    };
}

/// Declares C's structs. A field may be followed by `, + name: [u8; N]`, which stands for a run of
/// fields that we never read.
#[macro_export]
macro_rules! structs {
    ($($name:ident {
        $($field:ident: $type:ty $(, + $unused:ident: $unused_type:ty)?;)*
    })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(pub $field: $type, $($unused: $unused_type,)?)*
        }
    )*};
}
