package main

import (
	"fmt"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// plotOverheads draws, for each number of idle threads, the median slowdown over all programs' windows.
func plotOverheads(all [][]*trials) string {
	const path = "build/bench/safepoints.png"
	var panels []*plot.Plot
	for n, idle := range idleThreads {
		p := plot.New()
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = fmt.Sprintf("%d idle threads", idle), "Interval", "Run time, against no profiler"
		p.Y.Scale, p.Legend.Top, p.Legend.Left = plot.LogScale{}, true, true
		var ticks plot.ConstantTicks
		for _, factor := range []float64{1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50} {
			ticks = append(ticks, plot.Tick{Value: factor, Label: fmt.Sprintf("%g×", factor)})
		}
		p.Y.Tick.Marker = ticks
		p.NominalX(intervals...)
		p.Add(plotter.NewGrid())
		var lines []any
		for i, technique := range techniques {
			var points plotter.XYs
			for j := range intervals {
				var overheads []float64
				for _, results := range all[n] {
					overheads = append(overheads, results[i][j].overheads...)
				}
				points = append(points, plotter.XY{X: float64(j), Y: 1 + median(overheads)/100})
			}
			lines = append(lines, technique.name, points)
		}
		check(plotutil.AddLinePoints(p, lines...))
		panels = append(panels, p)
	}
	image := vgimg.NewWith(vgimg.UseWH(9*vg.Inch, 4*vg.Inch), vgimg.UseDPI(110))
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 20, PadTop: 8, PadBottom: 8, PadLeft: 8, PadRight: 8}
	for i, canvas := range plot.Align([][]*plot.Plot{panels}, tiles, draw.New(image))[0] {
		panels[i].Draw(canvas)
	}
	file := must(os.Create(path))
	must(vgimg.PngCanvas{Canvas: image}.WriteTo(file))
	check(file.Close())
	return path
}
