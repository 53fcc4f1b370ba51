import subprocess


def test_prints_a_line_for_a_line_in_the_order_given(covec, tmp_path, shrink):
    shrink(4, 99, 2)
    (tmp_path / "b.txt").write_text("To New York, then!\n\n...\nHome")
    (tmp_path / "a.csv").write_text("id,body\n1,Again\n")
    (tmp_path / "phrases").write_text("New York\n")
    options = ["--keep-case", "--phrases", tmp_path / "phrases", "--text-column", "body"]
    result = covec("tokenize", tmp_path / "b.txt", tmp_path / "a.csv", *options)
    assert (result.returncode, result.stdout) == (0, "To New_York then\n\n\nHome\nAgain\n")


def test_reports_what_it_left_out(covec, tmp_path):
    (tmp_path / "c.jsonl").write_text(f'"a {"x" * 300}"\nnull\nnull\n["b\\nc"]\n')
    result = covec("tokenize", tmp_path / "c.jsonl")
    assert result.stdout == "a\nb\\nc\n"
    assert result.stderr == "Dropped 1 token longer than 256 characters\nSkipped 2 null rows\n"


def test_a_mistake_is_one_line(covec, tmp_path):
    (tmp_path / "c.txt").write_bytes(b"caf\xe9 noir")
    result = covec("tokenize", tmp_path / "c.txt")
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1 and "--encoding" in result.stderr


def test_reads_standard_input(covec_command):
    command = [*covec_command, "tokenize", "-", "--encoding", "cp1252"]
    result = subprocess.run(command, input=b"Caf\xe9 noir", capture_output=True, check=True)
    assert result.stdout == "café noir\n".encode()


def test_takes_the_options_of_a_table(covec, tmp_path):
    (tmp_path / "c.dat").write_text("1::It is red::Mug\n2::NA::Cup\n3::Flat::-\n")
    table = ["--header", "id,body,title", "--delimiter", "::", "--null", "NA", "--null", "-"]
    columns = ["--text-column", "title", "--text-column", "2"]
    result = covec("tokenize", tmp_path / "c.dat", *table, *columns)
    assert (result.stdout, result.stderr) == ("mug\nit is red\ncup\nflat\n", "")
