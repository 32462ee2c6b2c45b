fn main() -> std::io::Result<()> {
    testkit::mock::pipe::main()
}
