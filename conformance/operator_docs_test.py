from operator_docs import PAGE, generate


def test_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == generate(), "run conformance/operator_docs.py"
