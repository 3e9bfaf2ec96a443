//! Stand-ins for the declaring macros of `offload-support`, which also compare each declaration
//! with the item of the same name in `crate::reference`.
//!
//! A test names its own crate `offload_support`, and then includes a plugin's declarations.
//! An item that the reference lacks does not compile.

#[doc(hidden)]
#[macro_export]
macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        #[test]
        #[allow(clippy::unnecessary_cast)]
        fn constants_match_the_reference() {
            $(assert_eq!($value, $crate::reference::$name as u32, stringify!($name));)*
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty $(, + $unused:ident: $unused_type:ty)?;)* })*) => {
        $(
            #[repr(C)]
            pub struct $name { $($field: $type, $($unused: $unused_type,)?)* }
        )*

        #[test]
        fn structs_match_the_reference() {
            use std::mem::offset_of;
            use $crate::compare::{field_type, plain_type};
            $(
                let name = stringify!($name);
                assert_eq!(size_of::<$name>(), size_of::<$crate::reference::$name>(), "{name}");
                assert_eq!(align_of::<$name>(), align_of::<$crate::reference::$name>(), "{name}");
                $(
                    let ours = (offset_of!($name, $field), plain_type::<$type>());
                    let theirs = (
                        offset_of!($crate::reference::$name, $field),
                        field_type(|whole: &$crate::reference::$name| &whole.$field),
                    );
                    assert_eq!(ours, theirs, "{name}::{}", stringify!($field));
                )*
            )*
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! function_table {
    (
        $(#[$attribute:meta])*
        pub struct $table:ident;
        $($need:ident { $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)* })*
    ) => {
        mod $table {
            use super::*;

            #[test]
            fn signatures_match_the_reference() {
                use $crate::compare::{field_type, plain_type};
                $($(
                    let theirs: $crate::reference_function!($($crate::inferred!($argument)),*) =
                        $crate::reference::$name;
                    let ours = plain_type::<unsafe fn($($type),*) -> $result>();
                    assert_eq!(ours, field_type(|&()| &theirs), stringify!($name));
                )*)*
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! inferred {
    ($argument:ident) => {
        _
    };
}

/// The plain name of the type that `_select` returns a reference to.
pub fn field_type<'a, Whole: 'a, Field: 'a>(
    _select: impl FnOnce(&'a Whole) -> &'a Field,
) -> String {
    plain_type::<Field>()
}

/// The name of `T`, without what makes no difference to C: paths, the choice between a reference
/// and a pointer, `Option` around a function, and an enum in the place of its integer.
pub fn plain_type<T>() -> String {
    let name = std::any::type_name::<T>()
        .replace("&'_ ", "&")
        .replace("&mut ", "*mut ")
        .replace('&', "*const ")
        .replace("extern \"C\" ", "")
        .replace("core::option::Option<", "")
        .replace("->", "returns")
        .replace('>', "");
    let is_in_word = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let mut plain = String::new();
    for piece in name.split_inclusive(|character| !is_in_word(character)) {
        let path = piece.trim_end_matches(|character| !is_in_word(character));
        let word = path.rsplit("::").next().unwrap();
        plain.push_str(match word {
            _ if word.ends_with("_enum") => "u32",
            // cudarc binds the newer functions for kernel nodes, which take a longer struct.
            _ if word.starts_with("CUDA_KERNEL_NODE_PARAMS") => "CUDA_KERNEL_NODE_PARAMS",
            _ => word.trim_end_matches("_st").trim_end_matches("_union"),
        });
        plain.push_str(&piece[path.len()..]);
    }
    plain
}

#[test]
fn plain_names_keep_the_differences_that_matter() {
    assert_eq!(plain_type::<&mut i32>(), plain_type::<*mut i32>());
    assert_ne!(plain_type::<&i32>(), plain_type::<*mut i32>());
    assert_ne!(plain_type::<fn(u32, u64)>(), plain_type::<fn(u64, u32)>());
}
