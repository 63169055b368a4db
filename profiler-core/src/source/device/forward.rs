//! Macros that write the methods which a wrapper only passes on.

/// Each method calls the method of the same name on `self.inner`. `=> map` passes an argument through
/// `map`.
macro_rules! forward {
    ($($(#[$meta:meta])* fn $name:ident($($arg:ident: $ty:ty $(=> $map:expr)?),*) $(-> $ret:ty)?;)*) => {$(
        $(#[$meta])*
        #[inline]
        fn $name(&self, $($arg: $ty),*) $(-> $ret)? {
            self.inner.$name($($($map)?($arg)),*)
        }
    )*};
}

/// Like `forward!`, for a pass. `self.$how()` returns the real pass.
macro_rules! forward_to {
    ($how:ident: $($(#[$meta:meta])* fn $name:ident($($arg:ident: $ty:ty $(=> $map:expr)?),*);)*) => {$(
        $(#[$meta])*
        #[inline]
        fn $name(&mut self, $($arg: $ty),*) {
            self.$how().$name($($($map)?($arg)),*)
        }
    )*};
}

/// Like `forward_to!`, for the methods that draw. The expression after `=` describes the draws, and is
/// passed to `self.drawing`.
macro_rules! forward_draws {
    ($(fn $name:ident($($arg:ident: $ty:ty $(=> $map:expr)?),*) = $draws:expr;)*) => {$(
        fn $name(&mut self, $($arg: $ty),*) {
            self.drawing($draws).$name($($($map)?($arg)),*)
        }
    )*};
}

/// Implements `Debug`, which wgpu requires of each wrapper, by printing only the type's name.
macro_rules! debug_as_name {
    ($($ty:ident),*) => {$(
        impl std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(concat!("Watched", stringify!($ty))).finish_non_exhaustive()
            }
        }
    )*};
}

pub(super) use {debug_as_name, forward, forward_draws, forward_to};
