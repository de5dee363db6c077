"""What a study says of its data."""

from tests.popgen.builders import TWO, coalescent, write_vcf


def test_a_warning_is_logged_once_although_the_models_read_the_data_separately(tmp_path, caplog):
    records = [f"{i} 1 A C . . 0/1 0/0 1/1 0/1" for i in range(5)]
    data = write_vcf(tmp_path, records)
    (tmp_path / "map.txt").write_text("a1 a\na2 a\nb1 b\nb2 b\nlost b\n")
    for time in (0, 5, 0):
        coalescent(samples={"a": {}, "b": {"time": time}}, data=data, **TWO).announce()
    assert caplog.text.count("(lost)") == 1
