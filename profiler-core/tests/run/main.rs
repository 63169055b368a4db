//! `cargo gpu-profile run`, `test` and `bench`, on the programs in `programs/`. `.ci/no-edit` runs this.

mod building;
mod running;
mod workspace;
