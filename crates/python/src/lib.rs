//! The native module of tensorlift's Python package.
