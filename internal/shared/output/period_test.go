package output

import "testing"

func TestSeriesNamesArePeriods(t *testing.T) {
	s, err := NewSeries(t.TempDir()+"/a-20270102T030405Z-%p", 7, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	first, part := PeriodOf(s.Path()), PeriodOf(s.Part())
	if err := finish(s, nil); err != nil {
		t.Fatal(err)
	}
	second := PeriodOf(s.Path())
	if first.Number != 1 || first.Unfinished || !part.Unfinished || second.Number != 2 || second.Recording != first.Recording || IsPeriod("profile-20270102-030405.pb.gz") {
		t.Errorf("the names say %+v, %+v and %+v", first, part, second)
	}
}
