//! tensorlift as a C library.
