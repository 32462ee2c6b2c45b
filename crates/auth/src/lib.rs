//! Who is calling, and sealed values.
