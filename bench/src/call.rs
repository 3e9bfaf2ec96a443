/// Calls the C function `$name` of `$library`, whose parameter types are those of the arguments.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*) -> $result:ty) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *ADDRESS.get_or_init(|| *$library.get::<usize>(stringify!($name)).unwrap());
        std::mem::transmute::<usize, unsafe extern "C" fn($(call!(@infer $argument)),*) -> $result>(address)($($argument),*)
    }};
    (@infer $argument:expr) => { _ };
}
