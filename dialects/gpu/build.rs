fn main() {
    terrace_grammar::build("src/gpu.lalrpop");
}
