package cct

import "slices"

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

func (r *rows) raise(i int, by []int64) {
	row := r.at(i)
	for j, v := range by[:min(len(by), len(row))] {
		row[j] += v
	}
}

func (r *rows) truncate(n int) {
	r.pages, r.len = slices.Clone(r.pages[:(n+rowsToAPage-1)/rowsToAPage]), n
	if used := n % rowsToAPage; used != 0 {
		clear(r.pages[len(r.pages)-1][used*r.width:])
	}
}
