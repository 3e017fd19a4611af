package classfile

import "slices"

// Nest says where a block lies among a method's loops.
type Nest struct {
	Depth  int  // the number of loops around it
	Header bool // each iteration of the innermost starts here
	Exit   bool // a block in a loop that does not include this one leads here
}

// Loops finds the natural loops, and gives a Nest for each block. A cycle that has two ways in is no loop.
func (f *Flow) Loops() ([]Nest, error) {
	nests := make([]Nest, len(f.Blocks))
	inside := make([]int, len(f.Blocks)) // one more than the last header whose body has the block
	work := 0
	for header, latches := range f.latches() {
		body, natural := []int{header}, latches != nil
		inside[header] = header + 1
		for len(latches) > 0 && natural {
			n := latches[len(latches)-1]
			latches = latches[:len(latches)-1]
			if inside[n] != header+1 {
				inside[n], body, latches, natural = header+1, append(body, n), append(latches, f.Blocks[n].Before...), n != 0
			}
			work++
			if work > mostWork {
				return nil, errTooComplex
			}
		}
		nests[header].Header = natural
		if !natural {
			continue
		}
		for _, n := range body {
			nests[n].Depth++
			for _, next := range slices.Concat(f.Blocks[n].Next, f.Blocks[n].Catches) {
				nests[next].Exit = nests[next].Exit || inside[next] != header+1
			}
		}
	}
	return nests, nil
}

// latches gives the blocks that jump back to each block. A handler that covers itself does not count.
func (f *Flow) latches() [][]int {
	const unseen, open, closed = 0, 1, 2
	latches, marks := make([][]int, len(f.Blocks)), make([]byte, len(f.Blocks))
	var visit func(n int)
	visit = func(n int) {
		marks[n] = open
		b := f.Blocks[n]
		for k, next := range slices.Concat(b.Next, b.Catches) {
			if marks[next] == unseen {
				visit(next)
			} else if marks[next] == open && (k < len(b.Next) || next < n && !slices.Contains(f.Blocks[next].Catches, next)) {
				latches[next] = append(latches[next], n)
			}
		}
		marks[n] = closed
	}
	visit(0)
	return latches
}
