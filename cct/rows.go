package cct

// rows holds the values of cells in pages, so that growing copies nothing and leaves no garbage.
type rows struct {
	pages      [][]int64
	len, width int
}

const rowsToAPage = 256

func (r *rows) at(i int) []int64 { return r.pages[i/rowsToAPage][i%rowsToAPage*r.width:][:r.width] }

func (r *rows) add() {
	if r.len == len(r.pages)*rowsToAPage {
		r.pages = append(r.pages, make([]int64, rowsToAPage*r.width))
	}
	r.len++
}
