mod coverage;
mod escape;
mod inline;
mod programs;
mod rules;
mod support;
