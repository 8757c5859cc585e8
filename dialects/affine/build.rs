fn main() {
    terrace_grammar::build("src/affine.lalrpop");
}
