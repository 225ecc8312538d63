import pickle

import pytest

from scrapy_forager.model.reasons import Code, Reason, read_reason

CASES = {
    "a bare code": ("fetched", Code.FETCHED, ""),
    "colons in the particulars": ("kept: gave dns: Error", Code.KEPT, "gave dns: Error"),
    "a status": ("http-599", Code.http(599), ""),
    "a code that is no longer given": ("retired: long ago", "retired", "long ago"),
    "none": ("", Code.NONE, ""),
}


@pytest.mark.parametrize(("text", "code", "particulars"), CASES.values(), ids=CASES)
def test_a_stored_reason_reads_back(text, code, particulars):
    reason = pickle.loads(pickle.dumps(read_reason(text)))
    assert (reason, reason.code, reason.particulars) == (text, code, particulars)
    assert Reason(reason.code, particulars) == text
