package capture

import (
	"sync"
	"testing"
	"time"

	"jprof/internal/unwind/sample"
)

// counting expects each slot's weights to be 1, 2, 3 and so on, apart from those that found the ring full.
type counting struct {
	t            *testing.T
	last         map[int]int64
	samples, sum int64
}

func (*counting) NextRound()                              {}
func (*counting) Thread(int, string, string)              {}
func (*counting) Clock(int, time.Duration, sample.Moment) {}

func (c *counting) Sample(s *sample.Record) {
	if s.Weight <= c.last[s.Slot] || s.Marker == "" {
		c.t.Fatalf("slot %d has %+v after %d", s.Slot, s, c.last[s.Slot])
	}
	c.last[s.Slot], c.samples, c.sum = s.Weight, c.samples+1, c.sum+s.Weight
}

func open(t *testing.T) *counting {
	if err := Open(); err != nil {
		t.Fatal(err)
	}
	return &counting{t: t, last: map[int]int64{}}
}

// The reader also frees the ring's pages all the while, as it does when a recording ends under a late writer.
func TestEveryRecordOfManyWritersArrivesOnceAndInOrder(t *testing.T) {
	const writers, each = 8, 100_000
	reader := open(t)
	var all sync.WaitGroup
	for slot := range Thread(writers) {
		all.Go(func() {
			for weight := range time.Duration(each) {
				slot.Unreached(weight + 1)
			}
		})
	}
	done := make(chan struct{})
	go func() {
		all.Wait()
		close(done)
	}()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		if whole := Drain(reader); !whole && !writing {
			t.Fatal("a record was never finished")
		}
		if reader.samples > each {
			Release()
		}
	}
	lost := TakeLost()[sample.CPU]
	if reader.samples+lost.Samples != writers*each || reader.sum+lost.Weight != writers*each*(each+1)/2 || reader.samples == 0 {
		t.Errorf("%d records arrived, and %d were lost", reader.samples, lost.Samples)
	}
}

func TestFullRingCountsWhatItRefusesAndRecovers(t *testing.T) {
	const more = ringSize / 64 // than fit
	reader := open(t)
	for weight := range time.Duration(more) {
		Thread(0).Unreached(weight + 1)
	}
	Drain(reader)
	lost := TakeLost()[sample.CPU]
	if reader.last[0] != reader.samples || reader.samples+lost.Samples != more || lost.Samples == 0 {
		t.Errorf("%d records arrived, the last of them number %d, and %d were lost", reader.samples, reader.last[0], lost.Samples)
	}
	Thread(0).Unreached(more + 1)
	if Drain(reader); reader.last[0] != more+1 {
		t.Error("the ring stays full")
	}
}

func TestFirstRecordWakesAnIdleReader(t *testing.T) {
	reader := open(t)
	for weight := range time.Duration(200) {
		go Thread(0).Unreached(weight + 1)
		for reader.last[0] != int64(weight+1) {
			SleepUntilRecord(time.Hour)
			Drain(reader)
		}
	}
}
