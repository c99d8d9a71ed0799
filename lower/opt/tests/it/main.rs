mod escape;
mod inline;
mod passes;
mod programs;
mod rules;
mod support;
