package memory

// LineSize is the unit in which memory is saved.
const LineSize = 64

// Image is saved memory, in aligned lines.
type Image map[uint64]*[LineSize]byte

// Read implements Reader.
func (m Image) Read(addr uint64, p []byte) error {
	for len(p) > 0 {
		line := m[addr/LineSize]
		if line == nil {
			return ErrFault
		}
		n := copy(p, line[addr%LineSize:])
		p, addr = p[n:], addr+uint64(n)
	}
	return nil
}

// Recorder saves in Image each line that is read through it, and serves that line from there ever
// after. So whatever was computed through it can be computed again from Image alone.
type Recorder struct {
	From  Reader
	Image Image
}

// Read implements Reader.
func (r Recorder) Read(addr uint64, p []byte) error {
	for at := addr &^ (LineSize - 1); at < addr+uint64(len(p)); at += LineSize {
		if r.Image[at/LineSize] == nil {
			line := new([LineSize]byte)
			if err := r.From.Read(at, line[:]); err != nil {
				return err
			}
			r.Image[at/LineSize] = line
		}
	}
	return r.Image.Read(addr, p)
}
