mod graph;
mod rules;
mod text;
